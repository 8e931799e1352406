"""Lays components out as they will be installed, away from the folders that they were built in."""

import hashlib
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from llamaship.artifacts.archives import file_mode
from llamaship.artifacts.component import Component
from llamaship.errors import ShipError


def contents(component: Component) -> dict[str, bytes]:
    """The component's files, each proved to be the one that its hash names."""
    files = {}
    for name, file in component.files.items():
        files[name] = file.path.read_bytes()
        if hashlib.sha256(files[name]).hexdigest() != file.sha256:
            raise ShipError(f"{file.path} changed during this run; run again")
    return files


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(file_mode(name))


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """`parent` must allow programs to run, which the system's temporary folder may not."""
    parent.mkdir(parents=True, exist_ok=True)
    # Windows does not remove a DLL that is loaded.
    with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as scratch:
        yield Path(scratch)


@contextmanager
def staged(parent: Path, *components: Component) -> Iterator[Path]:
    with scratch_folder(parent) as folder:
        for component in components:
            write_files(folder, contents(component))
        yield folder
