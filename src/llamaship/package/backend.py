"""The PEP 517 backend through which every runtime wheel is made.

Its source folder holds the files as they are installed, and a pyproject.toml whose
[tool.llamaship] gives the platform tag and the SHA-256 that each file was tested with. The folder
also holds a copy of this file, which must therefore run on Python 3.10 with little of llamaship.
"""

import hashlib
import sys
from pathlib import Path

from pyproject_metadata import StandardMetadata

from llamaship.artifacts.archives import write_tar, write_wheel
from llamaship.errors import ShipError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

__all__ = ["build_sdist", "build_wheel"]

# In the source folder.
HOME = "backend"
SBOM = "sbom.cdx.json"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    return pack(Path.cwd(), Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """The source folder itself: a wheel can be made from it, but nothing is compiled."""
    metadata, _, files = _read_source(Path.cwd())
    own = [path.as_posix() for path in Path(HOME).rglob("*.py")]
    for name in ("pyproject.toml", SBOM, *own, *_licenses(metadata)):
        files[name] = Path(name).read_bytes()
    files["PKG-INFO"] = bytes(metadata.as_rfc822())
    path = Path(sdist_directory) / f"{_stem(metadata)}.tar.gz"
    write_tar(path, {f"{_stem(metadata)}/{name}": data for name, data in files.items()})
    return path.name


def pack(source: Path, destination: Path) -> Path:
    metadata, platform_tag, files = _read_source(source)
    info = {"METADATA": bytes(metadata.as_rfc822()), f"sboms/{SBOM}": (source / SBOM).read_bytes()}
    info |= {f"licenses/{name}": (source / name).read_bytes() for name in _licenses(metadata)}
    if metadata.scripts:
        groups = {"console_scripts": metadata.scripts, **metadata.entrypoints}
        info["entry_points.txt"] = "".join(
            f"[{group}]\n" + "".join(f"{name} = {function}\n" for name, function in points.items())
            for group, points in groups.items()
        ).encode()
    path = destination / f"{_stem(metadata)}-py3-none-{platform_tag}.whl"
    write_wheel(path, files, info)
    return path


def _read_source(source: Path) -> tuple[StandardMetadata, str, dict[str, bytes]]:
    project = tomllib.loads((source / "pyproject.toml").read_text(encoding="utf-8"))
    tool = project["tool"]["llamaship"]
    files = {name: (source / name).read_bytes() for name in tool["files"]}
    for name, data in files.items():
        if hashlib.sha256(data).hexdigest() != tool["files"][name]:
            raise ShipError(f"{source / name} is not the file that was tested")
    return StandardMetadata.from_pyproject(project, source), tool["platform-tag"], files


def _licenses(metadata: StandardMetadata) -> list[str]:
    return [path.as_posix() for path in metadata.license_files or ()]


def _stem(metadata: StandardMetadata) -> str:
    return f"{metadata.canonical_name.replace('-', '_')}-{metadata.version}"
