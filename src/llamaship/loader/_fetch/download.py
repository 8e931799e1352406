"""Gets files over HTTP or from a folder: resumed, retried, verified, and kept by their hash."""

import contextlib
import http.client
import os
import re
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from typing import Any, TypeVar
from urllib.parse import urlsplit

from .._damage import file_hash
from .._errors import FetchError
from .._locking import holding
from .._release import NAME, VERSION
from .._terminal import Meter, say

T = TypeVar("T")
CHUNK = 1 << 18
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 60.0
_TIME_LIMIT = 30
_WORTH_REPEATING = (408, 425, 429, 500, 502, 503, 504)


class PassingError(FetchError):
    """Another attempt may succeed. `pause` is how long the server asked us to wait."""

    def __init__(self, message: str, pause: float = 0) -> None:
        super().__init__(message)
        self.pause = pause


def retried(attempt: Callable[[], T], retries: int, progress: Callable[[], int] = int) -> T:
    """The count starts again after an attempt that got further than any before it."""
    failures = 0
    furthest = progress()
    while True:
        try:
            return attempt()
        except PassingError as error:
            failures = 1 if progress() > furthest else failures + 1
            furthest = max(furthest, progress())
            if failures > retries:
                raise
            pause = min(max(_FIRST_PAUSE * 2 ** min(failures - 1, 9), error.pause), _LONGEST_PAUSE)
            say(f"{error}; trying again in {pause:g} s")
            time.sleep(pause)


@contextlib.contextmanager
def writing(place: str, advice: str) -> Iterator[None]:
    """The error of a full disk names no file."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise FetchError(f"cannot write {error.filename or place}: {cause}. {advice}") from None


@contextlib.contextmanager
def _network(url: str) -> Iterator[None]:
    """Around what reads from the URL, and nothing that writes to the disk."""
    try:
        yield
    except urllib.error.HTTPError as error:
        error.close()
        message = f"{url} answered {error.code} {error.reason}{_route(url)}"
        if error.code not in _WORTH_REPEATING:
            raise FetchError(message) from None
        wait = re.fullmatch(r"[0-9]{1,9}", error.headers.get("Retry-After", ""))
        raise PassingError(message, int(wait[0]) if wait else 0) from None
    except (OSError, http.client.HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        # A bad certificate is a ValueError, and a text is urllib's own refusal of the URL.
        lasting = isinstance(cause, ValueError | str | http.client.InvalidURL)
        kind = FetchError if lasting or url.startswith("file:") else PassingError
        text = re.sub(r"[^\s/']*@", "", str(getattr(cause, "strerror", None) or cause))
        raise kind(f"cannot read {url}{_route(url)}: {text}") from None


def _route(url: str) -> str:
    """Without the proxy's password."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        proxy = urllib.request.getproxies().get(parts.scheme)
        if proxy and not urllib.request.proxy_bypass(parts.netloc):
            return f" through the proxy {proxy.rpartition('@')[2]}"
    return ""


class _Redirects(urllib.request.HTTPRedirectHandler):
    """Only TLS vouches for the list of releases, and through it for every hash."""

    def redirect_request(self, request: Any, reply: Any, *rest: Any) -> Any:
        # urllib would read its whole body.
        reply.close()
        if urlsplit(rest[-1]).scheme not in ("https", urlsplit(request.full_url).scheme):
            raise FetchError(f"{request.full_url} redirects to {rest[-1]}, which is not https")
        return super().redirect_request(request, reply, *rest)


def _open(url: str, headers: dict[str, str]) -> Any:
    """urllib takes the proxies from the environment, or from the system."""
    if url.startswith("https:") and not hasattr(http.client, "HTTPSConnection"):
        raise FetchError(f"cannot read {url}: this Python has no ssl module; use another")
    with _network(url):
        request = urllib.request.Request(url, None, {"User-Agent": f"{NAME}/{VERSION}", **headers})
        return urllib.request.build_opener(_Redirects).open(request, None, _TIME_LIMIT)


def read_whole(url: str, limit: int) -> bytes:
    # A proxy's copy may be from before a yank.
    with _open(url, {"Cache-Control": "no-cache"}) as reply, _network(url):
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

    def get(self, url: str, size: int, sha256: str) -> str:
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
                        lambda: _complete(url, partial, size, sha256),
                        self.retries,
                        lambda: _size(partial),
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
    except FetchError:
        if not start:
            raise
        # A server may refuse only the range. What is there stays until the whole begins to come.
        _append(url, partial, 0, size)
    if _size(partial) < size:
        raise PassingError(f"{url} ended after {_size(partial)} of {size} bytes")
    if _size(partial) > size or (found := file_hash(partial)) != sha256:
        problem = f"more than {size} bytes" if _size(partial) > size else f"the SHA-256 {found}"
        os.remove(partial)
        kind = FetchError if url.startswith("file:") and not start else PassingError
        raise kind(f"{url} has {problem}, and is not the file that was published ({sha256})")


def _append(url: str, partial: str, start: int, size: int) -> None:
    with _open(url, {"Range": f"bytes={start}-"} if start else {}) as reply:
        resumed = reply.headers.get("Content-Range", "").startswith(f"bytes {start}-")
        if reply.status == 206 and not resumed:
            raise FetchError(f"{url} answered with another part than was asked for")
        done = start if resumed else 0
        with _network(url):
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
                with _network(url):
                    chunk = reply.read1(min(CHUNK, size + 1 - done))
