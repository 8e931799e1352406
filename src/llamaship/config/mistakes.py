"""Collects a file's mistakes, so that one run shows them all."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from llamaship.config.document import MOST_PROBLEMS, Document, Place, suggestion
from llamaship.errors import InputError


class _TooManyError(Exception):
    """The search ends here, as each suggestion takes time."""


class Mistakes:
    def __init__(self, document: Document) -> None:
        self.document = document
        # Each once, in the order in which they were found.
        self.lines: dict[str, None] = {}
        # Of entries that could not be read. To refer to one is no further mistake.
        self.unread_names: set[str] = set()

    def add(self, place: Place, cause: str) -> None:
        self.keep(self.document.error(place, cause))

    def keep(self, error: InputError) -> None:
        self.lines |= dict.fromkeys(str(error).splitlines())
        if len(self.lines) > MOST_PROBLEMS:
            raise _TooManyError

    def refer(self, place: Place, kind: str, name: str, known: Collection[str]) -> bool:
        """Whether there is a `kind` of that name."""
        if name not in known and name not in self.unread_names:
            self.add(place, f"there is no {kind} {name!r}{suggestion(name, known)}")
        return name in known

    @contextmanager
    def caught(self) -> Iterator[None]:
        """For a step that raises its mistake."""
        try:
            yield
        except InputError as error:
            self.keep(error)


@contextmanager
def collecting(document: Document) -> Iterator[Mistakes]:
    """Ends by raising all that were found, with any that stopped the block."""
    mistakes = Mistakes(document)
    try:
        with mistakes.caught():
            yield mistakes
    except _TooManyError:
        first = list(mistakes.lines)[:MOST_PROBLEMS]
        raise InputError("\n".join([*first, f"{document.path}: has more mistakes"])) from None
    if mistakes.lines:
        raise InputError("\n".join(mistakes.lines))
