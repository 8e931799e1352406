"""Puts one variant through the gate on each machine that can run it."""

import functools
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from llamaship.artifacts.component import Component, module_file
from llamaship.artifacts.descriptors import (
    SELFTEST,
    candidate,
    describe_core,
    describe_module,
    roles,
    target,
)
from llamaship.artifacts.evidence import (
    GPU_MACHINES,
    LAVAPIPE,
    NATIVE,
    WINE,
    EvidenceStore,
    Record,
    Subject,
    Verdict,
)
from llamaship.artifacts.stage import staged, write_files
from llamaship.builder.builder import Builder
from llamaship.cache import digest
from llamaship.config.variants import Variant
from llamaship.errors import ShipError
from llamaship.loader._choice import platform_mismatch, rejection
from llamaship.loader._host import describe_cpu, describe_system
from llamaship.loader._types import Host
from llamaship.smoke.audio_case import AudioReference, audio_step
from llamaship.smoke.canaries.models import TestModels, make_models
from llamaship.smoke.cpu_run import CpuRun
from llamaship.smoke.gpu_run import GpuRun, lavapipe_setup
from llamaship.smoke.machines import Surroundings
from llamaship.smoke.own_checks import run_checks
from llamaship.smoke.packaged import bundled_models
from llamaship.smoke.real_model import real_model
from llamaship.smoke.request import Request, nothing_ran
from llamaship.smoke.rules import Rules, rules_of
from llamaship.toolchain import install_toolchain
from llamaship.toolchain.qemu import find_qemu


