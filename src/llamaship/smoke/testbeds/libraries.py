"""A maker's libraries, such as cuBLAS, for a machine that has only the driver."""

import sys
from collections.abc import Sequence
from pathlib import Path

from llamaship.cache import Cache, digest
from llamaship.process import run_logged


def fetch_libraries(requires: Sequence[str], cache: Cache) -> None:
    """Into the cache, so that the machine's Python stays as it is."""
    wanted = ", ".join(requires)

    def install(folder: Path) -> None:
        pip = [sys.executable, "-m", "pip", "install", "--no-input", "--only-binary=:all:"]
        command = [*pip, f"--target={folder}", *requires]
        what = f"This machine lacks {wanted}, and downloading them with pip"
        with cache.progress.task(f"download {wanted}"):
            run_logged(what, command, cache.log("libraries"))

    folder = cache.entry("libraries", digest(requires)[:16], install, rehash=False)
    # The choice looks for the makers' wheels on Python's path.
    sys.path.append(str(folder))
