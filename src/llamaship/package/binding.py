"""A wheel of the pinned llama-cpp-python that loads this release's runtime by itself."""

import ast
from pathlib import Path

from packaging.version import Version

from llamaship.artifacts.archives import write_wheel
from llamaship.artifacts.release_dir import WHEEL_PREFIX
from llamaship.builder.sdk.files import Source, binding_metadata
from llamaship.config.project import Project
from llamaship.config.wheels import extras
from llamaship.loader._binding.llama_cpp import DISTRIBUTION, PACKAGE

# A plain import, as PyInstaller follows no other kind.
_PRELUDE = """\
# Added by llamaship: the libraries come from {name}.
import {package}.auto as _runtime

"""


def pack_binding(project: Project, source: Source, cpu_wheel: str, folder: Path) -> Path:
    own = binding_metadata(source)
    name = project.name
    release = project.matrix.version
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
    lines = module.splitlines(keepends=True)
    kept = 0
    for statement in ast.parse(module).body:
        if not isinstance(statement, ast.Expr) and getattr(statement, "module", "") != "__future__":
            break
        kept = statement.end_lineno or 0
    return b"".join([*lines[:kept], prelude.encode(), *lines[kept:]])
