"""What a self-test found."""

from typing import NamedTuple


class Verdict(NamedTuple):
    problem: str | None
    # Only wrong output and a crash during the work are. Otherwise the next try may differ.
    conclusive: bool = True
    # It ran to the end, and its output was wrong.
    wrong: bool = False
    # If there are any, the problem is with these rare types alone, and a card is good for the rest.
    types: tuple[str, ...] = ()
