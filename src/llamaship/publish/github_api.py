"""Requests to GitHub's REST API, with its paging and its rate limits."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar

import requests

from llamaship.errors import InputError, ShipError
from llamaship.loader._fetch.retrying import retried
from llamaship.loader._messages.urls import without_secrets
from llamaship.progress import Progress

T = TypeVar("T")
TIME_LIMIT = 120
_RETRIES = 5
_PERMISSIONS = "X-Accepted-GitHub-Permissions"
_LONGEST_WAIT = 3700


class PassingError(ShipError):
    """Another attempt may succeed. Whatever was asked for may or may not have happened."""

    def __init__(self, message: str, pause: float = 0) -> None:
        super().__init__(message)
        self.pause = pause


@contextlib.contextmanager
def talking() -> Iterator[None]:
    try:
        yield
    except requests.RequestException as error:
        raise ShipError(f"cannot talk to GitHub: {error}. Running again is safe.") from None


class Api:
    def __init__(self, repository: str, progress: Progress) -> None:
        repository = re.sub(r"^https://github\.com/|(\.git)?/*$", "", repository.strip())
        if not re.fullmatch(r"(?a)[\w-]+/(?!\.\.?$)[\w.-]+", repository):
            shown = without_secrets(repository)[:100]
            raise InputError(f"{shown!r} is not a repository, such as owner/name")
        self.repository = repository
        token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
        if not token.isascii() or not token.isprintable() or not token:
            raise InputError("set GITHUB_TOKEN to a token that may write contents and pages")
        base = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        try:
            requests.Request(url=base).prepare()
        except ValueError:
            # The error would quote pieces of it, in which a password cannot be found again.
            raise InputError("GITHUB_API_URL is no valid URL") from None
        self._base = f"{base.rstrip('/')}/repos/{repository}"
        self._progress = progress
        self._session = requests.Session()
        self._session.headers["Accept"] = "application/vnd.github+json"
        self._session.headers["X-GitHub-Api-Version"] = "2022-11-28"

        # As a header of the session, it would give way to ~/.netrc.
        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Bearer {token}"
            return request

        self._session.auth = sign

    def retried(self, attempt: Callable[[], T]) -> T:
        passing = PassingError, requests.RequestException
        tell = self._progress.note
        return retried(attempt, _RETRIES, passing=passing, longest_pause=_LONGEST_WAIT, tell=tell)

    def once(
        self, method: str, path: str, accept: Collection[int] = (), **options: Any
    ) -> requests.Response:
        """`path` is below the repository, or a URL that GitHub gave."""
        url = path if "://" in path else self._base + path
        reply = self._session.request(method, url, timeout=TIME_LIMIT, **options)
        if reply.ok or (reply.status_code in accept and _rate_limit(reply) is None):
            return reply
        try:
            said = reply.json()
            cause = f"{said['message']} {said.get('errors', '')}".strip()
        except (ValueError, KeyError, TypeError):
            cause = reply.reason
        message = f"GitHub answered {method} {url} with {reply.status_code}: {cause}"
        pause = _rate_limit(reply)
        if (pause is not None and pause <= _LONGEST_WAIT) or reply.status_code >= 500:
            raise PassingError(message, pause or 0)
        if needed := reply.status_code == 403 and reply.headers.get(_PERMISSIONS):
            message += f". The token needs {needed}; in a workflow, add that to `permissions`"
        raise ShipError(message)

    def call(
        self, method: str, path: str, accept: Collection[int] = (), **options: Any
    ) -> requests.Response:
        """For a request that does no harm if it is made twice."""
        return self.retried(lambda: self.once(method, path, accept, **options))

    def listed(self, path: str) -> Iterator[Any]:
        page: str | None = f"{path}?per_page=100"
        while page:
            reply = self.call("GET", page)
            yield from reply.json()
            page = reply.links.get("next", {}).get("url")


def _rate_limit(reply: requests.Response) -> float | None:
    """How long to wait, if the reply is about a rate limit."""
    headers = reply.headers
    if reply.status_code not in (403, 429):
        return None
    if headers.get("Retry-After", "").isdecimal():
        return int(headers["Retry-After"])
    if headers.get("X-RateLimit-Remaining") == "0":
        return int(headers.get("X-RateLimit-Reset", 0)) - time.time() + 1
    return 60 if reply.status_code == 429 or "rate limit" in reply.text.lower() else None
