"""A wheel of the pinned llama-cpp-python that loads this release's runtime by itself."""

import ast
import hashlib
import json
from collections.abc import Mapping
from email.message import Message
from email.parser import BytesParser
from pathlib import Path

from packaging.version import Version

from llamaship.config.project import Project
from llamaship.loader._llama_cpp import DECLARING, DISTRIBUTION, PACKAGE
from llamaship.package.backend import write_wheel
from llamaship.package.wheels import extras

Source = Mapping[str, bytes]
WHEEL_PREFIX = DISTRIBUTION.replace("-", "_") + "-"

# A plain import, as PyInstaller follows no other kind.
_PRELUDE = """\
# Added by llamaship: the libraries come from {name}.
import {package}.auto as _runtime

"""


def _metadata(source: Source) -> Message:
    return BytesParser().parsebytes(source["PKG-INFO"], headersonly=True)


def fingerprint(source: Source) -> bytes:
    """By which the loader knows the binding that the runtime was made for."""
    modules = {
        module: hashlib.sha256(source[path]).hexdigest()
        for module in DECLARING
        if (path := f"{module.replace('.', '/')}.py") in source
    }
    about = {"format_version": 1, "name": DISTRIBUTION, "version": _metadata(source)["Version"]}
    return json.dumps(about | {"modules": modules}, indent=1).encode() + b"\n"


def pack_binding(project: Project, source: Source, cpu_wheel: str, folder: Path) -> Path:
    own, name, release = _metadata(source), project.name, project.matrix.version
    # No public index takes a local version, and pip prefers it to the same version without.
    label = f"{name}.{release}".replace("!", ".").replace("+", ".")
    version = Version(f"{own['Version']}+{label}")
    licenses = {path: data for path, data in source.items() if path.startswith("LICENSE")}
    theirs = own.get_all("Provides-Extra", [])
    fields = [
        ("Metadata-Version", "2.4"),
        ("Name", DISTRIBUTION),
        ("Version", version),
        ("Summary", f"{own['Summary']}, repacked to run on {name}"),
        *(
            (key, value)
            for key in ("Author-Email", "License", "License-Expression", "Project-URL")
            for value in own.get_all(key, [])
        ),
        *(("License-File", path) for path in licenses),
        ("Requires-Python", f"{own['Requires-Python']},>=3.10"),
        ("Requires-Dist", f"{name}-{cpu_wheel}=={release}"),
        *(("Requires-Dist", text) for text in own.get_all("Requires-Dist", [])),
        *(("Provides-Extra", extra) for extra in dict.fromkeys([*theirs, *extras(project)])),
        *(("Requires-Dist", f'{name}-{e}=={release}; extra == "{e}"') for e in extras(project)),
    ]
    files = {path: data for path, data in source.items() if path.startswith(f"{PACKAGE}/")}
    start = f"{PACKAGE}/__init__.py"
    files[start] = _prefixed(files[start], _PRELUDE.format(name=name, package=project.package))
    info = {f"licenses/{path}": data for path, data in licenses.items()}
    info["METADATA"] = "".join(f"{key}: {value}\n" for key, value in fields).encode()
    path = folder / f"{WHEEL_PREFIX}{version}-py3-none-any.whl"
    write_wheel(path, files, info)
    return path


def _prefixed(module: bytes, prelude: str) -> bytes:
    """Only a docstring and imports from __future__ may stand before it."""
    lines, kept = module.splitlines(keepends=True), 0
    for statement in ast.parse(module).body:
        if not isinstance(statement, ast.Expr) and getattr(statement, "module", "") != "__future__":
            break
        kept = statement.end_lineno or 0
    return b"".join([*lines[:kept], prelude.encode(), *lines[kept:]])
