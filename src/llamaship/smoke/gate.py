"""Puts one variant through the gate on each machine that can run it."""

import functools
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from llamaship.build.components import Component, module_file
from llamaship.cache import digest
from llamaship.config.variants import Variant
from llamaship.descriptors import SELFTEST, candidate, describe_core, describe_module, roles
from llamaship.errors import ShipError
from llamaship.evidence import (
    GPU_MACHINES,
    LAVAPIPE,
    NATIVE,
    Ledger,
    Record,
    Subject,
    Verdict,
)
from llamaship.loader._choice import rejection
from llamaship.loader._host import describe_cpu
from llamaship.loader._types import Host
from llamaship.smoke.audio_case import audio_case, audio_step
from llamaship.smoke.canaries.flock import Flock, hatch
from llamaship.smoke.case import Case
from llamaship.smoke.execution import Bench, examine, has_case
from llamaship.smoke.gpu_run import GpuRun, lavapipe_setup
from llamaship.smoke.kernel_cases import coverage, kernel_cases
from llamaship.smoke.machines import cpu_name, find_machine
from llamaship.smoke.own_checks import run_checks
from llamaship.smoke.real_case import real_cases
from llamaship.smoke.real_model import real_model
from llamaship.smoke.request import Request, nothing_ran
from llamaship.smoke.rules import Rules, rules_of
from llamaship.smoke.thresholds import CPU
from llamaship.stage import staged, write_files
from llamaship.toolchain import install_toolchain
from llamaship.workshop import Workshop


