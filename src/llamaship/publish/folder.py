"""A site in a folder."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from llamaship.artifacts.component import File
from llamaship.artifacts.switch import Switch
from llamaship.cache import file_hash, link_or_copy, locked
from llamaship.errors import InputError, ShipError
from llamaship.progress import Progress
from llamaship.publish.bundle import Bundle
from llamaship.publish.catalog import Release
from llamaship.publish.site import NEW_VERSION, published_hashes, stored_manifest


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
    def held(self, *, writing: bool = True) -> Iterator[None]:
        if not writing:
            yield
            return
        self._root.mkdir(parents=True, exist_ok=True)
        with locked(self._root / ".lock", self._progress, "site"):
            yield

    def read(self, path: str) -> bytes | None:
        return (self._root / path).read_bytes() if (self._root / path).is_file() else None

    def assets(self, release: Release) -> None:
        return None

    def rehearse(self, version: str) -> None:
        tempfile.TemporaryFile(dir=self._root).close()

    def file_hash(self, release: Release, name: str) -> str | None:
        file = self._root / release.folder / name
        return file_hash(file) if file.is_file() else None

    def write(
        self, changes: Mapping[str, bytes | None], bundle: Bundle | None, old: Release | None
    ) -> None:
        with Switch(self._root) as switch:
            if bundle:
                self._prepare_files(switch, bundle, old)
            for path, data in changes.items():
                self._require_no_folder(path)
                if data is None:
                    switch.remove(path)
                elif self.read(path) != data:
                    _write_page(switch.replace(path), data)
            if bundle and old and old.draft:
                new = {f"{bundle.release.folder}/{name}" for name in bundle.files}
                for path in sorted(self._files_of(old) - new):
                    self._require_no_folder(path)
                    switch.remove(path)

    def _files_of(self, release: Release) -> set[str]:
        """Its folder may hold someone else's too."""
        manifest = stored_manifest(self, release)
        names = published_hashes(release, manifest) if manifest else {}
        return {f"{release.folder}/{name}" for name in (*names, release.manifest.name)}

    def _require_no_folder(self, path: str) -> None:
        if (self._root / path).is_dir():
            raise InputError(f"{self._root / path} is a folder where the site has a file; move it")

    def _prepare_files(self, switch: Switch, bundle: Bundle, old: Release | None) -> None:
        release = bundle.release
        if not (self._root / release.folder).exists():
            home = switch.replace(release.folder)
            for name, file in bundle.files.items():
                self._store(file, home / name)
            return
        for name, file in bundle.files.items():
            self._require_no_folder(f"{release.folder}/{name}")
            found = self.file_hash(release, name)
            # Files of a run that was killed count as released: someone may have fetched them.
            if found not in (None, file.sha256) and not old:
                place = self._root / release.folder / name
                raise ShipError(f"{place} is there with other content. {NEW_VERSION}")
            if found != file.sha256:
                self._store(file, switch.replace(f"{release.folder}/{name}"))


def _write_page(file: Path, data: bytes) -> None:
    with file.open("wb") as target:
        target.write(data)
        target.flush()
        os.fsync(target.fileno())
    if file.read_bytes() != data:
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
