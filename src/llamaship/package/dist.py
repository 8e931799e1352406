"""Replaces dist/ whole, so that it always holds one complete release or none."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from llamaship.cache import digest, folder_hashes, locked, write_atomically
from llamaship.errors import InputError
from llamaship.progress import Progress

MANIFEST = "manifest.json"
FORMAT_VERSION = 1


@contextmanager
def replacing(
    dist: Path, about: Mapping[str, object], locks: Path, progress: Progress
) -> Iterator[Path]:
    """Yields an empty folder to fill. Files in dist/ that no release put there are kept."""
    dist = dist.resolve()
    if dist.exists() and not dist.is_dir():
        raise InputError(f"{dist} is a file; move it away")
    new, old = (dist.with_name(f".{dist.name}.{age}") for age in ("new", "old"))
    with locked(locks / f"{digest(str(dist))[:16]}.lock", progress, f"{dist.name}/"):
        # A run that was killed between the two renames below left the last release aside.
        if old.exists() and not dist.exists():
            old.rename(dist)
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
        new.mkdir()
        try:
            yield new
            files = [
                {"name": name, "size": (new / name).stat().st_size, "sha256": sha256}
                for name, sha256 in folder_hashes(new).items()
            ]
            manifest = {"format_version": FORMAT_VERSION, **about, "files": files}
            write_atomically(new / MANIFEST, json.dumps(manifest, indent=1) + "\n")
            if dist.exists():
                _carry_over(dist, new)
                dist.rename(old)
            new.rename(dist)
        finally:
            shutil.rmtree(new, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def _carry_over(dist: Path, new: Path) -> None:
    try:
        released = {file["name"] for file in json.loads((dist / MANIFEST).read_bytes())["files"]}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        released = set()
    for path in sorted(dist.rglob("*")):
        name = path.relative_to(dist).as_posix()
        if name in released or (new / name).exists() or (path.is_dir() and not path.is_symlink()):
            continue
        (new / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, new / name, follow_symlinks=False)
