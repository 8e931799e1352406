"""Lays components out as they will be installed, away from the folders that they were built in."""

import hashlib
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from llamaship.build.components import Component
from llamaship.errors import ShipError


def contents(component: Component) -> dict[str, bytes]:
    """The component's files, each proved to be the one that its hash names."""
    files = {}
    for name, file in component.files.items():
        files[name] = file.path.read_bytes()
        if hashlib.sha256(files[name]).hexdigest() != file.sha256:
            raise ShipError(f"{file.path} changed during this run; run again")
    return files


def file_mode(name: str) -> int:
    return 0o755 if "lib" in Path(name).parts[:-1] else 0o644


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(file_mode(name))


@contextmanager
def staged(parent: Path, *components: Component) -> Iterator[Path]:
    """`parent` must allow programs to run, which the system's temporary folder may not."""
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        for component in components:
            write_files(Path(scratch), contents(component))
        yield Path(scratch)
