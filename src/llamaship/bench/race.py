"""Times the contestants in turn, round after round."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from llamaship.bench.contestant import Contestant, work
from llamaship.bench.models import Model
from llamaship.bench.results import PHASES, Case, Entrant
from llamaship.cache import Cache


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
    """Each figure has a process of its own, since where its memory lies is a part of the noise."""
    race, log, order = Race(), cache.log("bench"), random.Random(0)
    cases = {
        model: [
            Case(model=model.name, type=model.type, phase=phase, bytes_a_token=size)
            for phase in PHASES
        ]
        for model in models
        for size in [model.bytes_a_token]
    }
    title = f"time {len(contestants)} builds on {len(models)} models, {rounds} times"
    with cache.progress.task(title) as advance:
        for number in range(rounds):
            race.bandwidths.append(work("Reading memory", log, do="bandwidth", threads=threads))
            for done, model in enumerate(models, number * len(models) + 1):
                for one in order.sample(contestants, len(contestants)):
                    found = one.do("measure", log, model=model.path, threads=threads)
                    race.entrants[one.name] = Entrant(about=one.about, features=found["features"])
                    for case in cases[model]:
                        case.tokens_a_second.setdefault(one.name, []).append(found[case.phase])
                advance(done, rounds * len(models))
    race.cases = [case for pair in cases.values() for case in pair]
    race.entrants = {one.name: race.entrants[one.name] for one in contestants}
    return race
