"""A Python binding's source distribution, which holds llama.cpp with its git objects."""

import sys
import tarfile
from pathlib import Path

from llamaship.artifacts.archives import write_zip
from llamaship.errors import ShipError
from llamaship.loader._binding.llama_cpp import PACKAGE
from llamaship.process import run_logged


def download_sdist(name: str, requirement: str, scratch: Path, log: Path) -> Path:
    # With a hash given, pip checks the file before it runs the build backend in it.
    (wanted := scratch / "wanted.txt").write_text(f"{requirement}\n")
    pip = [sys.executable, "-m", "pip", "download", "--no-input", "--no-deps"]
    run_logged(
        f"Downloading {requirement.split()[0].replace('==', ' ')}",
        [*pip, "--no-binary", name, "--dest", str(scratch / "download"), "-r", str(wanted)],
        log,
    )
    (archive,) = (scratch / "download").iterdir()
    return archive


def unpack_sdist(archive: Path, path: str, scratch: Path) -> tuple[Path, Path]:
    """The vendored tree, and its git folder."""
    with tarfile.open(archive) as tar:
        # Debian 12's Python has no filters; pip has run this file's build backend either way.
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(scratch / "unpacked")
    links = list((scratch / "unpacked").glob(f"*/{path}/.git"))
    if not links:
        raise ShipError(
            f"{archive.name} has no {path}/.git, so its commit cannot be verified. "
            "Check the path in pins/source.yaml, or pin a git URL."
        )
    link = links[0]
    if link.is_dir():
        return link.parent, link.rename(scratch / "git")
    git_dir = link.parent / link.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
    link.unlink()
    return link.parent, git_dir.resolve()


def keep_binding(top: Path, file: Path) -> None:
    patterns = f"{PACKAGE}/**/*", "tests/**/*", "LICENSE*", "PKG-INFO"
    paths = sorted(path for pattern in patterns for path in top.glob(pattern) if path.is_file())
    write_zip(file, {path.relative_to(top).as_posix(): path.read_bytes() for path in paths})
