"""NVIDIA's wheels, for what conda-forge lacks: a toolkit that builds for arm64, and a late CCCL."""

import stat
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path

from packaging.utils import parse_wheel_filename

from llamaship.cache import file_hash
from llamaship.config.pins import LockedWheel, Wheels
from llamaship.process import run_logged
from llamaship.toolchain.layout import arrange

_DOWNLOAD = (
    sys.executable,
    "-m",
    "pip",
    "download",
    "--no-input",
    "--no-deps",
    "--only-binary=:all:",
)
# pip takes only the tags that it is given.
_MANYLINUX = "manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 29))


def install(pin: Wheels, folder: Path, log: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch = Path(name)
        # A run of pip for each, or it might take another architecture's file.
        for wheel in pin.packages:
            project, version, _, tags = parse_wheel_filename(wheel.file)
            wanted = scratch / "wanted.txt"
            wanted.write_text(f"{project}=={version} --hash=sha256:{wheel.sha256}\n")
            platforms = sorted(tag.platform for tag in tags)
            _download(["--dest", name, "-r", str(wanted)], platforms, log)
            _unpack(scratch / wheel.file, scratch / "files")
        arrange(pin.toolkit, scratch / "files", folder, "wheels")


def solve(pin: Wheels) -> Wheels:
    with tempfile.TemporaryDirectory() as scratch:
        for arch, specs in pin.specs.items():
            platforms = [f"{tag}_{arch}" for tag in _MANYLINUX]
            _download(["--dest", scratch, *specs], platforms, Path(scratch, "log"))
        files = sorted(Path(scratch).glob("*.whl"))
        locked = tuple(LockedWheel(file=file.name, sha256=file_hash(file)) for file in files)
    return pin.model_copy(update={"packages": locked})


def _download(arguments: list[str], platforms: Iterable[str], log: Path) -> None:
    tags = [f"--platform={platform}" for platform in platforms]
    run_logged("Downloading wheels", [*_DOWNLOAD, *tags, *arguments], log)


def _unpack(wheel: Path, folder: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            path = Path(archive.extract(member, folder))
            mode = member.external_attr >> 16
            if mode & stat.S_IXUSR:
                path.chmod(0o755)
    wheel.unlink()
