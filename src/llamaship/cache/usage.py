"""When each entry of the cache was last used, and which ones go when the cache is too large."""

import contextlib
import functools
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import filelock

from llamaship.errors import InputError

SEAL = ".seal.json"
GIGABYTE = 10**9
_DEFAULT_LIMIT = 30 * GIGABYTE
_USERS = "users"


@dataclass(frozen=True)
class Entry:
    folder: Path
    size: int
    used: float


def size_limit(text: str | None = None) -> int:
    """From gigabytes as someone has typed them, or else from the environment."""
    text = text or os.environ.get("LLAMASHIP_CACHE_LIMIT")
    if not text:
        return _DEFAULT_LIMIT
    if not (number := re.fullmatch(r"(?i)\s*([0-9]{1,9}(\.[0-9]+)?)\s*(gb?)?\s*", text)):
        raise InputError(f"the cache's limit must be gigabytes, such as 20, not {text[:40]!r}")
    return int(float(number[1]) * GIGABYTE)


def lock_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")


def _note_of(folder: Path) -> Path:
    """It holds the entry's size, as adding up a toolchain's files takes seconds."""
    return folder.with_name(f"{folder.name}.size")


@functools.cache
def _register(root: Path, process: int) -> filelock.BaseFileLock:
    """The lock lasts as long as the process, and its name says since when."""
    # A file's time may lag the clock a little.
    since = time.time() - 1
    lock = filelock.FileLock(root / _USERS / f"{since}_{uuid.uuid4().hex}", thread_local=False)
    lock.acquire()
    return lock


def mark_used(root: Path, folder: Path, *, is_new: bool) -> None:
    """The caller holds the entry's lock."""
    _register(root, os.getpid())
    os.utime(folder / SEAL)
    if is_new:
        _note_of(folder).unlink(missing_ok=True)


def folder_size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def entries(root: Path) -> list[Entry]:
    """The least recently used first. Evidence has no seal, and so is never among them."""
    found = []
    for seal in root.glob(f"*/*/{SEAL}"):
        note = _note_of(seal.parent)
        # Another run may be removing it.
        with contextlib.suppress(FileNotFoundError):
            if not note.exists() or not note.read_bytes().isdigit():
                note.write_bytes(b"%d" % folder_size(seal.parent))
            found.append(Entry(seal.parent, int(note.read_bytes() or 0), seal.stat().st_mtime))
    return sorted(found, key=lambda entry: entry.used)


@contextlib.contextmanager
def _if_free(lock: Path) -> Iterator[bool]:
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(lock, timeout=0))
            free = True
        except filelock.Timeout:
            free = False
        yield free


def _oldest_run(root: Path) -> float:
    """When the first of the runs that are still going began to use the cache."""
    starts = [float("inf")]
    for file in root.glob(f"{_USERS}/*_*"):
        with _if_free(file) as ended:
            if not ended:
                starts.append(float(file.name.partition("_")[0]))
        # One that is new may not have been locked yet.
        if ended and float(file.name.partition("_")[0]) < time.time() - 60:
            file.unlink(missing_ok=True)
    return min(starts)


def prune(root: Path, limit: int) -> list[Entry]:
    """Returns what it removed. An entry that a running build has used stays, whatever the limit."""
    known = entries(root)
    excess = sum(entry.size for entry in known) - limit
    removed = []
    for entry in known:
        if excess <= 0:
            break
        seal = entry.folder / SEAL
        with _if_free(lock_of(entry.folder)) as free:
            if free and seal.exists() and seal.stat().st_mtime < _oldest_run(root):
                seal.unlink()
                shutil.rmtree(entry.folder, ignore_errors=True)
                _note_of(entry.folder).unlink(missing_ok=True)
                removed.append(entry)
                excess -= entry.size
    return removed
