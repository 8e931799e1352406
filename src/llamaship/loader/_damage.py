"""Holds each installed file to its hash, so that damage is not blamed on a CPU or a driver."""

from __future__ import annotations

import hashlib
import os

from ._choice import say
from ._errors import LoadError
from ._installation import Components
from ._release import NAME

_CHUNK = 1 << 18
_MOST_NAMED = 5


def file_hash(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while chunk := file.read(_CHUNK):
            digest.update(chunk)
    return digest.hexdigest()


def damaged_files(components: Components) -> list[str]:
    found = []
    for descriptor in components.described.values():
        for name, sha256 in descriptor["files"].items():
            try:
                whole = file_hash(components.path(name)) == sha256
            except (OSError, ValueError):
                # An application may leave out headers, licences and the files for build systems.
                whole = os.path.dirname(name) not in ("lib", "share")
            if not whole:
                found.append(components.path(name))
    return found


def describe(paths: list[str]) -> str:
    more = f" and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else ""
    files = ", ".join(paths[:_MOST_NAMED]) + more
    return f"{say('damaged', files=files)} `{NAME} install` does that."


def with_damage(message: str) -> str:
    """Names damaged files, if there are any, before what may have come of them."""
    try:
        paths = damaged_files(Components())
    except LoadError:
        return message
    return f"{describe(paths)} That may be why: {message}" if paths else message
