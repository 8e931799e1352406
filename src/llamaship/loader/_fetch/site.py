"""A published site: its list of releases, their manifests and files.

docs/reference/formats.md has the layout.
"""

import contextlib
import hashlib
import json
import os
import pathlib
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote, urlsplit

from .._errors import FetchError, UsageError
from .._find.layout import PREFIX
from .._messages.terminal import say
from .._release import NAME
from .access import Access
from .download import Store, is_web_page, read_whole
from .retrying import PassingError, retried

INDEX = "releases.json"
_LARGEST_JSON = 32 << 20
_HOST = r"([\w.-]+|\[[\w:.%]+\])(:[0-9]{1,5})?"


def release_folder(name: str, version: str) -> str:
    return f"releases/{name}/{version}"


def file_url(name: str, version: str, assets: str | None, file: str) -> str:
    """Relative to the site, unless the release has its files elsewhere, in one folder."""
    if assets:
        return f"{assets}/{quote(file.rpartition('/')[2])}"
    return quote(f"{release_folder(name, version)}/{file}")


def site_url(text: str) -> str:
    """With no slash at its end. People paste the address that they gave pip, too."""
    if not re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", text := text.strip()):
        if not os.path.isdir(folder := os.path.expanduser(text)):
            shown = text.rpartition("@")[2]
            raise UsageError(f"{shown!r} is neither a folder nor a URL such as https://host/site")
        text = pathlib.Path(folder).resolve().as_uri()
    try:
        parts = urlsplit(text)
        path = quote(parts.path, "/%:")
    except ValueError:
        raise UsageError("that is not a URL") from None
    if "@" in parts.netloc or parts.query:
        cure = f"A login goes into netrc, or {PREFIX}_TOKEN."
        raise UsageError(f"a site's URL has no password and no query. {cure}")
    if parts.scheme not in ("http", "https", "file"):
        raise UsageError("a site's URL is http, https or file")
    if parts.scheme != "file" and not re.fullmatch(_HOST, parts.netloc):
        raise UsageError("a site's URL starts with a host, or a host and a port")
    path = re.sub(rf"/+({re.escape(INDEX)}|index\.html|simple/*)?$", "", path)
    # urllib opens a Windows share only if its server is a part of the path.
    remote = parts.scheme == "file" and parts.netloc not in ("", "localhost")
    slashes = "//" if remote and sys.platform == "win32" else ""
    return f"{parts.scheme}://{slashes}{parts.netloc}{path}"


@contextlib.contextmanager
def reading(what: str) -> Iterator[None]:
    """Around code that takes a site's JSON apart."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise FetchError(f"{what} is damaged ({type(error).__name__}: {error})") from None


def byte_count(value: object) -> int:
    """JSON as Python reads it has NaN, with which no limit would ever be reached."""
    if type(value) is not int or not 0 <= value < 1 << 60:
        raise ValueError(f"{value!r:.40} is not a size")
    return value


class Site:
    def __init__(self, url: str, store: Store, trusted: Sequence[str] = ()) -> None:
        self.url = site_url(url)
        self.access = Access(self.url, trusted)
        self._store = store
        key = hashlib.sha256(self.url.encode()).hexdigest()
        self._copy = os.path.join(store.folder, f"{key}.site")
        self._index = b""

    def releases(self) -> list[dict[str, Any]]:
        """Those of this name, newest first."""
        self._index = self._index or self._read_index()
        if is_web_page(self._index):
            raise FetchError(f"{self.url}/{INDEX} is a web page; check the URL, and any proxy")
        with reading(f"{self.url}/{INDEX}"):
            every = _parse(self._index, f"{self.url}/{INDEX}")["releases"]
            found = [r for r in every if r["name"] == NAME and {"yanked", "commit"} <= r.keys()]
            if not found:
                names = ", ".join(sorted({r["name"] for r in every})) or "nothing"
                raise FetchError(f"{self.url} has no release of {NAME}; it has {names}")
            return found

    def remember(self, *, unless_known: bool = False) -> None:
        """Only a whole fetch replaces the copy, so that it leads to files that the cache has."""
        if unless_known and os.path.isfile(self._copy):
            return
        with contextlib.suppress(OSError):
            with open(f"{self._copy}.{os.getpid()}", "wb") as file:
                file.write(self._index)
            os.replace(file.name, self._copy)

    def manifest(self, release: dict[str, Any]) -> Any:
        what = f"the manifest of {NAME} {release['version']}"
        with reading(what):
            listed = release["manifest"]
            if byte_count(listed["size"]) > _LARGEST_JSON:
                raise FetchError(f"{what} is larger than {_LARGEST_JSON} bytes")
            with open(self.file(release | {"assets": None}, listed), "rb") as file:
                manifest = _parse(file.read(), what)
            if any(manifest[key] != release[key] for key in ("name", "version", "commit")):
                raise FetchError(f"{what} is that of another release")
            return manifest

    def file(self, release: dict[str, Any], listed: dict[str, Any]) -> str:
        url = file_url(NAME, release["version"], release["assets"], listed["name"])
        if release["assets"] and not url.startswith(("https://", "http://")):
            raise FetchError(f"{self.url} names files at {url}, which is not on the web")
        if not re.fullmatch(r"[0-9a-f]{64}", listed["sha256"]):
            raise ValueError(f"{listed['name']} has no valid hash")
        url = url if release["assets"] else f"{self.url}/{url}"
        return self._store.get(url, byte_count(listed["size"]), listed["sha256"], self.access)

    def _read_index(self) -> bytes:
        url = f"{self.url}/{INDEX}"
        known = os.path.isfile(self._copy)
        retries = min(self._store.retries, 1) if known else self._store.retries
        try:
            if not self._store.offline:
                return retried(lambda: read_whole(url, _LARGEST_JSON, self.access), retries)
        except FetchError as error:
            if not known or not (isinstance(error, PassingError) or url.startswith("file:")):
                raise
            say(f"{error}; using the cache, which may not know of newer or yanked releases")
            self._store.offline = True
        if not known:
            raise FetchError(f"nothing of {self.url} is in the cache; fetch once with a connection")
        with open(self._copy, "rb") as file:
            return file.read()


def _parse(data: bytes, what: str) -> Any:
    document = json.loads(data)
    if document["format_version"] != 1:
        raise FetchError(f"{what} has format {document['format_version']}; upgrade {NAME}")
    return document
