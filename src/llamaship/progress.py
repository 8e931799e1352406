"""How steps tell the command line what they are doing. This base class tells nobody."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int, int], None]


class Progress:
    @contextmanager
    def task(self, title: str) -> Iterator[Advance]:
        """Yields a function that takes (done, total)."""
        yield lambda done, total: None

    def note(self, text: str) -> None:
        pass
