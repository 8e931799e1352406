"""Runs cases in child processes, and turns crashes, hangs and impostors into failures."""

import contextlib
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from llamaship.artifacts.evidence import BACKEND_OPS, LAVAPIPE, NATIVE, WINE, Result, Skip
from llamaship.errors import ShipError
from llamaship.loader._load.steps import Outcome, Stop, step
from llamaship.process import compile_jobs
from llamaship.progress import Advance
from llamaship.smoke.canaries.catalogue import GPU_TYPES, REFERENCE_VERSION
from llamaship.smoke.cases.case import Case, short_digest
from llamaship.smoke.runner import json_step, run
from llamaship.smoke.testbeds.machines import Machine
from llamaship.smoke.testbeds.watching import watched
from llamaship.smoke.thresholds import GPU_SELFTEST, SELFTEST

# The flag behind each feature that ggml reports a module as compiled for.
_FEATURES = {
    **{name: name.lower() for name in ("SSSE3", "AVX", "AVX2", "F16C", "FMA", "BMI2", "AVX_VNNI")},
    **{name: name.lower() for name in ("AVX512_VNNI", "AVX512_BF16", "AMX_INT8")},
    "AVX512": "avx512f",
    "AVX512_VBMI": "avx512vbmi",
    "DOTPROD": "asimddp",
    "FP16_VA": "asimdhp",
    "MATMUL_INT8": "i8mm",
    "SVE": "sve",
}
SELFTEST_CASE = "selftest"
# Only loads the module; every case ends by asking which module is at work.
IDENTITY = Case("module", "module", [], lambda case, replies: [], computes=False)


def _judge_assertion(case: Case, replies: Sequence[bytes]) -> Iterator[Result]:
    reported = b"on purpose" in replies[0]
    yield case.result(problem=None if reported else "a failed assertion's message is lost")


# The shim turns ggml's failed assertions into errors, by throwing from its abort callback.
ASSERTION = Case("hooks", "assertion", [step("assertion")], _judge_assertion, computes=False)
_MOST_CRASHES = 10
_SHORT_SET = 100
# For one process, where each starts slowly. They take about 9 MB each.
_FILES_AT_ONCE = 25
_SHARING_IN_BOCHS = 6
_A_DAY = 86_400
_CPU_SELFTEST_SECONDS = 30
# A driver may first have to compile every kernel.
GPU_START_SECONDS = 600


@dataclass(frozen=True)
class GpuSide:
    module: Path
    backend: str
    card: str
    driver: str
    # Load the module, for that card alone.
    steps: Sequence[bytes]


@dataclass(frozen=True)
class Testbed:
    """A staged runtime on a machine. With `gpu`, that is on test and the CPU module helps it."""

    runner: Path
    module: Path
    needs: Sequence[str]
    machine: Machine
    patience: float = 1
    gpu: GpuSide | None = None

    def run(self, steps: Sequence[bytes], time_limit: float) -> tuple[Outcome, bool]:
        """Returns the outcome of the steps, and whether the module had loaded before them."""
        limit = time_limit * self.machine.slowness * self.patience
        # A case's threads are to run even where they outnumber the CPUs.
        unlimited = step("variable", f"{self.prefix}_THREAD_LIMIT=512")
        loading = [
            unlimited,
            step("module", str(self.module)),
            *(self.gpu.steps if self.gpu else ()),
        ]
        replies, problem = run(str(self.runner), [*loading, *steps], limit, self.machine.launch)
        if problem and problem.stop is Stop.COULD_NOT_START:
            raise ShipError(f"the gate's runner {problem}")
        return Outcome(replies[len(loading) :], problem), len(replies) >= len(loading)

    def selftest(self, data: Path) -> Result:
        """The data that ships must pass a good module, or the loader would refuse good ones."""
        request = json_step(
            "selftest",
            data_file=str(data),
            cpu_module=str(self.module),
            gpu_steps=list(map(os.fsdecode, self.gpu.steps if self.gpu else ())),
            # The runner's own limit goes by the clock, so it is put out of reach.
            seconds=_A_DAY,
        )
        limit = (GPU_START_SECONDS if self.gpu else _CPU_SELFTEST_SECONDS) * self.patience
        replies, failure = run(str(self.runner), [request], limit, watched)
        stopped: dict[str, Any] = {"problem": str(failure), "wrong": False}
        verdict = json.loads(replies[0]) if replies else stopped
        return Result(
            group="self-test",
            case=SELFTEST_CASE,
            problem=verdict["problem"],
            stopped=bool(verdict["problem"]) and not verdict["wrong"],
            basis=short_digest(SELFTEST, GPU_SELFTEST, REFERENCE_VERSION),
        )

    @property
    def prefix(self) -> str:
        """Of the release's variables."""
        return self.runner.name.rpartition("-")[0].upper()

    def impostor(self, backends: bytes, plain: Path | None = None) -> str | None:
        """Whether the work could have been done by anything but the variant under test."""
        lines = [line.partition(" ") for line in os.fsdecode(backends).splitlines()]
        named = [
            (kind, os.path.realpath(self.machine.path_here(value)))
            for kind, _, value in lines
            if kind in ("device", "module")
        ]
        ours = [self.module, *([self.gpu.module] if self.gpu else [])]
        # The module to compare with may be open, but must be no device.
        files = {
            file
            for kind, file in named
            if (kind, file) != ("module", plain and os.path.realpath(plain))
        }
        if others := sorted(files - set(map(os.path.realpath, ours))):
            return f"another module is at work: {', '.join(others)}"
        cards = [value for kind, _, value in lines if kind == "gpu"]
        if self.gpu and cards != [self.gpu.card]:
            return f"the GPU at work is {', '.join(cards) or 'none'}, not {self.gpu.card}"
        built = {_FEATURES.get(value, "") for kind, _, value in lines if kind == "feature"} - {""}
        wanted = set(self.needs) & set(_FEATURES.values())
        if built != wanted:
            theirs, right = (
                ", ".join(sorted(flags)) or "the baseline" for flags in (built, wanted)
            )
            return f"this is another variant's module: it is built for {theirs}, not for {right}"
        return None


