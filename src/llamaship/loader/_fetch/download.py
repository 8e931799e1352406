"""Gets files over HTTP or from a folder: resumed, retried, verified, and kept by their hash."""

import contextlib
import os
from collections.abc import Iterator

from .._errors import FetchError
from .._find.damage import file_hash
from .._messages.terminal import Meter, say
from .access import Access
from .connection import network, open_url
from .locking import holding
from .retrying import PassingError, retried

CHUNK = 1 << 18


@contextlib.contextmanager
def writing(place: str, advice: str) -> Iterator[None]:
    """The error of a full disk names no file."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise FetchError(f"cannot write {error.filename or place}: {cause}. {advice}") from None


def read_whole(url: str, limit: int, access: Access) -> bytes:
    # A proxy's copy may be from before a yank.
    with open_url(url, {"Cache-Control": "no-cache"}, access) as reply, network(url):
        data: bytes = reply.read(limit + 1)
        if len(data) <= limit and getattr(reply, "length", None):
            raise PassingError(f"the connection for {url} was cut")
    if len(data) > limit:
        raise FetchError(f"{url} is larger than {limit} bytes")
    return data


def is_web_page(start: bytes) -> bool:
    return start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")


class Store:
    def __init__(self, folder: str, *, offline: bool, retries: int) -> None:
        self.folder = folder
        self.offline = offline
        self.retries = retries

    def get(self, url: str, size: int, sha256: str, access: Access) -> str:
        """The path of a file with that hash."""
        path = os.path.join(self.folder, sha256)
        name = url.rpartition("/")[2]
        partial = f"{path}.part"
        if os.path.isfile(path) and file_hash(path) == sha256:
            return path
        if self.offline:
            raise FetchError(f"{name} is not in the cache; fetch it once with a connection")
        with writing(partial, "Make room there, or name another folder with --cache."):
            os.makedirs(self.folder, exist_ok=True)
            with holding(f"{path}.lock", lambda: say(f"Waiting for another download of {name}")):
                if not os.path.isfile(path) or file_hash(path) != sha256:
                    retried(
                        lambda: _complete(url, partial, size, sha256, access),
                        self.retries,
                        lambda: _size(partial),
                    )
                    os.replace(partial, path)
        return path


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.exists(path) else 0


def _complete(url: str, partial: str, size: int, sha256: str, access: Access) -> None:
    start = _size(partial)
    try:
        if start < size or not start:
            _append(url, partial, start, size, access)
    except PassingError:
        raise
    except FetchError:
        if not start:
            raise
        # A server may refuse only the range. What is there stays until the whole begins to come.
        _append(url, partial, 0, size, access)
    if _size(partial) < size:
        raise PassingError(f"{url} ended after {_size(partial)} of {size} bytes")
    if _size(partial) > size or (found := file_hash(partial)) != sha256:
        problem = f"more than {size} bytes" if _size(partial) > size else f"the SHA-256 {found}"
        os.remove(partial)
        kind = FetchError if url.startswith("file:") and not start else PassingError
        raise kind(f"{url} has {problem}, and is not the file that was published ({sha256})")


def _append(url: str, partial: str, start: int, size: int, access: Access) -> None:
    with open_url(url, {"Range": f"bytes={start}-"} if start else {}, access) as reply:
        resumed = reply.headers.get("Content-Range", "").startswith(f"bytes {start}-")
        if reply.status == 206 and not resumed:
            raise FetchError(f"{url} answered with another part than was asked for")
        done = start if resumed else 0
        with network(url):
            chunk = reply.read1(min(CHUNK, size + 1 - done))
        # What was downloaded before is kept.
        if not done and is_web_page(chunk):
            raise PassingError(f"{url} answered with a web page, as a proxy or a login does")
        meter = Meter(url.rpartition("/")[2], size)
        with open(partial, "ab" if done else "wb", buffering=0) as file, contextlib.closing(meter):
            while chunk:
                while chunk:
                    written = file.write(chunk)
                    done += written
                    chunk = chunk[written:]
                if size > CHUNK and done <= size:
                    meter.show(done)
                with network(url):
                    chunk = reply.read1(min(CHUNK, size + 1 - done))
