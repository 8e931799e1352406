"""Tries a request again. llamaship's requests to GitHub use it too."""

import time
from collections.abc import Callable
from typing import TypeVar

from .._errors import FetchError
from .._messages.terminal import say

T = TypeVar("T")
_FIRST_PAUSE = 0.5


class PassingError(FetchError):
    """Another attempt may succeed. `pause` is how long the server asked us to wait."""

    def __init__(self, message: str, pause: float = 0) -> None:
        super().__init__(message)
        self.pause = pause


def retried(
    attempt: Callable[[], T],
    retries: int,
    progress: Callable[[], int] = int,
    *,
    passing: tuple[type[Exception], ...] = (PassingError,),
    longest_pause: float = 60,
    tell: Callable[[str], None] = say,
) -> T:
    """The count starts again after an attempt that got further than any before it."""
    failures = 0
    furthest = progress()
    while True:
        try:
            return attempt()
        except passing as error:
            failures = 1 if progress() > furthest else failures + 1
            furthest = max(furthest, progress())
            if failures > retries:
                raise
            backoff = _FIRST_PAUSE * 2 ** min(failures - 1, 9)
            pause = min(max(backoff, getattr(error, "pause", 0)), longest_pause)
            tell(f"{error}; trying again in {pause:g} s")
            time.sleep(pause)
