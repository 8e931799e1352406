"""Times modules and thread counts in turn, each in a process of its own, until the time is up."""

from __future__ import annotations

import itertools
import statistics
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._errors import InferenceError
from .._load.steps import Runner, Stop, open_steps, step, token_bytes

_PROMPT = 32
_SINGLE_TOKENS = 9
_MOST_ROUNDS = 7
# Another setting is taken only if it is this much faster in most rounds.
_WORTHWHILE = 1.03


class Setting(NamedTuple):
    cpu: str
    threads: int


class Speed(NamedTuple):
    """In tokens a second."""

    prompt: float
    generation: float

    @property
    def overall(self) -> float:
        return statistics.geometric_mean(self)


# For each setting, its speed in each round that it took part in.
Rounds = dict[Setting, list[Speed]]


def time_once(run: Runner, module: str, model: str, threads: int, seconds: float) -> Speed | None:
    """None if it takes longer than that."""
    sizes = [1, _PROMPT, *[1] * _SINGLE_TOKENS]
    steps = [step("module", module), *open_steps(model, context=256, threads=threads)]
    for size in sizes:
        steps += [step("logits", token_bytes(range(1, size + 1))), step("time")]
    replies, problem = run(steps, seconds)
    if problem and problem.stop is Stop.HUNG:
        return None
    if problem:
        raise InferenceError(f"timing {model} {problem}")
    # The first token brings the weights into memory.
    ends = [int(reply) / 1e6 for reply in replies[1 - 2 * len(sizes) :: 2]]
    prompt, *singles = (max(end - start, 1e-6) for start, end in itertools.pairwise(ends))
    return Speed(_PROMPT / prompt, 1 / statistics.median(singles))


def race(
    settings: Sequence[Setting], timed: Callable[[Setting, float], Speed | None], deadline: float
) -> Rounds:
    """The first setting is the usual one. One that is far behind it is not timed again."""
    rounds: Rounds = {}
    running = list(settings)
    for _ in range(_MOST_ROUNDS):
        for setting in list(running):
            left = deadline - time.monotonic()
            if left <= 0 or not (speed := timed(setting, left)):
                return rounds
            rounds.setdefault(setting, []).append(speed)
            usual = rounds[settings[0]][-1]
            if speed.prompt < usual.prompt / 2 and speed.generation < 0.8 * usual.generation:
                running.remove(setting)
    return rounds


def typical(speeds: list[Speed]) -> Speed:
    return Speed(*map(statistics.median, zip(*speeds, strict=True)))


def fastest(rounds: Rounds, usual: Setting) -> Setting:
    """A module is judged by both speeds, and a number of threads by generation."""

    def best(others: list[Setting], measure: Callable[[Speed], float]) -> Setting:
        gains = {usual: _WORTHWHILE}
        for other in others:
            pairs = zip(rounds[other], rounds[usual], strict=False)
            in_most_rounds = statistics.median_low(measure(a) / measure(b) for a, b in pairs)
            as_shown = measure(typical(rounds[other])) / measure(typical(rounds[usual]))
            gains[other] = min(in_most_rounds, as_shown)
        return max(gains, key=gains.__getitem__)

    module = best([s for s in rounds if s.cpu != usual.cpu], lambda speed: speed.overall)
    count = best([s for s in rounds if s.threads != usual.threads], lambda speed: speed.generation)
    return Setting(module.cpu, count.threads)
