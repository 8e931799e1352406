"""What the loader keeps for this machine. libggml's choice/stored.cpp uses the same files."""

from __future__ import annotations

import json
import os
import sys

from ._release import NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_PRIVATE_FOLDER = 0o40700


def cache_folder(purpose: str) -> str | None:
    """None when there is no home: a relative path would lead into the current directory."""
    usual = {"darwin": "~/Library/Caches", "win32": os.environ.get("LOCALAPPDATA", "")}
    home = os.path.expanduser(usual.get(sys.platform, "~/.cache"))
    for base in (os.environ.get("XDG_CACHE_HOME", ""), home):
        if os.path.isabs(base):
            return os.path.join(base, NAME, purpose)
    return None


def _spare_folder() -> str | None:
    """For a container whose user has no home that can be written."""
    base = os.environ.get("TMPDIR") or "/tmp"
    if sys.platform == "win32" or not os.path.isabs(base):
        return None
    return os.path.join(base, f"{NAME}-selftest-{os.geteuid()}")


def _is_private(folder: str) -> bool:
    """Anyone can make a folder of that name, and put verdicts into it."""
    try:
        status = os.lstat(folder)
    except OSError:
        return False
    return status.st_mode == _PRIVATE_FOLDER and status.st_uid == os.geteuid()


def verdict_folders() -> list[str]:
    """Those to read."""
    spare = _spare_folder()
    folders = cache_folder("selftest"), spare if spare and _is_private(spare) else None
    return [folder for folder in folders if folder]


def writable_verdict_folder() -> str | None:
    for folder, mode in ((cache_folder("selftest"), 0o777), (_spare_folder(), 0o700)):
        try:
            os.makedirs(folder or "", mode, exist_ok=True)
        except OSError:
            continue
        if folder in verdict_folders() and os.access(str(folder), os.W_OK):
            return folder
    return None


def read(folder: str | None, name: str) -> bytes:
    """Empty if there is no such file."""
    try:
        with open(os.path.join(folder, name) if folder else "", "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""


def write(folder: str, name: str, text: str) -> None:
    path = os.path.join(folder, name)
    with open(f"{path}.{os.getpid()}", "w", encoding="utf-8") as file:
        file.write(text)
    os.replace(file.name, path)


def is_suspect(variant: str) -> bool:
    """Whether a module of that name has failed here. Looking costs less than hashing it."""
    return any(os.path.exists(f"{folder}/{variant}.failed") for folder in verdict_folders())


def receipt(paths: Iterable[str], identity: object) -> str:
    """Stands for a pass for as long as none of the files is touched, so that none must be read."""
    stamps = [(status.st_size, status.st_mtime_ns) for status in map(os.stat, paths)]
    return json.dumps([stamps, identity], sort_keys=True)


def has_receipt(variant: str, text: str) -> bool:
    return any(read(folder, f"{variant}.passed") == text.encode() for folder in verdict_folders())


def tunings(core: str) -> dict[str, Any]:
    """What `tune` found with that core, by the model of CPU. Machines may share a home."""
    try:
        stored = json.loads(read(cache_folder("tuning"), f"{core[:16]}.json") or b"{}")
        machines = stored["machines"] if stored.get("format_version") == 1 else {}
        return {name: dict(found) for name, found in machines.items()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return {}


def store_tunings(core: str, machines: dict[str, Any]) -> None:
    if not (folder := cache_folder("tuning")):
        raise OSError("there is no home folder to keep the result in; set XDG_CACHE_HOME")
    os.makedirs(folder, exist_ok=True)
    write(folder, f"{core[:16]}.json", json.dumps({"format_version": 1, "machines": machines}))
