"""The gate for one variant of a runtime tree. It needs no project or compiler."""

import dataclasses
import json
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from llamaship.artifacts.descriptors import SELFTEST
from llamaship.artifacts.evidence import LAVAPIPE, NATIVE, TRANSLATED, WINE, Record, Skip, Subject
from llamaship.evaluator.cpu import rejection
from llamaship.loader import LoadError
from llamaship.progress import Progress
from llamaship.smoke.architectures.cases import architecture_cases, case_name, left_out
from llamaship.smoke.architectures.models import Architectures
from llamaship.smoke.architectures.operations import operation_cases
from llamaship.smoke.canaries.arithmetic import EXACT
from llamaship.smoke.canaries.models import TestModels
from llamaship.smoke.cases import backend_ops
from llamaship.smoke.cases.audio import CONFORMER
from llamaship.smoke.cases.backend_ops import OperationTests
from llamaship.smoke.cases.case import Case
from llamaship.smoke.cases.kernels import coverage, kernel_case_names
from llamaship.smoke.cases.real import real_cases
from llamaship.smoke.cases.tokenisers import tokeniser_cases
from llamaship.smoke.cases.vision import VISION
from llamaship.smoke.commit.blame import Blame
from llamaship.smoke.commit.cases import canary_cases
from llamaship.smoke.commit.plain import Answer
from llamaship.smoke.commit.traits import excused_tests
from llamaship.smoke.request import NotRun, Request
from llamaship.smoke.rules import Rules
from llamaship.smoke.testbeds.cpu import cpu_testbed
from llamaship.smoke.testbeds.execution import IDENTITY, SELFTEST_CASE, Testbed, execute
from llamaship.smoke.testbeds.gpu import gpu_testbeds
from llamaship.smoke.testbeds.machines import Surroundings
from llamaship.smoke.thresholds import CPU, Thresholds, for_gpu


def required_cases(
    models: TestModels, architectures: Architectures, operations: Sequence[str], rules: Rules
) -> list[str]:
    """Without them a variant is not `passed`. The real model's may be missing, and that is said."""
    names = [*kernel_case_names(models), *map(case_name, architectures.runnable)]
    names += map(backend_ops.case_name, operations)
    if "conformer" not in rules.lacks:
        names.append(CONFORMER)
    return [*names, VISION, "coverage", SELFTEST_CASE]


