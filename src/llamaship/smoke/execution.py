"""Runs cases in child processes, and turns crashes, hangs and impostors into failures."""

import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from llamaship.errors import ShipError
from llamaship.evidence import NATIVE, Result
from llamaship.loader._runner import Outcome, run, step
from llamaship.loader._selftest import TIME_LIMIT, WRONG, run_selftest
from llamaship.progress import Advance
from llamaship.smoke.case import Case
from llamaship.smoke.machines import Machine

# The flag behind each feature that ggml reports a module as compiled for.
_FEATURES = {
    **{name: name.lower() for name in ("SSSE3", "AVX", "AVX2", "F16C", "FMA", "BMI2", "AVX_VNNI")},
    **{name: name.lower() for name in ("AVX512_VNNI", "AVX512_BF16", "AMX_INT8")},
    "AVX512": "avx512f",
    "AVX512_VBMI": "avx512vbmi",
}
# Only loads the module; every case ends by asking which module is at work.
IDENTITY = Case("module", "module", [], lambda case, replies: [])
_MOST_CRASHES = 10
# An emulator's one process gets a single limit, in native seconds.
_LONGEST_LIMIT = 120


@dataclass(frozen=True)
class Bench:
    """A staged runtime on a machine."""

    runner: Path
    module: Path
    needs: Sequence[str]
    machine: Machine
    patience: float = 1

    def run(self, steps: Sequence[bytes], time_limit: float) -> Outcome:
        limit = min(time_limit, _LONGEST_LIMIT) * self.machine.slowness * self.patience
        script = [step("module", str(self.module)), *steps]
        outcome = run(str(self.runner), script, limit, self.machine.launch)
        if (outcome.problem or "").startswith("could not start"):
            raise ShipError(f"the gate's runner {outcome.problem}")
        if not outcome.replies:
            return outcome._replace(problem=f"loading the module {outcome.problem}")
        return outcome._replace(replies=outcome.replies[1:])

    def selftest(self, data: Path) -> Result:
        """The data that ships must pass a good module, or the loader would refuse good ones."""
        limit = TIME_LIMIT * self.patience
        problem, _ = run_selftest(str(self.runner), str(self.module), str(data), limit)
        stopped = bool(problem) and not str(problem).startswith(WRONG)
        return Result(group="self-test", case="selftest", problem=problem, stopped=stopped)

    def impostor(self, backends: bytes) -> str | None:
        """Whether the work could have been done by anything but the variant under test."""
        lines = [line.partition(" ") for line in os.fsdecode(backends).splitlines()]
        files = {value for kind, _, value in lines if kind in ("device", "module")}
        if others := sorted(files - {str(self.module)}):
            return f"another module is at work: {', '.join(others)}"
        built = {_FEATURES.get(value, "") for kind, _, value in lines if kind == "feature"} - {""}
        wanted = set(self.needs) & set(_FEATURES.values())
        if built != wanted:
            theirs, ours = (", ".join(sorted(flags)) or "the baseline" for flags in (built, wanted))
            return f"this is another variant's module: it is built for {theirs}, not for {ours}"
        return None


def execute(bench: Bench, cases: Sequence[Case], advance: Advance) -> Iterator[Result]:
    def process_of(case: Case) -> str:
        # Natively each model gets a process, for a short time limit; an emulator starts slowly.
        return case.name.partition("/")[0] if bench.machine.kind == NATIVE else ""

    pending, crashes, identity = list(cases), 0, None
    while pending:
        first = process_of(pending[0])
        batch = list(itertools.takewhile(lambda c: process_of(c) == first, pending))  # noqa: B023
        steps = [part for case in batch for part in (*case.steps, step("backends"))]
        outcome = bench.run(steps, sum(case.time_limit for case in batch))
        replies = outcome.replies
        for case in batch:
            pending.pop(0)
            mine, replies = replies[: len(case.steps) + 1], replies[len(case.steps) + 1 :]
            if len(mine) <= len(case.steps):
                size = (case.batches or {}).get(len(mine))
                yield case.result(problem=outcome.problem, batch=size, stopped=True)
                break
            problem = bench.impostor(mine[-1])
            if identity is None or (problem and not identity.problem):
                identity = Result(group="module", case=case.name, problem=problem)
            yield from case.judge(case, mine[:-1])
        else:
            if outcome.problem:
                yield batch[-1].result(
                    problem=f"on closing, the process {outcome.problem}", stopped=True
                )
        crashes += bool(outcome.problem)
        unloadable = (outcome.problem or "").startswith("loading the module")
        if outcome.circumstantial or unloadable or crashes == _MOST_CRASHES:
            break
        advance(len(cases) - len(pending), len(cases))
    if identity:
        yield identity
    for case in pending:
        yield case.result(skipped="not run after the failure")
