"""An npm package of one platform's runtime. Its folder is a flat runtime, headers included."""

import json
from pathlib import Path

from llamaship.artifacts.archives import write_tar
from llamaship.artifacts.descriptors import roles
from llamaship.artifacts.manifest import Package
from llamaship.config.project import Project
from llamaship.config.schema import Platform
from llamaship.loader._find.layout import flat_name
from llamaship.package.flat import LEVEL, FlatFiles

_LIBRARIES = ("llama", "mtmd", "shim")
_LICENSE = "LICENSE.txt"


def write_npm(
    path: Path,
    package: Package,
    project: Project,
    platform: Platform,
    description: str,
    files: FlatFiles,
) -> None:
    names = {
        role: flat_name(name, project.package) for role, name in roles(project, platform).items()
    }
    metadata = {
        "name": package.name,
        "version": package.version,
        "description": description,
        "license": f"SEE LICENSE IN {_LICENSE}",
        "os": [platform.system.in_python],
        "cpu": [platform.architecture.short_name],
        # Elsewhere npm finds no libc, and would refuse a package that names one.
        **({"libc": [platform.system.name]} if platform.os == "linux" else {}),
        "main": "index.js",
        "types": "index.d.ts",
        # A client makes these executable, whatever has become of the modes in the archive.
        "bin": {f"{project.name}-runner": names["runner"]},
        # Yarn would otherwise leave the libraries inside a zip file.
        "preferUnplugged": True,
    }
    values = {"commit": json.dumps(project.source.commit), "dir": "__dirname"}
    values |= {role: f"join(__dirname, {json.dumps(names[role])})" for role in _LIBRARIES}
    exports = "".join(f"exports.{name} = {value};\n" for name, value in values.items())
    texts = {
        "package.json": json.dumps(metadata, indent=2) + "\n",
        "index.js": f'"use strict";\nconst {{ join }} = require("node:path");\n\n{exports}',
        "index.d.ts": "".join(f"export const {name}: string;\n" for name in values),
    }
    own = {name: text.encode() for name, text in texts.items()} | {_LICENSE: files.licenses}
    whole = FlatFiles({**files.contents, **own}, files.modes).under("package")
    write_tar(path, whole.contents, mode=whole.mode, level=LEVEL)