class Gate:
    def __init__(self, workshop: Workshop, core: Component | None = None) -> None:
        self._workshop, self._project, self._cache = workshop, workshop.project, workshop.cache
        self._compiled = core or workshop.core
        self._roles = roles(self._project)
        self._ledger = Ledger(self._cache.root / "evidence")

    @functools.cached_property
    def flock(self) -> Flock:
        tree, source = self._project.source.tree, self._workshop.source
        return hatch(self._compiled, self._roles["runner"], tree, source, self._cache)

    @functools.cached_property
    def core(self) -> Component:
        """As it ships, with the self-test's data."""
        return self._compiled.with_file(SELFTEST, self.flock.selftest)

    @functools.cached_property
    def host(self) -> Host:
        return describe_cpu(str(self._compiled.files[self._roles["probe"]].path))

    @functools.cached_property
    def rules(self) -> Rules:
        return rules_of(self._project)

    @functools.cached_property
    def real_model(self) -> Path:
        return real_model(self._project.model, self._cache)

    def subject(self, variant: Variant, module: Component) -> Subject:
        return Subject(
            check="smoke",
            variant=variant.name,
            core=self.core.digest,
            module=module.files[module_file(variant)].sha256,
            rules=digest(
                self.rules.digest,
                variant.needs,
                variant.known_limits,
                self.core.files[SELFTEST].sha256,
            ),
        )

    def judge(self, variant: Variant, module: Component, request: Request) -> Verdict:
        subject = self.subject(variant, module)
        passes = [r for r in self._standing(subject, variant) if request.reuse and not r.failures]
        records: list[Record] = []
        not_run = {}
        for kind in self._machines(variant, request):
            passed = {record.cpu for record in passes if record.machine == kind}
            run = self._run_on_gpus if variant.gpu else self._run_on_cpu
            if isinstance(outcome := run(subject, variant, module, kind, request, passed), str):
                not_run[kind] = outcome
                continue
            records += map(self._ledger.add, outcome) if request.only is None else outcome
            if any(record.failures for record in outcome):
                break
        if request.strict and not records:
            raise nothing_ran(list(not_run.values()))
        if request.only is not None:
            return Verdict(variant.name, records, not_run)
        why_not_here = not_run.get(NATIVE, None if NATIVE in request.machines else "not asked for")
        records = self._standing(subject, variant)
        for record in records:
            not_run.pop(record.machine, None)
        verdict = Verdict(variant.name, records, not_run, self._ledger.folder(subject))
        if not self._project.matrix.gate.checks or verdict.status == "failed":
            return verdict
        why_not = why_not_here if variant.gpu else rejection(self.host, candidate(variant))
        own = self._own_checks(subject, module, verdict, why_not)
        return Verdict(variant.name, [*records, own], not_run)

    def encode_audio(self, variant: Variant) -> bytes:
        """The conformer's output from one of our own modules."""
        with self._bench(variant, self._workshop.module(variant), NATIVE, 1) as bench:
            if isinstance(bench, str):
                raise ShipError(f"{variant.name}: {bench}")
            outcome = bench.run([audio_step(self.flock)], 100)
        if outcome.problem:
            raise ShipError(f"encoding audio with {variant.name}: {outcome.problem}")
        return outcome.replies[0]

    def _standing(self, subject: Subject, variant: Variant) -> list[Record]:
        """Without machines that the loader now avoids, or that the matrix no longer names."""
        return [
            record
            for record in self._ledger.standing(subject)
            if record.machine in GPU_MACHINES
            or record.cpu == cpu_name(record.machine, variant, self.host)
            if not rejection({"cpu_flags": list(record.cpu_flags)}, candidate(variant))
        ]

    def _machines(self, variant: Variant, request: Request) -> list[str]:
        """Those that suit the variant; or else all, each of which will say why it does not."""
        if variant.gpu:
            suitable: Collection[str] = GPU_MACHINES if variant.gpu.entry.lavapipe else (NATIVE,)
        else:
            suitable = (NATIVE, *variant.emulate)
        found = [kind for kind in request.machines if kind in suitable]
        return found or list(request.machines if request.strict else ())

    @functools.cached_property
    def _baseline_audio(self) -> dict[str, bytes]:
        baseline = self._workshop.baseline
        if rejection(self.host, candidate(baseline)):
            return {}
        return {baseline.name: self.encode_audio(baseline)}

    def _cases(self, variant: Variant, kind: str) -> list[Case]:
        # An emulator gets the whole gate only where it is fast enough and stands in for hardware.
        whole = kind == NATIVE or (kind == "sde" and bool(rejection(self.host, candidate(variant))))
        others = {} if variant is self._workshop.baseline else self._baseline_audio
        pin, reference = self.rules.model, self.rules.model_reference
        return [
            *kernel_cases(self.flock, CPU, short=not whole),
            audio_case(self.flock, self.rules.audio, others, CPU),
            *(real_cases(self.real_model, pin, reference, CPU) if whole else ()),
        ]

    @contextmanager
    def _bench(
        self, variant: Variant, module: Component, kind: str, patience: float
    ) -> Iterator[Bench | str]:
        with staged(self._cache.root / "stages", self.core, module) as tree:
            runner, file = tree / self._roles["runner"], tree / module_file(variant)
            machine = find_machine(kind, variant, self.host, runner, [tree, self.flock.folder])
            yield (
                machine
                if isinstance(machine, str)
                else Bench(runner, file, variant.needs, machine, patience)
            )

    def _run_on_cpu(
        self,
        subject: Subject,
        variant: Variant,
        module: Component,
        kind: str,
        request: Request,
        passed: Collection[str],
    ) -> list[Record] | str:
        """The new records, or why nothing can run."""
        if cpu_name(kind, variant, self.host) in passed:
            return []
        with self._bench(variant, module, kind, request.patience) as bench:
            if isinstance(bench, str):
                return bench
            cases = self._cases(variant, kind)
            if not has_case(cases, request, selftest=kind == NATIVE):
                return request.no_case(kind)
            machine, start = bench.machine, time.monotonic()
            where = "" if kind == NATIVE else f" on {kind} {machine.cpu}"
            gaps = coverage(self.flock, self.rules.waived_types)
            selftest = self.flock.selftest if kind == NATIVE else None
            with self._cache.progress.task(f"smoke {variant.name}{where}") as advance:
                results = examine(bench, cases, gaps, selftest, request, advance)
        record = Record(
            subject=subject,
            machine=kind,
            cpu=machine.cpu,
            cpu_flags=machine.flags,
            seconds=time.monotonic() - start,
            results=tuple(results),
        )
        return [record]

    def _run_on_gpus(
        self,
        subject: Subject,
        variant: Variant,
        module: Component,
        kind: str,
        request: Request,
        passed: Collection[str],
    ) -> list[Record] | str:
        assert variant.gpu is not None
        setup: list[bytes] = []
        if kind != NATIVE:
            if kind != LAVAPIPE or not variant.gpu.entry.lavapipe:
                return f"{kind} cannot run {variant.name}"
            if passed:
                return []
            mesa = self._project.toolchains[variant.gpu.entry.lavapipe]
            prefix = install_toolchain(mesa, self._cache).prefix
            setup = lavapipe_setup(prefix, self._cache.root / "shaders")
        toolkit = self._workshop.cuda_toolkit(variant)
        folders = [toolkit / "lib64", toolkit / "lib"] if toolkit else []
        with self._installed(module, "unverified", "is on test") as tree:
            progress = self._cache.progress
            run = GpuRun(
                tree,
                subject,
                self.rules,
                self.flock,
                self.real_model,
                variant.known_limits,
                progress,
                folders,
            )
            outcome = run.on(kind, request, setup, passed)
        if isinstance(outcome, str) and kind == NATIVE and request.reuse:
            # This goes into the wheel, which says nothing else of the build machine.
            return "the build machine has no GPU that it can use"
        return outcome

    @contextmanager
    def _installed(self, module: Component, status: str, reason: str) -> Iterator[Path]:
        """A tree that the loader can use. A GPU module gets the oldest CPU's beside it."""
        project, platform, modules = self._project, self._workshop.platform, [module]
        if project.variants[module.name].gpu:
            modules.append(self._workshop.module(self._workshop.baseline))
        with staged(self._cache.root / "stages", self.core, *modules) as tree:
            write_files(tree, describe_core(project, platform, self.core))
            for part in modules:
                state = (status, reason) if part is module else ("unverified", "has not been run")
                write_files(tree, describe_module(project, platform, self.core, part, *state))
            yield tree

    def _own_checks(
        self, subject: Subject, module: Component, verdict: Verdict, why_not: str | None
    ) -> Record:
        """Never reused: nothing says what a command depends on."""
        project, start = self._project, time.monotonic()
        variant = project.variants[module.name]
        with self._installed(module, verdict.status, verdict.reason) as tree:
            results = run_checks(project, variant, tree, self.real_model, why_not, self._cache)
        rules = digest([check.model_dump() for check in project.matrix.gate.checks])
        record = Record(
            subject=subject.model_copy(update={"check": "own", "rules": rules}),
            machine=NATIVE,
            cpu=self.host["cpu_model"],
            seconds=time.monotonic() - start,
            results=tuple(results),
        )
        return self._ledger.add(record)
