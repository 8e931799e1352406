"""Unpacks an archive of plain files."""

import errno
import gzip
import json
import os
import re
import shutil
import tarfile
import zlib
from typing import Any

from .._errors import FetchError
from .._find.damage import file_hash
from .._find.layout import place
from .download import CHUNK
from .site import byte_count

_PATH = re.compile(r"(?a)(\w[\w.+!-]*/){0,15}\w[\w.+!-]*")
_MOST_FILES = 10_000
_LONGEST_HEADER = 1 << 16


class _Limited:
    """Ends a stream that gives more than was declared, and a header that would fill memory."""

    def __init__(self, stream: gzip.GzipFile, limit: int) -> None:
        self._stream = stream
        self.limit = limit
        self.allowed = _LONGEST_HEADER

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        if self._stream.tell() > min(self.limit, self.allowed):
            raise ValueError(f"it holds more than was declared ({self.limit} bytes)")
        return data


def unpack(archive: str, part: dict[str, Any], tree: str, *, flat: bool = False) -> None:
    """Takes the part's descriptor and exactly the files that it lists, with their hashes."""
    limit = byte_count(part["unpacked_size"])
    written = dict[str, str]()
    if limit > shutil.disk_usage(tree).free:
        raise OSError(errno.ENOSPC, f"{limit / 1e6:.1f} MB are needed, and less is free")
    try:
        with gzip.open(archive) as stream:
            limited: Any = _Limited(stream, limit)
            with tarfile.open(fileobj=limited, mode="r|") as packed:
                for member in packed:
                    _check(member, limit, len(written))
                    limited.allowed = member.offset_data + member.size + _LONGEST_HEADER
                    path = place(tree, member.name, flat=flat)
                    written[member.name] = _write(packed, member, path)
        descriptor = f"components/{part['part']}.json"
        if not written.pop(descriptor, None):
            raise ValueError(f"it has no {descriptor}")
        with open(place(tree, descriptor, flat=flat), "rb") as file:
            if json.load(file)["files"] != written:
                raise ValueError("its files are not those that its descriptor lists")
    except (
        *(tarfile.TarError, zlib.error, gzip.BadGzipFile, EOFError, RecursionError),
        *(ValueError, KeyError, TypeError, FileExistsError, NotADirectoryError),
    ) as error:
        raise FetchError(f"{part['archive']} is refused: {error}") from None


def _check(member: tarfile.TarInfo, limit: int, count: int) -> None:
    if not _PATH.fullmatch(member.name):
        raise ValueError(f"{member.name[:200]!r} is not a plain path inside the runtime")
    if member.type != tarfile.REGTYPE or member.sparse is not None:
        raise ValueError(f"{member.name} is a link or a special file")
    if not 0 <= member.size <= limit or count >= _MOST_FILES:
        raise ValueError(f"it holds more than was declared ({limit} bytes)")


def _write(packed: tarfile.TarFile, member: tarfile.TarInfo, path: str) -> str:
    content = packed.extractfile(member)
    assert content is not None
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "xb") as file:
        shutil.copyfileobj(content, file, CHUNK)
        file.flush()
        os.fsync(file.fileno())
    os.chmod(path, 0o755 if member.name.startswith("lib/") else 0o644)
    return file_hash(path)
