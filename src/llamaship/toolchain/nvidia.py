"""NVIDIA's own archives of a toolkit for Windows: conda-forge has no nvcc before 12.0."""

import json
import os
import shutil
import tempfile
import zipfile
from pathlib import Path

from llamaship.config.pins import LockedArchive, Nvidia
from llamaship.errors import InputError
from llamaship.progress import Advance
from llamaship.toolchain.download import download

_HOME = "https://developer.download.nvidia.com/compute/cuda/redist"
_SYSTEM = "windows-x86_64"


def install(pin: Nvidia, folder: Path, advance: Advance) -> None:
    """Each archive holds one folder, which is a part of the toolkit's tree."""
    for done, package in enumerate(pin.packages):
        advance(done, len(pin.packages))
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            file = download(f"{_home()}/{package.file}", Path(scratch, "zip"), package.sha256)
            with zipfile.ZipFile(file) as archive:
                archive.extractall(scratch)
            shutil.copytree(Path(scratch, Path(package.file).stem), folder, dirs_exist_ok=True)


def solve(pin: Nvidia) -> tuple[LockedArchive, ...]:
    with tempfile.TemporaryDirectory() as scratch:
        file = download(f"{_home()}/redistrib_{pin.release}.json", Path(scratch, "index"))
        index = json.loads(file.read_bytes())
    if missing := [name for name in pin.names if _SYSTEM not in index.get(name, ())]:
        raise InputError(f"CUDA {pin.release} has no {', '.join(missing)} for Windows")
    found = (index[name][_SYSTEM] for name in pin.names)
    return tuple(LockedArchive(file=row["relative_path"], sha256=row["sha256"]) for row in found)


def _home() -> str:
    return (os.environ.get("LLAMASHIP_NVIDIA_MIRROR", "").strip() or _HOME).rstrip("/")