def on_device(case: Case, backends: bytes, results: Iterable[Result]) -> Iterator[Result]:
    """Right output shows nothing about a GPU unless the GPU computed it."""
    work = next(line for line in backends.splitlines() if line.startswith(b"work "))
    on_gpu, on_cpu, attentions = map(int, work.split()[1:])
    products = f"{on_cpu} of {on_cpu + on_gpu} matrix products ran on the CPU"
    if on_gpu and on_cpu <= case.cpu_products:
        yield from (results := list(results))
        skipped = f"{Skip.UNSUPPORTED}flash attention for this case" if attentions else None
        if not all(result.skipped for result in results):
            yield case.result(group="device", skipped=skipped)
        return
    yield from (result for result in results if result.problem)
    if case.weight_type in GPU_TYPES:
        yield case.result(group="device", problem=products)
    else:
        yield case.result(skipped=f"{Skip.UNSUPPORTED}kernel for this type: {products}")


@contextlib.contextmanager
def written(cases: Sequence[Case]) -> Iterator[None]:
    with contextlib.ExitStack() as removal:
        for path, write in {path: w for case in cases for path, w in case.files.items()}.items():
            removal.callback(path.unlink, missing_ok=True)
            write(path)
        yield


def execute(testbed: Testbed, cases: Sequence[Case], advance: Advance) -> list[Result]:
    """The results are in the order of the cases, however many processes ran at once."""
    execution = _Execution(testbed)
    batches = _batches(testbed, cases)
    # A card, Wine's server and Bochs's disk are each for one process at a time.
    kind = testbed.machine.kind
    alone = (testbed.gpu and kind != LAVAPIPE) or kind in (WINE, "bochs")
    results = []
    with ThreadPoolExecutor(1 if alone else compile_jobs()) as pool:
        try:
            for done, found in enumerate(pool.map(execution.run, batches), 1):
                results += found
                advance(done, len(batches))
        finally:
            execution.stopped = True
    identities = [result for result in results if result.group == IDENTITY.group]
    worst = sorted(identities, key=lambda result: not result.problem)[:1]
    return [result for result in results if result.group != IDENTITY.group] + worst


def _batches(testbed: Testbed, cases: Sequence[Case]) -> list[list[Case]]:
    """Each model gets a process, for a short time limit, except where one starts slowly."""
    kind = testbed.machine.kind
    many = kind == NATIVE or testbed.gpu or (kind == "qemu" and len(cases) > _SHORT_SET)
    with_files = {case.name: place for place, case in enumerate(c for c in cases if c.files)}

    def process_of(case: Case) -> str:
        if many or case.group == BACKEND_OPS:
            return case.name.partition("/")[0]
        return f"{case.group} {with_files[case.name] // _FILES_AT_ONCE}" if case.files else ""

    return [list(batch) for _, batch in itertools.groupby(cases, process_of)]


class _Execution:
    """After a time-out, a module that does not load or many crashes, nothing more is started."""

    def __init__(self, testbed: Testbed) -> None:
        self._testbed = testbed
        self._crashes = itertools.count(1)
        self.stopped = False

    def run(self, batch: Sequence[Case]) -> list[Result]:
        pending = list(batch)
        results: list[Result] = []
        while pending and not self.stopped:
            results += self._in_one_process(pending)
        return results + [case.result(skipped=Skip.AFTER_FAILURE.value) for case in pending]

    def _in_one_process(self, pending: list[Case]) -> Iterator[Result]:
        """Takes from the list each case that it reaches."""
        steps = [part for case in pending for part in (*case.steps, step("backends"))]
        limits = [case.time_limit for case in pending]
        # Bochs gives all its replies at the end.
        limit = sum(limits[:_SHARING_IN_BOCHS]) if self._testbed.machine.kind == "bochs" else 0
        limit = max(limit, *limits)
        with written(pending):
            (replies, failure), loaded = self._testbed.run(steps, limit)
        if failure:
            too_many = next(self._crashes) >= _MOST_CRASHES
            self.stopped = self.stopped or failure.circumstantial or not loaded or too_many
        while pending:
            case = pending.pop(0)
            mine = replies[: len(case.steps) + 1]
            replies = replies[len(case.steps) + 1 :]
            if len(mine) <= len(case.steps):
                size = (case.batches or {}).get(len(mine))
                how = str(failure) if loaded else f"loading the module {failure}"
                yield case.result(problem=how, batch=size, stopped=True)
                return
            yield from self._judge(case, mine[:-1], mine[-1])
        if failure:
            yield case.result(problem=f"on closing, the process {failure}", stopped=True)

    def _judge(self, case: Case, replies: Sequence[bytes], backends: bytes) -> Iterator[Result]:
        testbed = self._testbed
        results = case.judge(case, replies)
        yield from on_device(case, backends, results) if testbed.gpu and case.computes else results
        yield case.result(
            group=IDENTITY.group,
            weight_type=None,
            problem=testbed.impostor(backends, case.plain),
            basis=short_digest(testbed.needs),
        )
