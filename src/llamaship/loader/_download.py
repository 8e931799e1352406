"""Gets files over HTTP or from a folder: resumed, retried, verified, and kept by their hash."""

from __future__ import annotations

import contextlib
import hashlib
import http.client
import os
import re
import ssl
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from ._errors import FetchError
from ._locking import holding
from ._release import NAME, VERSION

T = TypeVar("T")
CHUNK = 1 << 18
_ATTEMPTS, _FIRST_PAUSE, _LONGEST_PAUSE, _TIME_LIMIT = 5, 0.5, 60.0, 30
_WORTH_REPEATING = (408, 425, 429, 500, 502, 503, 504)


class PassingError(FetchError):
    """Another attempt may succeed. `pause` is how long the server asked us to wait."""

    def __init__(self, message: str, pause: float = 0) -> None:
        super().__init__(message)
        self.pause = pause


def say(text: str, end: str = "\n") -> None:
    """A site's text may hold escape sequences."""
    print(printable(text), end=end, file=sys.stderr, flush=True)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def retried(
    attempt: Callable[[], T], attempts: int = _ATTEMPTS, progress: Callable[[], int] = int
) -> T:
    """An attempt that got further than any before it does not count."""
    failures, furthest = 0, progress()
    while True:
        try:
            return attempt()
        except PassingError as error:
            failures = 0 if progress() > furthest else failures + 1
            furthest = max(furthest, progress())
            if failures >= attempts:
                raise
            pause = min(max(_FIRST_PAUSE * 2 ** (failures - 1), error.pause), _LONGEST_PAUSE)
            say(f"{error}; trying again in {pause:g} s")
            time.sleep(pause)


@contextlib.contextmanager
def _network(url: str) -> Iterator[None]:
    """Around what reads from the URL, and nothing that writes to the disk."""
    try:
        yield
    except urllib.error.HTTPError as error:
        error.close()
        message = f"{url} answered {error.code} {error.reason}"
        if error.code not in _WORTH_REPEATING:
            raise FetchError(message) from None
        wait = re.fullmatch(r"[0-9]{1,9}", error.headers.get("Retry-After", ""))
        raise PassingError(message, int(wait[0]) if wait else 0) from None
    except (OSError, http.client.HTTPException, ValueError) as error:
        cause = getattr(error, "reason", None) or error
        final = url.startswith("file:") or isinstance(cause, ValueError | ssl.CertificateError)
        kind = FetchError if final else PassingError
        raise kind(f"cannot read {url}: {getattr(cause, 'strerror', None) or cause}") from None


def _open(url: str, start: int = 0) -> Any:
    """urllib takes the proxies from the environment, or from the system."""
    headers = {"User-Agent": f"{NAME}/{VERSION}", **({"Range": f"bytes={start}-"} if start else {})}
    with _network(url):
        return urllib.request.urlopen(urllib.request.Request(url, None, headers), None, _TIME_LIMIT)


def read_whole(url: str, limit: int) -> bytes:
    with _open(url) as reply, _network(url):
        data: bytes = reply.read(limit + 1)
        if len(data) <= limit and getattr(reply, "length", None):
            raise PassingError(f"the connection for {url} was cut")
    if len(data) > limit:
        raise FetchError(f"{url} is larger than {limit} bytes")
    return data


def is_web_page(start: bytes) -> bool:
    return start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")


def file_hash(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while chunk := file.read(CHUNK):
            digest.update(chunk)
    return digest.hexdigest()


class Store:
    def __init__(self, folder: str, *, offline: bool) -> None:
        self.folder, self.offline = folder, offline
        os.makedirs(folder, exist_ok=True)

    def get(self, url: str, size: int, sha256: str) -> str:
        """The path of a file with that hash."""
        path, name = os.path.join(self.folder, sha256), url.rpartition("/")[2]
        partial = f"{path}.part"
        if os.path.isfile(path) and file_hash(path) == sha256:
            return path
        if self.offline:
            raise FetchError(f"{name} is not in the cache; fetch it once with a connection")
        with holding(f"{path}.lock", lambda: say(f"Waiting for another download of {name}")):
            if not os.path.isfile(path) or file_hash(path) != sha256:
                retried(
                    lambda: _complete(url, partial, size, sha256), progress=lambda: _size(partial)
                )
                os.replace(partial, path)
        return path


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.exists(path) else 0


def _complete(url: str, partial: str, size: int, sha256: str) -> None:
    start = _size(partial)
    try:
        if start < size or not start:
            _append(url, partial, start, size)
    except PassingError:
        raise
    except FetchError as error:
        # A server may refuse the range, or ignore what was there before.
        if not start:
            raise
        os.remove(partial)
        raise PassingError(str(error)) from None
    if _size(partial) < size:
        raise PassingError(f"{url} ended after {_size(partial)} of {size} bytes")
    if _size(partial) > size or (found := file_hash(partial)) != sha256:
        problem = f"more than {size} bytes" if _size(partial) > size else f"the SHA-256 {found}"
        os.remove(partial)
        kind = FetchError if url.startswith("file:") and not start else PassingError
        raise kind(f"{url} has {problem}, and is not the file that was published ({sha256})")


def _append(url: str, partial: str, start: int, size: int) -> None:
    name, shown = url.rpartition("/")[2], 0.0
    with _open(url, start) as reply:
        resumed = reply.headers.get("Content-Range", "").startswith(f"bytes {start}-")
        if reply.status == 206 and not resumed:
            raise FetchError(f"{url} answered with another part than was asked for")
        done = start if resumed else 0
        with _network(url):
            chunk = reply.read1(min(CHUNK, size + 1 - done))
        # What was downloaded before is kept.
        if not done and is_web_page(chunk):
            raise PassingError(f"{url} answered with a web page, as a proxy or a login does")
        with open(partial, "ab" if done else "wb", buffering=0) as file:
            while chunk:
                while chunk:
                    written = file.write(chunk)
                    done, chunk = done + written, chunk[written:]
                terminal = sys.stderr.isatty()
                if size > CHUNK and (done >= size or time.monotonic() > shown):
                    shown = time.monotonic() + (0.1 if terminal else 5)
                    end = "\r" if terminal and done < size else "\n"
                    say(f"{name}  {done / 1e6:.1f} of {size / 1e6:.1f} MB", end)
                with _network(url):
                    chunk = reply.read1(min(CHUNK, size + 1 - done))
