"""Times the contestants in turn, round after round."""

import math
import random
import statistics
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from llamaship.artifacts.speeds import PHASES, Case, Entrant
from llamaship.bench.contestant import Ask, Contestant
from llamaship.bench.limits import Probe, measure_limits
from llamaship.bench.models import Model
from llamaship.cache import Cache
from llamaship.errors import ShipError

LEAST_ROUNDS = 3
# A build that has spent this long on a case in one round takes no more turns at it.
_SECONDS_A_CASE = 2.5


@dataclass(frozen=True)
class Plan:
    rounds: int
    threads: int
    prompt: int
    generated: int = 16
    # A shared machine's speed changes from one second to the next, so turns are short and many.
    turns: int = 5
    # Past the least number, no round starts that would end later.
    seconds: float = math.inf


@dataclass
class Race:
    ours: Sequence[Contestant]
    # If one of these fails at a case, the race goes on without it there.
    rivals: Sequence[Contestant]
    plan: Plan
    probe: Probe | None
    cache: Cache
    rounds: int = 0
    cases: list[Case] = field(default_factory=list)
    entrants: dict[str, Entrant] = field(default_factory=dict)
    peak_memory: dict[str, dict[str, int]] = field(default_factory=dict)
    _order: random.Random = field(default_factory=lambda: random.Random(0))

    def run(self, models: Sequence[Model]) -> None:
        plan = self.plan
        cases = {model: self._cases(model) for model in models}
        self.cases = [case for pair in cases.values() for case in pair]
        title = f"time {len(self.ours) + len(self.rivals)} builds on {len(models)} models"
        start = time.monotonic()
        with self.cache.progress.task(title) as advance:
            while self.rounds < plan.rounds:
                for done, model in enumerate(models, self.rounds * len(models) + 1):
                    self._round(model, cases[model])
                    advance(done, plan.rounds * len(models))
                self.rounds += 1
                next_end = (time.monotonic() - start) / self.rounds * (self.rounds + 1)
                if self.rounds >= LEAST_ROUNDS and next_end > plan.seconds:
                    break

    def _cases(self, model: Model) -> list[Case]:
        return [
            Case(
                model=model.name,
                type=model.type,
                phase=phase,
                bytes_a_token=model.bytes_a_token,
                products_a_token=model.products_a_token(self.plan.prompt),
            )
            for phase in PHASES
        ]

    def _round(self, model: Model, cases: Sequence[Case]) -> None:
        """It has new processes, since where their memory lies is a part of the noise."""
        limits = measure_limits(model, self.probe, self.plan.threads, self.cache)
        ready: dict[str, Ask] = {}
        with ExitStack() as stack:
            for case in cases:
                if case.phase in limits:
                    case.limits.append(limits[case.phase])
                for one in [*self.ours, *self.rivals]:
                    if one.name not in ready and one.name not in case.not_run:
                        try:
                            ready[one.name] = self._open(one, model, stack)
                        except ShipError as error:
                            self._excuse(one.name, case, error)
                self._take_turns(case, ready)
            self._note_memory(model, ready)

    def _open(self, one: Contestant, model: Model, stack: ExitStack) -> Ask:
        log = self.cache.log(f"bench-{one.name}-{model.name}-{model.type}")
        ask = stack.enter_context(one.started(log))
        features = ask("open", model=model.path, threads=self.plan.threads)
        self.entrants[one.name] = Entrant(about=one.about, features=features)
        return ask

    def _take_turns(self, case: Case, ready: dict[str, Ask]) -> None:
        """A build that fails leaves `ready`."""
        tokens = self.plan.prompt if case.phase == "prompt" else self.plan.generated
        speeds: dict[str, list[float]] = {name: [] for name in ready if name not in case.not_run}
        for _ in range(self.plan.turns):
            for name in self._order.sample(list(speeds), len(speeds)):
                if sum(tokens / speed for speed in speeds[name]) > _SECONDS_A_CASE:
                    continue
                try:
                    speeds[name].append(ready[name](case.phase, tokens=tokens))
                except ShipError as error:
                    self._excuse(name, case, error)
                    del ready[name], speeds[name]
        for name, found in speeds.items():
            case.tokens_a_second.setdefault(name, []).append(statistics.median(found))

    def _excuse(self, name: str, case: Case, error: ShipError) -> None:
        if any(name == one.name for one in self.ours):
            raise error
        case.not_run[name] = str(error)
        # Its earlier rounds would no longer line up with the others'.
        case.tokens_a_second.pop(name, None)

    def _note_memory(self, model: Model, ready: Mapping[str, Ask]) -> None:
        peaks = self.peak_memory.setdefault(model.label, {})
        for name, ask in ready.items():
            if peak := ask("peak_memory"):
                peaks[name] = max(peak, peaks.get(name, 0))
