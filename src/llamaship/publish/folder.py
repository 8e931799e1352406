"""A site in a folder."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from llamaship.artifacts.component import File
from llamaship.cache import file_hash, link_or_copy, locked, write_atomically
from llamaship.errors import InputError, ShipError
from llamaship.progress import Progress
from llamaship.publish.bundle import Bundle
from llamaship.publish.catalog import Release
from llamaship.publish.site import NEW_VERSION


class Folder:
    def __init__(self, root: Path, progress: Progress, *, link: bool = False) -> None:
        """With `link`, a file is shared with the release's folder, and takes no more space."""
        self._store = _link if link else _copy
        self._root = root.expanduser().resolve()
        self._progress = progress
        self.url = self._root.as_uri()
        if self._root.exists() and not self._root.is_dir():
            raise InputError(f"{root} is a file, not a site's folder")

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        self._root.mkdir(parents=True, exist_ok=True)
        with locked(self._root / ".lock", self._progress, "site"):
            yield

    def read(self, path: str) -> bytes | None:
        return (self._root / path).read_bytes() if (self._root / path).is_file() else None

    def assets(self, release: Release) -> None:
        return None

    def rehearse(self, version: str) -> None:
        tempfile.TemporaryFile(dir=self._root).close()

    def write(
        self, changes: Mapping[str, bytes | None], bundle: Bundle | None, old: Release | None
    ) -> None:
        new = self._root / ".llamaship-new"
        replaced = self._root / ".llamaship-old"
        for leftover in (new, replaced):
            shutil.rmtree(leftover, ignore_errors=True)
        try:
            with contextlib.ExitStack() as undo:
                if bundle:
                    home = self._root / bundle.release.folder
                    draft = self._root / old.folder if old and old.draft else None
                    present = set() if draft else self._intact(bundle, home)
                    for name in bundle.files.keys() - present:
                        self._store(bundle.files[name], new / name)
                    if draft and draft.exists():
                        undo.callback(draft.rename(replaced).rename, draft)
                    _move_in(new, home, undo)
                for path, data in changes.items():
                    if (earlier := self.read(path)) != data:
                        undo.callback(self._put, path, earlier)
                        self._put(path, data)
                undo.pop_all()
        finally:
            for leftover in (new, replaced):
                shutil.rmtree(leftover, ignore_errors=True)

    def _intact(self, bundle: Bundle, home: Path) -> set[str]:
        """Files of a run that was killed count as released: a page may already have led to them."""
        present = {name for name in bundle.files if (home / name).exists()}
        for name in sorted(present):
            if file_hash(home / name) != bundle.files[name].sha256:
                raise ShipError(f"{home / name} is there with other content. {NEW_VERSION}")
        return present

    def _put(self, path: str, data: bytes | None) -> None:
        file = self._root / path
        if data is None:
            file.unlink(missing_ok=True)
            _prune(file.parent)
        elif self.read(path) != data:
            write_atomically(file, data.decode())
        if self.read(path) != data:
            raise ShipError(f"{file} does not read back as it was written")


def _link(file: File, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    link_or_copy(file.path, place)


def _copy(file: File, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    with file.path.open("rb") as source, copy.open("wb") as target:
        shutil.copyfileobj(source, target)
        target.flush()
        os.fsync(target.fileno())
    if file_hash(copy) != file.sha256:
        raise ShipError(f"the copy of {file.path} does not read back as it was written")


def _move_in(new: Path, home: Path, undo: contextlib.ExitStack) -> None:
    if not home.exists():
        home.parent.mkdir(parents=True, exist_ok=True)
        undo.callback(_prune, home.parent)
        undo.callback(shutil.rmtree, new.rename(home))
    for path in (path for path in list(new.rglob("*")) if path.is_file()):
        (target := home / path.relative_to(new)).parent.mkdir(exist_ok=True)
        path.rename(target)


def _prune(folder: Path) -> None:
    """The site itself stays, as its lock is in it."""
    with contextlib.suppress(OSError):
        os.removedirs(folder)
