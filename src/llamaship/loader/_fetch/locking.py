"""A lock between processes, which the OS frees when its holder dies."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator


def _take(file: int) -> bool:
    """The lock lasts until the file is closed."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


@contextlib.contextmanager
def holding(path: str, on_waiting: Callable[[], object]) -> Iterator[None]:
    with open(path, "ab") as file:
        if not _take(file.fileno()):
            on_waiting()
            while not _take(file.fileno()):
                time.sleep(0.05)
        yield
