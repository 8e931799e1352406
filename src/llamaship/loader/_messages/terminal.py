"""What the command line says on standard error."""

import sys
import time

from .urls import without_secrets


def say(text: str, end: str = "\n") -> None:
    """A site's text may hold escape sequences."""
    # With no standard error, print would write among the JSON on standard output.
    if sys.stderr:
        print(printable(without_secrets(text)), end=end, file=sys.stderr, flush=True)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


class Meter:
    """A download's progress: one changing line on a terminal, a line now and then in a log."""

    def __init__(self, name: str, size: int) -> None:
        self._name = name
        self._size = size
        self._due = 0.0
        self._terminal = bool(sys.stderr and sys.stderr.isatty())
        self._line_open = False

    def show(self, done: int) -> None:
        if done == self._size or time.monotonic() >= self._due:
            self._due = time.monotonic() + (0.1 if self._terminal else 5)
            self._line_open = self._terminal and done < self._size
            text = f"{self._name}  {done / 1e6:.1f} of {self._size / 1e6:.1f} MB"
            say(text, "\r" if self._line_open else "\n")

    def close(self) -> None:
        if self._line_open:
            say("")
