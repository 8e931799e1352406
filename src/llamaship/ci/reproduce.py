"""Makes a release twice, with nothing in common, and compares what would ship."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from llamaship.artifacts.manifest import PACKAGE_KINDS
from llamaship.builder.shared_cache import VARIABLE
from llamaship.cache import Cache, folder_hashes
from llamaship.config.project import Project
from llamaship.errors import ShipError

# Each build's folder, umask, and what else it finds in its environment.
_BUILDS = (
    ("a", 0o022, {"TZ": "UTC0", "LC_ALL": "C", "PYTHONHASHSEED": "1"}),
    ("another/deeper-folder", 0o077, {"TZ": "LINT-14", "LC_ALL": "C.UTF-8", "PYTHONHASHSEED": "2"}),
)


def reproduce(project: Project, arguments: Sequence[str], cache: Cache) -> dict[str, str]:
    """Returns each file's hash. `arguments` are those of `llamaship release`."""
    (parent := cache.root / "reproduce").mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=parent))
    dists = []
    try:
        for name, umask, variables in _BUILDS:
            dists.append((folder := scratch / name) / "dist")
            environment = {k: v for k, v in os.environ.items() if k != VARIABLE} | variables
            environment["LLAMASHIP_CACHE"] = str(folder / "cache")
            environment["LLAMASHIP_EVIDENCE"] = str(folder / "cache" / "evidence")
            command = [sys.executable, "-m", "llamaship", "release", "--matrix", str(project.file)]
            command += [*arguments, "--dist", str(dists[-1])]
            if subprocess.run(command, env=environment, umask=umask, check=False).returncode:
                raise ShipError("the release failed, so there is nothing to compare")
            shutil.rmtree(folder / "cache")
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    if found := differences(*dists):
        raise ShipError("\n  ".join([f"the two releases in {scratch} differ:", *found]))
    hashes = shipped(dists[0])
    shutil.rmtree(scratch)
    return hashes


def shipped(dist: Path) -> dict[str, str]:
    hashes = folder_hashes(dist, "*.whl")
    for folder in ("archives", *PACKAGE_KINDS):
        hashes |= folder_hashes(dist, f"{folder}/**/*")
    return hashes


def differences(first: Path, second: Path) -> list[str]:
    ours = shipped(first)
    theirs = shipped(second)
    found = []
    for name in sorted(ours.keys() | theirs.keys()):
        if name not in ours or name not in theirs:
            found.append(f"{name} is in one only")
        elif ours[name] != theirs[name]:
            inside = _members(first / name) ^ _members(second / name)
            names = ", ".join(sorted({member for member, _ in inside}))
            found.append(f"{name}: {names}" if names else name)
    return found


def _members(path: Path) -> set[tuple[str, int]]:
    if path.suffix in (".whl", ".nupkg", ".jar"):
        with zipfile.ZipFile(path) as zipped:
            return {(member.filename, member.CRC) for member in zipped.infolist()}
    if path.suffix in (".gz", ".tgz"):
        with tarfile.open(path) as packed:
            files = ((member.name, packed.extractfile(member)) for member in packed)
            return {(name, zlib.crc32(file.read())) for name, file in files if file}
    return set()
