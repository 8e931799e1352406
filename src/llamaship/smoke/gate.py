"""Puts one variant through the gate on each machine that can run it."""

import dataclasses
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
    NATIVE,
    WINE,
    EvidenceStore,
    Record,
    Subject,
)
from llamaship.artifacts.stage import staged, write_files
from llamaship.artifacts.status import Expected, Verdict, judge
from llamaship.builder.builder import Builder
from llamaship.cache import digest
from llamaship.config.variants import Variant
from llamaship.errors import ShipError
from llamaship.evaluator.cpu import rejection
from llamaship.evaluator.records import Host
from llamaship.loader import LoadError
from llamaship.loader._find.system import describe_system, platform_mismatch
from llamaship.smoke.cases.audio import AudioReference, audio_step
from llamaship.smoke.cases.case import Case
from llamaship.smoke.commit.plain import Answer
from llamaship.smoke.materials import Materials
from llamaship.smoke.own.checks import run_checks
from llamaship.smoke.request import NotRun, Request, nothing_ran
from llamaship.smoke.run import Run
from llamaship.smoke.runner import launch
from llamaship.smoke.testbeds.cpu import cpu_testbed
from llamaship.smoke.testbeds.execution import ASSERTION, Testbed
from llamaship.smoke.testbeds.gpu import lavapipe_setup
from llamaship.smoke.testbeds.machines import Surroundings, detect
from llamaship.toolchain import install_toolchain
from llamaship.toolchain.qemu import find_qemu


