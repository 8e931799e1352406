"""Unpacks an archive of plain files, and puts a finished tree in the place of another."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import filecmp
import gzip
import json
import os
import re
import shutil
import sys
import tarfile
import zlib
from collections.abc import Iterator
from typing import Any

from ._download import CHUNK, file_hash
from ._errors import FetchError, UsageError
from ._llama_cpp import FETCHED

_PATH = re.compile(r"(?a)(\w[\w.+!-]*/){0,15}\w[\w.+!-]*")
_MOST_FILES, _LONGEST_HEADER = 10_000, 1 << 16


class _Limited:
    """Ends a stream that gives more than was declared, and a header that would fill memory."""

    def __init__(self, stream: gzip.GzipFile, limit: int) -> None:
        self._stream, self.limit, self.allowed = stream, limit, _LONGEST_HEADER

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        if self._stream.tell() > min(self.limit, self.allowed):
            raise ValueError(f"it holds more than was declared ({self.limit} bytes)")
        return data


def unpack(archive: str, part: dict[str, Any], tree: str) -> None:
    """Takes the part's descriptor and exactly the files that it lists, with their hashes."""
    limit, written = part["unpacked_size"], dict[str, str]()
    if limit > shutil.disk_usage(tree).free:
        raise OSError(errno.ENOSPC, f"{limit / 1e6:.1f} MB are needed, and less is free", tree)
    try:
        with gzip.open(archive) as stream:
            limited: Any = _Limited(stream, limit)
            with tarfile.open(fileobj=limited, mode="r|") as packed:
                for member in packed:
                    _check(member, limit, len(written))
                    limited.allowed = member.offset_data + member.size + _LONGEST_HEADER
                    written[member.name] = _write(packed, member, tree)
        descriptor = f"components/{part['part']}.json"
        del written[descriptor]
        with open(os.path.join(tree, descriptor), "rb") as file:
            if json.load(file)["files"] != written:
                raise ValueError("its files are not those that its descriptor lists")
    except (
        *(tarfile.TarError, zlib.error, gzip.BadGzipFile, EOFError, RecursionError),
        *(ValueError, KeyError, FileExistsError, NotADirectoryError),
    ) as error:
        raise FetchError(f"{part['archive']} is refused: {error}") from None


def _check(member: tarfile.TarInfo, limit: int, count: int) -> None:
    if not _PATH.fullmatch(member.name):
        raise ValueError(f"{member.name[:200]!r} is not a plain path inside the runtime")
    if member.type != tarfile.REGTYPE or member.sparse is not None:
        raise ValueError(f"{member.name} is a link or a special file")
    if not 0 <= member.size <= limit or count >= _MOST_FILES:
        raise ValueError(f"it holds more than was declared ({limit} bytes)")


def _write(packed: tarfile.TarFile, member: tarfile.TarInfo, tree: str) -> str:
    path, content = os.path.join(tree, member.name), packed.extractfile(member)
    assert content is not None
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "xb") as file:
        shutil.copyfileobj(content, file, CHUNK)
        file.flush()
        os.fsync(file.fileno())
    os.chmod(path, 0o755 if member.name.startswith("lib/") else 0o644)
    return file_hash(path)


def _files(tree: str) -> set[str]:
    return {
        os.path.relpath(path, tree).replace(os.sep, "/")
        for folder, folders, files in os.walk(tree)
        for name in folders + files
        if os.path.islink(path := os.path.join(folder, name)) or name in files
    }


def _owned(tree: str) -> set[str]:
    """What a runtime put there. The files of a damaged descriptor are then kept as strangers."""
    owned, folder = {FETCHED}, os.path.join(tree, "components")
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        if re.fullmatch(r"(core|tools|[cg]pu-.*)\.json", name):
            owned.add(f"components/{name}")
            unreadable = contextlib.suppress(OSError, ValueError, KeyError, TypeError)
            with unreadable, open(os.path.join(folder, name), "rb") as file:
                owned.update(json.load(file)["files"])
    return owned


@contextlib.contextmanager
def replacing(target: str) -> Iterator[str]:
    """Yields an empty folder, which then takes the target's place. The caller holds a lock."""
    new, old = beside(target, "new"), beside(target, "old")
    if os.path.isdir(old) and not os.path.exists(target):
        os.rename(old, target)
    marks = (os.path.join(target, name) for name in (FETCHED, "components/core.json"))
    empty = os.path.isdir(target) and all(name.startswith(".") for name in os.listdir(target))
    if os.path.exists(target) and not empty and not any(map(os.path.isfile, marks)):
        raise UsageError(f"{target} is neither empty nor a runtime; name another folder")
    if os.path.ismount(target):
        raise UsageError(f"{target} is a mount point, and cannot be replaced; name a folder in it")
    for leftover in (new, old):
        shutil.rmtree(leftover, ignore_errors=True)
    os.mkdir(new)
    try:
        yield new
        ours, there = _files(new), _files(target)
        strangers = there - ours - _owned(target)
        same = filecmp.cmpfiles(new, target, ours, shallow=False)[0]
        if len(same) < len(ours) or there - strangers != ours:
            _keep(strangers, target, new)
            _swap(new, target, old)
    finally:
        shutil.rmtree(new, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)


def beside(target: str, suffix: str) -> str:
    return os.path.join(os.path.dirname(target), f".{os.path.basename(target)}.{suffix}")


def _keep(strangers: set[str], target: str, new: str) -> None:
    """Such as a model that the user keeps there."""
    for name in strangers:
        source, copy = os.path.join(target, name), os.path.join(new, name)
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        try:
            os.link(source, copy, follow_symlinks=False)
        except (OSError, NotImplementedError):
            shutil.copy2(source, copy, follow_symlinks=False)
    if os.path.isdir(target):
        shutil.copymode(target, new)


def _swap(new: str, target: str, old: str) -> None:
    if not os.path.exists(target):
        os.rename(new, target)
    elif not _exchange(new, target):
        # If the process dies between these, the next fetch puts the old runtime back first.
        os.rename(target, old)
        try:
            os.rename(new, target)
        except BaseException:
            os.rename(old, target)
            raise


def _exchange(first: str, second: str) -> bool:
    """In one step, where the OS and the file system can."""
    if sys.platform == "win32":
        return False
    libc, paths, swap = ctypes.CDLL(None), (os.fsencode(first), os.fsencode(second)), 2
    if sys.platform == "darwin":
        return bool(libc.renamex_np(*paths, swap) == 0)
    # glibc has renameat2 only since 2.28.
    number = {"x86_64": 316, "aarch64": 276}.get(os.uname().machine) if sys.maxsize > 2**32 else 0
    here, word = ctypes.c_long(-100), ctypes.c_long
    return bool(
        number and libc.syscall(word(number), here, paths[0], here, paths[1], word(swap)) == 0
    )
