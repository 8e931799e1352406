"""Which tag of a repository is the newest of a series, such as b12651 or acme-1.2."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from llamaship.cache import Cache
from llamaship.errors import ShipError
from llamaship.loader._messages.urls import without_login
from llamaship.process import run_logged
from llamaship.source.git import new_repository

_NUMBERS = r"[0-9]+(?:\.[0-9]+)*"


def has_series(tag: str) -> bool:
    return bool(re.search(_NUMBERS, tag))


def newest_like(tag: str, tags: Iterable[str]) -> str | None:
    """Of those that differ from `tag` only in their numbers, so v2.0 never leads to v2.1-rc1."""
    series = [other for other in tags if re.split(_NUMBERS, other) == re.split(_NUMBERS, tag)]
    return max(series, key=_order, default=None)


def _order(tag: str) -> list[list[int]]:
    return [[int(part) for part in number.split(".")] for number in re.findall(_NUMBERS, tag)]


def newest_tag(url: str, like: str, root: Path, cache: Cache) -> str:
    log = cache.log("source")
    env = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    with cache.workspace("source") as scratch:
        command = [*new_repository(scratch, log), "ls-remote", "--tags", "--refs", "--", url]
        listing = run_logged("Listing the tags", command, log, cwd=root, env=env)
    newest = newest_like(like, re.findall(r"(?m)^\w+\trefs/tags/(\S+)$", listing))
    if newest is None or _order(newest) < _order(like):
        raise ShipError(f"{without_login(url)} has neither the tag {like} nor a later one like it")
    return newest