class Gate:
    def __init__(
        self, builder: Builder, core: Component | None = None, references: "Gate | None" = None
    ) -> None:
        """With `references`, the test models and their expected output are that gate's."""
        self._references = references
        self._builder = builder
        self._project = builder.project
        self._cache = builder.cache
        self._compiled = core or builder.core
        self._roles = roles(self._project, builder.platform)
        self._store = EvidenceStore(self._cache.evidence)
        self._own = Materials(builder, self._compiled)
        self.materials: Materials = references.materials if references else self._own

    @functools.cached_property
    def core(self) -> Component:
        """As it ships, with the self-test's data."""
        if self._builder.base:
            return self._compiled
        return self._compiled.with_file(SELFTEST, self.materials.models.selftest)

    @functools.cached_property
    def host(self) -> Host:
        with staged(self._cache.root / "stages", self._compiled) as tree:
            host = detect(tree / self._roles["runner"], launch, "the build machine")
        if not host:
            raise ShipError("the core's runner crashes on the build machine")
        return host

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
                self.materials.rules.digest,
                variant.needs,
                variant.known_limits,
                list(self.materials.architectures.runnable),
                bool(self._own.operation_tests),
                [file.sha256 for name, file in self.core.files.items() if "/selftest." in name],
            ),
        )

    def expected(self, variant: Variant, module: Component) -> Expected:
        subject = self.subject(variant, module)
        commit = self._project.source.commit
        return Expected.by_matrix(self._project, commit, subject, self.materials.required_cases)

    def judge(self, variant: Variant, module: Component, request: Request) -> Verdict:
        """Runs what the request asks for, and judges that with all that is on record."""
        expected = self.expected(variant, module)
        passed = set()
        if request.reuse:
            known = judge(self._store.about(expected.subject), expected).records
            places = [(r, (r.machine, r.cpu)) for r in known if r.subject.check == "smoke"]
            passed = {place for _, place in places} - {p for r, p in places if r.failures}
        with self.staged_run(variant, module) as run:
            records, not_run = run.on_each(self._machines(variant, request), request, passed)
        if request.strict and not records:
            raise nothing_ran(not_run.values())
        reasons = {kind: cause.reason for kind, cause in not_run.items()}
        if variant.gpu and NATIVE in reasons and request.reuse:
            # This goes into the wheel, which says nothing else of the build machine.
            reasons[NATIVE] = "the build machine has no GPU that it can use"
        if request.only is not None:
            return judge(records, expected, reasons)
        for record in records:
            self._store.add(record)
        if self._project.matrix.gate.own_names:
            without = dataclasses.replace(expected, own_checks=())
            verdict = judge(self._store.about(expected.subject), without, reasons)
            why_not = reasons.get(NATIVE, None if NATIVE in request.machines else "not asked for")
            why_not = why_not if variant.gpu else self._why_not_here(variant)
            if verdict.status != "failed":
                self._store.add(self._own_checks(expected.subject, module, verdict, why_not))
        return judge(self._store.about(expected.subject), expected, reasons)

    @contextmanager
    def testbed(self, variant: Variant) -> Iterator[Testbed]:
        """The variant on this machine, or on the first of its cards."""
        with self.staged_run(variant, self._builder.module(variant)) as run:
            testbed = run.testbeds(NATIVE)[0]
            if isinstance(testbed, NotRun):
                raise nothing_ran([testbed])
            yield testbed

    def make_audio_reference(self) -> AudioReference:
        baseline = self._builder.baseline
        values = np.frombuffer(self.encode_audio(baseline), "<f4")
        return AudioReference(
            made_with=f"the {baseline.name} variant of llama.cpp {self._project.source.commit}",
            embeddings=[round(float(value), 5) for value in values],
        )

    def encode_audio(self, variant: Variant) -> bytes:
        """The conformer's output from one of our own modules."""
        with self._installed(self._builder.module(variant), "unverified", "is on test") as tree:
            testbed = cpu_testbed(tree, variant.name, NATIVE, "", Surroundings())
            if isinstance(testbed, NotRun):
                raise ShipError(f"{variant.name}: {testbed.reason}")
            (replies, problem), _ = testbed.run([audio_step(self.materials.models)], 100)
        if problem:
            raise ShipError(f"encoding audio with {variant.name}: {problem}")
        return replies[0]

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
        if self._why_not_here(baseline) or "conformer" in self.materials.rules.lacks:
            return {}
        return {baseline.name: self.encode_audio(baseline)}

    @property
    def _has_baseline(self) -> bool:
        """A bisection builds one module at each step."""
        return not self._references

    def _why_not_here(self, variant: Variant) -> str | None:
        """Why this Python could not load it."""
        mismatch = platform_mismatch(describe_system(), target(self._builder.platform))
        return mismatch or rejection(self.host, candidate(variant))

    @contextmanager
    def staged_run(self, variant: Variant, module: Component) -> Iterator[Run]:
        builder = self._builder
        compared = self._has_baseline and not variant.gpu and variant.name != builder.baseline.name
        toolkit = builder.toolkit(variant)
        with self._installed(module, "unverified", "is on test") as tree:
            around = Surroundings(
                cpus={str(kind): cpus for kind, cpus in variant.emulate.items()},
                folders=[tree, self.materials.models.folder],
                sysroot=builder.sysroot,
                wine_prefix=self._cache.root / "wine",
                qemu=lambda: self._qemu,
                software_gpu=lambda: self._software_gpu(variant),
                library_folders=[toolkit / "lib64", toolkit / "lib"] if toolkit else [],
            )
            yield Run(
                tree=tree,
                subject=self.subject(variant, module),
                on_gpu=bool(variant.gpu),
                rules=self.materials.rules,
                known_limits=variant.known_limits,
                models=self.materials.models,
                architectures=self.materials.architectures,
                # A bisection builds them at each step, since ggml's numbers for operations change.
                operation_tests=self._own.operation_tests,
                tokenisers=self.materials.tokenisers,
                real_model=lambda: self.materials.real_model,
                progress=self._cache.progress,
                around=around,
                baseline_audio=lambda: self._baseline_audio if compared else {},
                plain_answer=self._plain_answer,
                hooks=[ASSERTION],
            )

    def _plain_answer(self, case: Case) -> Answer | None:
        """A bisection asks only whether a commit is right."""
        return None if self._references else self.materials.plain_answer(case)

    def _software_gpu(self, variant: Variant) -> list[bytes]:
        if not (variant.gpu and variant.gpu.entry.lavapipe):
            raise LoadError("has no software device in the matrix")
        mesa = install_toolchain(self._project.toolchains[variant.gpu.entry.lavapipe], self._cache)
        return lavapipe_setup(mesa.prefix, self._cache.root / "shaders")

    @contextmanager
    def _installed(self, module: Component, status: str, reason: str) -> Iterator[Path]:
        """A tree that the loader can use, with the oldest CPU's module to help or to compare."""
        project = self._project
        platform = self._builder.platform
        modules = [module]
        baseline = self._builder.baseline
        if module.name != baseline.name and (
            project.variants[module.name].gpu or self._has_baseline
        ):
            modules.append(self._builder.module(baseline))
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
        gate = project.matrix.gate
        with self._installed(module, verdict.status, verdict.reason) as tree:
            results = run_checks(
                project, variant, tree, self.materials.real_model, why_not, self._cache
            )
        rules = digest([check.model_dump() for check in (*gate.checks, *gate.models)])
        return Record(
            subject=subject.model_copy(update={"check": "own", "rules": rules}),
            machine=NATIVE,
            cpu="" if why_not else self.host["cpu_model"],
            seconds=time.monotonic() - start,
            results=tuple(results),
        )
