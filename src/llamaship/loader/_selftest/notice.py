"""Tells the user why an import takes so long."""

import contextlib
import logging
import sys
import threading
from collections.abc import Iterator

from .._installation import PACKAGE
from .._terminal import say

SILENCE = 2.0


@contextlib.contextmanager
def announced(message: str) -> Iterator[None]:
    """Says nothing if the block ends soon."""
    timer = threading.Timer(SILENCE, _tell, [message])
    timer.daemon = True
    # A process that may start no thread can still be tested.
    with contextlib.suppress(RuntimeError):
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _tell(message: str) -> None:
    on_terminal = sys.stderr and sys.stderr.isatty()
    if on_terminal:
        say(message)
    # Left as it is, logging would write a warning on that terminal a second time.
    logging.getLogger(PACKAGE).log(logging.INFO if on_terminal else logging.WARNING, message)