class Gate:
    def __init__(self, builder: Builder, core: Component | None = None) -> None:
        self._builder = builder
        self._project = builder.project
        self._cache = builder.cache
        self._compiled = core or builder.core
        self._roles = roles(self._project, builder.platform)
        self._store = EvidenceStore(self._cache.evidence)

    @functools.cached_property
    def models(self) -> TestModels:
        builder = self._builder
        if builder.base:
            return bundled_models(builder.base, self._cache)
        if builder.platform != self._project.local_platform():
            # This core does not run here, and any core's quantiser will do.
            return Gate(Builder(self._project.for_platform(), self._cache)).models
        tree = self._project.source.tree
        return make_models(self._compiled, self._roles["runner"], tree, builder.source, self._cache)

    @functools.cached_property
    def core(self) -> Component:
        """As it ships, with the self-test's data."""
        if SELFTEST in self._compiled.files:
            return self._compiled
        return self._compiled.with_file(SELFTEST, self.models.selftest)

    @functools.cached_property
    def host(self) -> Host:
        return describe_cpu(str(self._compiled.files[self._roles["probe"]].path))

    @functools.cached_property
    def rules(self) -> Rules:
        return rules_of(self._project)

    @functools.cached_property
    def real_model(self) -> Path:
        return real_model(self._project.model, self._cache)

    @functools.cached_property
    def _qemu(self) -> Path | None:
        platform = self._builder.platform
        pin = self._project.toolchains.get(platform.qemu or "")
        return find_qemu(platform.arch, pin, self._cache)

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
            records += map(self._store.add, outcome) if request.only is None else outcome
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
        verdict = Verdict(variant.name, records, not_run, self._store.folder(subject))
        if not self._project.matrix.gate.checks or verdict.status == "failed":
            return verdict
        why_not = why_not_here if variant.gpu else self._why_not_here(variant)
        own = self._own_checks(subject, module, verdict, why_not)
        return Verdict(variant.name, [*records, own], not_run)

    def make_audio_reference(self) -> AudioReference:
        baseline = self._builder.baseline
        values = np.frombuffer(self.encode_audio(baseline), "<f4")
        return AudioReference(
            made_with=f"the {baseline.name} variant of llama.cpp {self._project.source.commit}",
            embeddings=[round(float(value), 5) for value in values],
        )

    def encode_audio(self, variant: Variant) -> bytes:
        """The conformer's output from one of our own modules."""
        with self._cpu_run(variant, self._builder.module(variant)) as run:
            if isinstance(testbed := run.testbed(NATIVE), str):
                raise ShipError(f"{variant.name}: {testbed}")
            outcome = testbed.run([audio_step(self.models)], 100)
        if outcome.problem:
            raise ShipError(f"encoding audio with {variant.name}: {outcome.problem}")
        return outcome.replies[0]

    def _standing(self, subject: Subject, variant: Variant) -> list[Record]:
        """Without machines that the loader now avoids, or that the matrix no longer names."""
        named = {(kind, cpu) for kind, cpus in variant.emulate.items() for cpu in cpus}
        return [
            record
            for record in self._store.standing(subject)
            if record.machine in (*GPU_MACHINES, WINE) or (record.machine, record.cpu) in named
            if not rejection(record.host, candidate(variant))
        ]

    def _machines(self, variant: Variant, request: Request) -> list[str]:
        """Those that suit the variant; or else all, each of which will say why it does not."""
        if variant.gpu:
            suitable: Collection[str] = GPU_MACHINES if variant.gpu.entry.lavapipe else (NATIVE,)
        elif variant.os == "linux":
            suitable = (NATIVE, *variant.emulate)
        else:
            wine = variant.os == "windows" and describe_system()["os"] == "linux"
            suitable = (NATIVE, WINE) if wine else (NATIVE,)
        found = [kind for kind in request.machines if kind in suitable]
        return found or list(request.machines if request.strict else ())

    @functools.cached_property
    def _baseline_audio(self) -> dict[str, bytes]:
        baseline = self._builder.baseline
        if self._why_not_here(baseline):
            return {}
        return {baseline.name: self.encode_audio(baseline)}

    def _why_not_here(self, variant: Variant) -> str | None:
        """Why this Python could not load it."""
        mismatch = platform_mismatch(describe_system(), target(self._builder.platform))
        return mismatch or rejection(self.host, candidate(variant))

    @contextmanager
    def _cpu_run(self, variant: Variant, module: Component) -> Iterator[CpuRun]:
        baseline = variant.name == self._builder.baseline.name
        with self._installed(module, "unverified", "is on test") as tree:
            yield CpuRun(
                tree,
                self.subject(variant, module),
                self.rules,
                self.models,
                lambda: self.real_model,
                self._cache.progress,
                {str(kind): cpus for kind, cpus in variant.emulate.items()},
                Surroundings(
                    [tree, self.models.folder],
                    self._builder.sysroot,
                    self._cache.root / "wine",
                    lambda: self._qemu,
                ),
                lambda: {} if baseline else self._baseline_audio,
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
        with self._cpu_run(variant, module) as run:
            return run.on(kind, request, passed)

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
        toolkit = self._builder.cuda_toolkit(variant)
        folders = [toolkit / "lib64", toolkit / "lib"] if toolkit else []
        with self._installed(module, "unverified", "is on test") as tree:
            progress = self._cache.progress
            run = GpuRun(
                tree,
                subject,
                self.rules,
                self.models,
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
        project = self._project
        platform = self._builder.platform
        modules = [module]
        if project.variants[module.name].gpu:
            modules.append(self._builder.module(self._builder.baseline))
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
        project = self._project
        start = time.monotonic()
        variant = project.variants[module.name]
        with self._installed(module, verdict.status, verdict.reason) as tree:
            results = run_checks(project, variant, tree, self.real_model, why_not, self._cache)
        rules = digest([check.model_dump() for check in project.matrix.gate.checks])
        record = Record(
            subject=subject.model_copy(update={"check": "own", "rules": rules}),
            machine=NATIVE,
            cpu="" if why_not else self.host["cpu_model"],
            seconds=time.monotonic() - start,
            results=tuple(results),
        )
        return self._store.add(record)
