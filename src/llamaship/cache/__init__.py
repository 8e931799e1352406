"""The user's cache. An entry counts only once its seal is written, which is done last."""

import ast
import hashlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import filelock
import platformdirs

from llamaship.cache.usage import SEAL, lock_of, mark_used, prune, size_limit
from llamaship.progress import Progress


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def folder_hashes(folder: Path, pattern: str = "**/*") -> dict[str, str]:
    return {
        path.relative_to(folder).as_posix(): file_hash(path)
        for path in sorted(folder.glob(pattern))
        if path.is_file() and path.name != SEAL
    }


def code_digest(*modules: ModuleType) -> str:
    """For a product that our Python computes. Comments, imports and file names do not count."""
    trees = [ast.parse(Path(str(module.__file__)).read_bytes()) for module in modules]
    statements = [node for tree in trees for node in tree.body]
    imports = ast.Import | ast.ImportFrom
    return digest([ast.dump(node) for node in statements if not isinstance(node, imports)])


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        with (Path(scratch) / "new").open("w", encoding="utf-8", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(path)


def link_or_copy(file: Path, place: Path) -> None:
    try:
        os.link(file, place)
    except OSError:
        # They are on two disks, or on one that has no links.
        shutil.copyfile(file, place)


@contextmanager
def locked(path: Path, progress: Progress, what: str) -> Iterator[None]:
    """The OS frees the lock when its holder dies, however that happens."""
    lock = filelock.FileLock(path)
    try:
        lock.acquire(timeout=1)
    except filelock.Timeout:
        with progress.task(f"wait for another run's {what}"):
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


@dataclass(frozen=True)
class Cache:
    root: Path
    progress: Progress

    @classmethod
    def of_user(cls, progress: Progress) -> "Cache":
        root = os.environ.get("LLAMASHIP_CACHE") or platformdirs.user_cache_dir("llamaship")
        return cls(Path(root).expanduser().resolve(), progress)

    @property
    def evidence(self) -> Path:
        """Unlike the rest it cannot be made again, so it is not in the cache."""
        folder = os.environ.get("LLAMASHIP_EVIDENCE")
        if folder:
            return Path(folder).expanduser().absolute()
        own = platformdirs.user_data_path("llamaship", appauthor=False) / "evidence"
        _move_records(self.root / "evidence", own)
        return own

    def entry(
        self, kind: str, key: str, make: Callable[[Path], None], *, rehash: bool = True
    ) -> Path:
        """The folder that `make` filled, now or earlier.

        With rehash, an entry whose files have changed since is made again. Entries are made in
        place, because a toolchain holds its own path.
        """
        folder = self.root / kind / key
        limit = size_limit()
        with self._hold(folder):
            if is_new := not _is_sealed(folder, rehash):
                (folder / SEAL).unlink(missing_ok=True)
                with _fresh(folder, keep=True):
                    make(folder)
                    if not rehash and sys.platform != "win32":
                        os.sync()
                    hashes = folder_hashes(folder) if rehash else {}
                    write_atomically(folder / SEAL, json.dumps(hashes))
            mark_used(self.root, folder, is_new=is_new)
        if is_new and (removed := prune(self.root, limit)):
            self.progress.note(f"The cache is at its limit. Unused entries removed: {len(removed)}")
        return folder

    def has(self, kind: str, key: str) -> bool:
        return (self.root / kind / key / SEAL).exists()

    @contextmanager
    def workspace(self, name: str) -> Iterator[Path]:
        """An empty folder whose path is the same each time, which ccache needs for its hits."""
        folder = self.root / "work" / name
        with self._hold(folder), _fresh(folder, keep=False):
            yield folder

    def log(self, name: str) -> Path:
        """An empty log file."""
        path = self.root / "logs" / f"{name}.log"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"")
        return path

    @contextmanager
    def _hold(self, folder: Path) -> Iterator[None]:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(lock_of(folder), self.progress, f"{folder.parent.name}/{folder.name}"):
            yield


def _move_records(old: Path, new: Path) -> None:
    """Earlier releases kept the evidence in the cache. A record's name is a hash of its text."""
    for record in old.glob("**/*.json"):
        # Another run may be moving it too.
        with suppress(FileNotFoundError):
            write_atomically(new / record.relative_to(old), record.read_text("utf-8"))
            record.unlink()


def _is_sealed(folder: Path, rehash: bool) -> bool:
    try:
        hashes = json.loads((folder / SEAL).read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    return not rehash or bool(hashes == folder_hashes(folder))


@contextmanager
def _fresh(folder: Path, *, keep: bool) -> Iterator[None]:
    if folder.exists():
        # Moved first: a killed run's compilers may still be writing into it.
        with tempfile.TemporaryDirectory(dir=folder.parent, ignore_cleanup_errors=True) as trash:
            folder.rename(Path(trash) / "old")
    folder.mkdir()
    try:
        yield
    except BaseException:
        keep = False
        raise
    finally:
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)
