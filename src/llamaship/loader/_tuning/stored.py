"""What `tune` found, for libggml to read. It is kept by core and by CPU: machines share homes."""

import json
import os
from typing import Any

from .._find.caches import cache_folder


def _file(core: str) -> str:
    if not (folder := cache_folder("tuning")):
        raise OSError("there is no home folder to keep the result in; set XDG_CACHE_HOME")
    return os.path.join(folder, f"{core[:16]}.json")


def tunings(core: str) -> dict[str, Any]:
    try:
        with open(_file(core), "rb") as file:
            stored = json.load(file)
        return dict(stored["machines"]) if stored["format_version"] == 1 else {}
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return {}


def store_tunings(core: str, machines: dict[str, Any]) -> None:
    path = _file(core)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(f"{path}.{os.getpid()}", "w", encoding="utf-8") as file:
        json.dump({"format_version": 1, "machines": machines}, file)
    os.replace(file.name, path)
