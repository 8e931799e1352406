"""The CPUs that count for this process, as the runtime's own libraries see them."""

from __future__ import annotations

from ._runner import ask, step

_NAMES = ("allowed", "quota", "fast_cores", "threads")
_TIME_LIMIT = 20


def count_cpus(runner: str) -> dict[str, int] | None:
    """A count is 0 if there is none. An older runtime cannot say."""
    replies = ask(runner, [step("cpus")], _TIME_LIMIT).replies
    counts = [int(word) for reply in replies for word in reply.split() if word.isdigit()]
    return dict(zip(_NAMES, counts, strict=True)) if len(counts) == len(_NAMES) else None
