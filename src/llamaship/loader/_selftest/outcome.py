"""What a self-test found."""

from typing import NamedTuple


class Verdict(NamedTuple):
    problem: str | None
    # False when time, memory or disk ran out: the next try may differ.
    conclusive: bool = True
    # It ran to the end, and its output was wrong.
    wrong: bool = False