@dataclass(frozen=True)
class Run:
    tree: Path
    subject: Subject
    on_gpu: bool
    rules: Rules
    # The variant's own, beside those of the commit.
    known_limits: Mapping[str, str]
    models: TestModels
    architectures: Architectures
    # Upstream's tests of each operation and its tokenisers' samples, if the pin has them.
    operation_tests: Path | None
    tokenisers: Path | None
    # Without it, its cases are recorded as not run.
    real_model: Callable[[], Path] | None
    progress: Progress
    around: Surroundings
    # The baseline variant's reply to the audio case, under its name.
    baseline_audio: Callable[[], dict[str, bytes]] = dict
    # The answer of the commit's plain build to a case, if it can be had here.
    plain_answer: Callable[[Case], Answer | None] = lambda case: None
    # Cases of our hooks into the core, for the machine that builds it.
    hooks: Sequence[Case] = ()

    def on_each(
        self, kinds: Sequence[str], request: Request, passed: Collection[tuple[str, str]] = ()
    ) -> tuple[list[Record], dict[str, NotRun]]:
        """The new records, up to the first kind of machine that fails, and what could not run.
        `passed` holds the kind and the CPU of each machine that need not run again."""
        records: list[Record] = []
        not_run = {}
        for kind in kinds:
            outcomes: list[Record | NotRun | None] = []
            for testbed in self.testbeds(kind, request.patience):
                if isinstance(testbed, NotRun):
                    outcomes.append(testbed)
                elif (testbed.machine.kind, testbed.machine.cpu) in passed:
                    outcomes.append(None)
                else:
                    outcomes.append(self._examine(testbed, request))
            records += [outcome for outcome in outcomes if isinstance(outcome, Record)]
            causes = [outcome for outcome in outcomes if isinstance(outcome, NotRun)]
            if len(causes) == len(outcomes):
                reason = "; ".join(dict.fromkeys(cause.reason for cause in causes))
                not_run[kind] = NotRun(reason, any(cause.bad_request for cause in causes))
            if any(record.failures for record in records):
                break
        return records, not_run

    def testbeds(self, kind: str, patience: float = 1) -> Sequence[Testbed | NotRun]:
        variant = self.subject.variant
        if self.on_gpu:
            try:
                return list(gpu_testbeds(self.tree, variant, kind, self.around, patience))
            except LoadError as error:
                return [NotRun(f"on this machine it {error}")]
        cpus = [""] if kind in (NATIVE, WINE) else self.around.cpus.get(kind, ())
        found = [cpu_testbed(self.tree, variant, kind, cpu, self.around) for cpu in cpus]
        return found or [NotRun(f"the matrix names no {kind} CPU for it")]

    def _plain_module(self, testbed: Testbed) -> Path | None:
        """For a GPU, the CPU module beside it. Otherwise the plainest, unless that is on test."""
        if testbed.gpu:
            return testbed.module
        modules = [
            json.loads(file.read_bytes()) for file in self.tree.glob("components/cpu-*.json")
        ]
        usable = [module for module in modules if not rejection(testbed.machine.host, module)]
        plainest = self.tree / str(min(usable, key=lambda module: module["rank"])["module"])
        return None if plainest == testbed.module else plainest

    def _canary_cases(self, thresholds: Thresholds, *, short: bool) -> list[Case]:
        """A trait may be one kernel's alone, so exact output is right too."""
        audio = self.baseline_audio()
        exact, modelled = (
            canary_cases(self.models, self.rules, arithmetic, thresholds, audio, short=short)
            for arithmetic in (EXACT, self.rules.arithmetic)
        )
        if self.rules.arithmetic == EXACT:
            return list(exact)
        return [case.or_else(other) for case, other in zip(exact, modelled, strict=True)]

    def cases(self, testbed: Testbed, request: Request) -> tuple[list[Case], list[Case]]:
        """Those to run, and those that lack the real model."""
        kind = testbed.machine.kind
        # An emulator gets the whole gate only where it is fast enough and stands in for hardware.
        whole = request.whole or self.on_gpu or kind in (NATIVE, TRANSLATED)
        whole = whole or (kind == WINE and not testbed.machine.is_foreign)
        whole = whole or (kind == "sde" and isinstance(self.testbeds(NATIVE)[0], NotRun))
        thresholds = for_gpu(testbed.gpu.backend) if testbed.gpu else CPU
        cases = self._canary_cases(thresholds, short=not whole)
        # Bochs would have to boot once for each model.
        if kind != "bochs":
            limits = thresholds.limits["architectures"]
            cases += architecture_cases(self.architectures, limits, self.tree, short=not whole)
        if not whole:
            return cases, []
        cases += self.hooks
        if plain := self._plain_module(testbed):
            cases += operation_cases(self.architectures, thresholds.operation, plain, self.tree)
        elif self.tokenisers:
            # They are about the core, which every variant shares.
            cases += tokeniser_cases(self.tokenisers, self.tree)
        # A software device compiles their shaders for longer than a job on GitHub can spare.
        if (library := self.operation_tests) and (kind != LAVAPIPE or request.whole):
            waivers = self.rules.waived_operations
            plain = plain or testbed.module
            excused = excused_tests(self.rules.arithmetic)
            tests = OperationTests(library, self.tree, plain, waivers, self.on_gpu, excused)
            cases += tests.cases(every_test=(request.only or "").startswith(backend_ops.ALL))
        model = self.real_model() if self.real_model else Path()
        real = real_cases(model, self.rules.model, self.rules.model_reference, thresholds)
        return (cases + real, []) if self.real_model else (cases, real)

    def _examine(self, testbed: Testbed, request: Request) -> Record | NotRun:
        machine = testbed.machine
        cases, lacking = self.cases(testbed, request)
        limits = {**self.rules.known_limits, **self.known_limits}
        blame = Blame(self.plain_answer, self.rules.accepted, self.rules.tree)
        wanted = {case.name: case for case in cases if request.wants(case.name)}
        cases = [blame.assigned(case.within(limits)) for case in wanted.values()]
        selftest = (self.on_gpu or machine.kind == NATIVE) and request.wants(SELFTEST_CASE)
        if not (cases or selftest or request.wants("coverage") or request.wants(IDENTITY.name)):
            reason = f"no case of the {machine.kind} run is named {request.only!r}"
            return NotRun(reason, bad_request=True)
        record = Record(
            subject=self.subject,
            machine=machine.kind,
            cpu=machine.cpu,
            cpu_flags=tuple(machine.host["cpu_flags"]),
            sve_bits=machine.host.get("sve_bits"),
            driver=testbed.gpu.driver if testbed.gpu else "",
            seconds=0,
            results=(),
        )
        where = f" on {record.where}" if self.on_gpu or machine.kind != NATIVE else ""
        testbed = dataclasses.replace(testbed, patience=request.patience)
        start = time.monotonic()
        with self.progress.task(f"smoke {self.subject.variant}{where}") as advance:
            results = execute(testbed, cases or [IDENTITY], advance)
            results = [
                blame.of_stop(wanted[r.case], r) if r.stopped and r.case in wanted else r
                for r in results
            ]
            if request.wants("coverage"):
                results += coverage(self.models, self.rules.waived_types)
            if selftest and not any(result.problem for result in results):
                results.append(testbed.selftest(self.tree / SELFTEST))
        results += [c.result(skipped=Skip.NO_MODEL.value) for c in lacking if request.wants(c.name)]
        if request.only is None and (self.on_gpu or machine.kind == NATIVE):
            results += left_out(self.architectures)
        seconds = time.monotonic() - start
        return record.model_copy(update={"seconds": seconds, "results": tuple(results)})
