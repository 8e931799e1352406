"""Times the contestants in turn, round after round."""

import random
import statistics
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from llamaship.artifacts.speeds import PHASES, Case, Entrant
from llamaship.bench.contestant import Ask, Contestant, worker
from llamaship.bench.models import Model
from llamaship.cache import Cache

# A shared machine's speed changes from one second to the next, so turns are short.
_TURNS = 5


@dataclass
class Race:
    cases: list[Case] = field(default_factory=list)
    entrants: dict[str, Entrant] = field(default_factory=dict)
    bandwidths: list[float] = field(default_factory=list)


def run_race(
    contestants: Sequence[Contestant],
    models: Sequence[Model],
    rounds: int,
    threads: int,
    cache: Cache,
) -> Race:
    """Each round has new processes, since where their memory lies is a part of the noise."""
    race = Race()
    order = random.Random(0)
    cases = {model: _cases(model) for model in models}
    title = f"time {len(contestants)} builds on {len(models)} models, {rounds} times"
    with cache.progress.task(title) as advance:
        for number in range(rounds):
            with worker("Reading memory", cache.log("bench")) as ask:
                race.bandwidths.append(
                    ask("bandwidth", threads=threads, size=models[-1].bytes_a_token)
                )
            for done, model in enumerate(models, number * len(models) + 1):
                with ExitStack() as stack:
                    ready = {}
                    for one in contestants:
                        ask = stack.enter_context(one.started(cache.log(f"bench-{one.name}")))
                        features = ask("open", model=model.path, threads=threads)
                        race.entrants[one.name] = Entrant(about=one.about, features=features)
                        ready[one.name] = ask
                    for case in cases[model]:
                        _take_turns(case, ready, order)
                advance(done, rounds * len(models))
    race.cases = [case for pair in cases.values() for case in pair]
    return race


def _cases(model: Model) -> list[Case]:
    size = model.bytes_a_token
    return [Case(model=model.name, type=model.type, phase=p, bytes_a_token=size) for p in PHASES]


def _take_turns(case: Case, ready: Mapping[str, Ask], order: random.Random) -> None:
    speeds: dict[str, list[float]] = {name: [] for name in ready}
    for _ in range(_TURNS):
        for name in order.sample(list(ready), len(ready)):
            speeds[name].append(ready[name](case.phase))
    for name, found in speeds.items():
        case.tokens_a_second.setdefault(name, []).append(statistics.median(found))
