"""A compiler cache that machines share, through ccache's remote storage."""

import os
import re
from collections import Counter
from pathlib import Path
from urllib.parse import quote

from llamaship.errors import InputError

VARIABLE = "LLAMASHIP_SHARED_CACHE"
_SCHEMES = ("redis", "redis+unix", "http", "file")


def ccache_settings(statistics: Path) -> dict[str, str]:
    if not (place := os.environ.get(VARIABLE, "").strip()):
        return {}
    if not (scheme := re.match(r"([a-z][a-z+]+):", place)):
        folder = Path(place).expanduser().absolute().as_posix()
        place = "file:" + quote("/" + folder.lstrip("/"), ":/")
    elif scheme[1] not in _SCHEMES:
        # Not the value itself, which may hold a password.
        raise InputError(f"{VARIABLE} must be a folder, or a URL of {', '.join(_SCHEMES)}")
    return {
        "CCACHE_REMOTE_STORAGE": place,
        # What this machine already has goes there too.
        "CCACHE_RESHARE": "1",
        "CCACHE_STATSLOG": str(statistics),
    }


def _events(statistics: Path) -> Counter[str]:
    return Counter(statistics.read_text("utf-8", "replace").splitlines())


def files(statistics: Path) -> int:
    """Those that ccache had, or took."""
    events = _events(statistics)
    return events["cache_miss"] + events["direct_cache_hit"] + events["preprocessed_cache_hit"]


def summary(statistics: Path) -> str | None:
    """ccache goes on without a word when it cannot reach the storage."""
    if not statistics.exists():
        return None
    events = _events(statistics)
    total = files(statistics)
    text = f"{events['remote_storage_hit']} of {total} files came from the shared cache"
    if errors := events["remote_storage_error"] + events["remote_storage_timeout"]:
        text += f", which failed {errors} times; check {VARIABLE}"
    return text
