"""The CPUs that count for this process, as the runtime's own libraries see them."""

from __future__ import annotations

from ._runner import ask, step

_NAMES = ("allowed", "quota", "fast_cores", "threads")
_TIME_LIMIT = 20


def count_cpus(runner: str) -> dict[str, int] | None:
    """A count is 0 if there is none. An older runtime cannot say."""
    replies, problem = ask(runner, [step("cpus")], _TIME_LIMIT)
    return None if problem else dict(zip(_NAMES, map(int, replies[0].split()), strict=False))
