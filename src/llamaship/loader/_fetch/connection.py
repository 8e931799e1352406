"""One request: its proxy, certificates, login and redirects, and what its failure means."""

import contextlib
import functools
import http.client
import os
import re
import urllib.error
import urllib.request
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from .._errors import FetchError
from .._release import NAME, VERSION
from .access import Access
from .retrying import PassingError

_TIME_LIMIT = 30
_WORTH_REPEATING = (408, 425, 429, 500, 502, 503, 504)
_DENIED = (401, 403)
# Those that pip obeys. OpenSSL itself reads SSL_CERT_FILE.
_AUTHORITIES = ("PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_HAS_SSL = hasattr(http.client, "HTTPSConnection")


def open_url(url: str, headers: dict[str, str], access: Access) -> Any:
    """urllib takes the proxies from the environment, or from the system."""
    if url.startswith("https:") and not _HAS_SSL:
        raise FetchError(f"cannot read {url}: this Python has no ssl module; use another")
    handlers = [_Redirects(access), _Login(access)]
    if _HAS_SSL:
        handlers.append(urllib.request.HTTPSHandler(context=_tls_context()))
    with network(url):
        request = urllib.request.Request(url, None, {"User-Agent": f"{NAME}/{VERSION}", **headers})
        try:
            return urllib.request.build_opener(*handlers).open(request, None, _TIME_LIMIT)
        except urllib.error.HTTPError as error:
            error.close()
            message = f"{url} answered {error.code} {error.reason}{_route(url)}"
            if error.code in _DENIED:
                message += access.login_advice(error.url)
            if error.code not in _WORTH_REPEATING:
                raise FetchError(message) from None
            wait = re.fullmatch(r"[0-9]{1,9}", error.headers.get("Retry-After", ""))
            raise PassingError(message, int(wait[0]) if wait else 0) from None


@contextlib.contextmanager
def network(url: str) -> Iterator[None]:
    """Around what reads from the URL, and nothing that writes to the disk."""
    try:
        yield
    except (OSError, http.client.HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        # A bad certificate is a ValueError, and a text is urllib's own refusal of the URL.
        lasting = isinstance(cause, ValueError | str | http.client.InvalidURL)
        kind = FetchError if lasting or url.startswith("file:") else PassingError
        # urllib may quote the host of a bad URL with its login, and without its scheme.
        text = re.sub(r"[^\s']*@", "", str(getattr(cause, "strerror", None) or cause))
        if hasattr(cause, "verify_code"):
            text += ". If a company's authority signed it, name its certificate in SSL_CERT_FILE"
        raise kind(f"cannot read {url}{_route(url)}: {text}") from None


def _route(url: str) -> str:
    """Without the proxy's password."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        proxy = urllib.request.getproxies().get(parts.scheme)
        if proxy and not urllib.request.proxy_bypass(parts.netloc):
            return f" through the proxy {proxy.rpartition('@')[2]}"
    return ""


@functools.cache
def _tls_context() -> Any:
    import ssl

    context = ssl.create_default_context()
    for place in filter(None, map(os.environ.get, _AUTHORITIES)):
        # It was set for another program, and the site may need none of it.
        with contextlib.suppress(OSError):
            kind = "capath" if os.path.isdir(place) else "cafile"
            context.load_verify_locations(**{kind: os.path.expanduser(place)})
    return context


class _Login(urllib.request.BaseHandler):
    """Sees each request anew, also the one that follows a redirect."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def http_request(self, request: urllib.request.Request) -> urllib.request.Request:
        if value := self._access.authorization(request.full_url):
            request.add_unredirected_header("Authorization", value)
        return request

    https_request = http_request


class _Redirects(urllib.request.HTTPRedirectHandler):
    """Only the connection vouches for the list of releases, and through it for every hash."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def redirect_request(self, request: Any, reply: Any, *rest: Any) -> Any:
        # urllib would read its whole body.
        reply.close()
        old = request.full_url
        new = rest[-1]
        is_less_safe = self._access.is_safe(old) and not self._access.is_safe(new)
        if is_less_safe or urlsplit(new).scheme not in ("https", urlsplit(old).scheme):
            raise FetchError(f"{old} redirects to {new}, which is not https")
        return super().redirect_request(request, reply, *rest)
