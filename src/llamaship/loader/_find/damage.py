"""Holds each file to its hash. libggml does too, but cannot speak for the files that it needs."""

from __future__ import annotations

import hashlib
import os

from .._errors import LoadError
from .._release import NAME
from .components import find_components

_CHUNK = 1 << 18
_MOST_NAMED = 5


def file_hash(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while chunk := file.read(_CHUNK):
            digest.update(chunk)
    return digest.hexdigest()


def damaged_files() -> list[str]:
    found = []
    for component in find_components().values():
        for name, sha256 in component.files.items():
            try:
                whole = file_hash(component.path(name)) == sha256
            except (OSError, ValueError):
                # An application may leave out headers, licences and the files for build systems.
                whole = os.path.dirname(name) not in ("lib", "share")
            if not whole:
                found.append(component.path(name))
    return found


def describe(paths: list[str]) -> str:
    more = f" and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else ""
    files = ", ".join(paths[:_MOST_NAMED]) + more
    return (
        f"these files are damaged, missing or not as released: {files}. "
        f"Reinstall the runtime, or fetch it again. `{NAME} install` does that."
    )


def with_damage(message: str) -> str:
    """Names damaged files, if there are any, before what may have come of them."""
    try:
        paths = damaged_files()
    except LoadError:
        return message
    return f"{describe(paths)} That may be why: {message}" if paths else message
