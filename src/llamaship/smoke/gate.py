"""Puts one variant through the gate on each machine that can run it."""

import functools
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from llamaship.build.components import Component, module_file
from llamaship.cache import digest, file_hash, folder_hashes
from llamaship.config.variants import Variant
from llamaship.descriptors import SELFTEST, candidate, describe_core, describe_module, roles
from llamaship.errors import InputError, ShipError
from llamaship.evidence import DEFAULT_MACHINES, NATIVE, Ledger, Record, Result, Subject, Verdict
from llamaship.loader import _runner, _selftest
from llamaship.loader._choice import rejection
from llamaship.loader._host import describe_cpu
from llamaship.loader._types import Host
from llamaship.package.wheels import loader_files
from llamaship.smoke.audio_case import AUDIO_REFERENCE, AudioReference, audio_case, audio_step
from llamaship.smoke.canaries.flock import Flock, hatch
from llamaship.smoke.case import Case
from llamaship.smoke.execution import IDENTITY, Bench, execute
from llamaship.smoke.kernel_cases import coverage, kernel_cases
from llamaship.smoke.machines import cpu_name, find_machine
from llamaship.smoke.own_checks import run_check
from llamaship.smoke.real_case import MODEL_REFERENCE, ModelReference, pin_digest, real_cases
from llamaship.smoke.real_model import real_model
from llamaship.smoke.references import read_reference
from llamaship.stage import staged, write_files
from llamaship.workshop import Workshop

_NO_CASE = "no case"


@dataclass(frozen=True)
class Request:
    machines: Sequence[str] = DEFAULT_MACHINES
    # A pattern of case names. A run of some cases is no evidence, and adds no record.
    only: str | None = None
    # Takes a machine's earlier pass of the same files under the same rules.
    reuse: bool = False
    # Fails if nothing could be run.
    strict: bool = False
    # Stretches every time limit.
    patience: float = 1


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

    def judge(self, variant: Variant, module: Component, request: Request) -> Verdict:
        subject = Subject(
            check="smoke",
            variant=variant.name,
            core=self.core.digest,
            module=module.files[module_file(variant)].sha256,
            rules=digest(self._rules, variant.needs, self.core.files[SELFTEST].sha256),
        )
        passes = {(r.machine, r.cpu) for r in self._standing(subject, variant) if not r.failures}
        records, not_run = [], {}
        for kind in request.machines:
            cpu = cpu_name(kind, variant, self.host)
            if (request.reuse and (kind, cpu) in passes) or (cpu is None and not request.strict):
                continue
            outcome = self._run(subject, variant, module, kind, request)
            if isinstance(outcome, str):
                not_run[kind] = outcome
                continue
            records.append(self._ledger.add(outcome) if request.only is None else outcome)
            if outcome.failures:
                break
        if request.strict and not records:
            error = (
                InputError
                if any(why.startswith(_NO_CASE) for why in not_run.values())
                else ShipError
            )
            raise error(f"nothing was run: {'; '.join(not_run.values())}")
        if request.only is not None:
            return Verdict(variant.name, records, not_run)
        records = self._standing(subject, variant)
        for record in records:
            not_run.pop(record.machine, None)
        verdict = Verdict(variant.name, records, not_run, self._ledger.folder(subject))
        if not self._project.matrix.gate.checks or verdict.status == "failed":
            return verdict
        return Verdict(
            variant.name, [*records, self._own_checks(subject, module, verdict)], not_run
        )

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
            if record.machine == NATIVE
            or record.cpu == cpu_name(record.machine, variant, self.host)
            if not rejection({"cpu_flags": list(record.cpu_flags)}, candidate(variant))
        ]

    @functools.cached_property
    def _rules(self) -> str:
        return digest(
            folder_hashes(Path(__file__).parent, "**/*.py"),
            [file_hash(Path(str(part.__file__))) for part in (_runner, _selftest)],
            self._model_reference.model_dump(),
            self._audio_reference.model_dump(),
            self._project.model.model_dump(),
            self._project.matrix.gate.waived_types,
        )

    @functools.cached_property
    def _audio_reference(self) -> AudioReference:
        return read_reference(self._project.pins / AUDIO_REFERENCE, AudioReference)

    @functools.cached_property
    def _model_reference(self) -> ModelReference:
        path = self._project.pins / MODEL_REFERENCE
        reference = read_reference(path, ModelReference)
        if reference.pin != pin_digest(self._project.model):
            raise InputError(f"{path} is for another model.yaml; run `llamaship reference model`")
        return reference

    @functools.cached_property
    def _real_cases(self) -> list[Case]:
        pin = self._project.model
        return real_cases(real_model(pin, self._cache), pin, self._model_reference)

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
        return [
            *kernel_cases(self.flock, short=not whole),
            audio_case(self.flock, self._audio_reference, others),
            *(self._real_cases if whole else ()),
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

    def _run(
        self, subject: Subject, variant: Variant, module: Component, kind: str, request: Request
    ) -> Record | str:
        """The record, or why nothing ran."""

        def wanted(name: str) -> bool:
            return fnmatchcase(name, request.only or "*")

        with self._bench(variant, module, kind, request.patience) as bench:
            if isinstance(bench, str):
                return bench
            cases = [case for case in self._cases(variant, kind) if wanted(case.name)]
            selftest = kind == NATIVE and wanted("selftest")
            if not (cases or selftest or wanted("coverage") or wanted(IDENTITY.name)):
                return f"{_NO_CASE} of the {kind} run is named {request.only!r}"
            machine, start = bench.machine, time.monotonic()
            where = "" if kind == NATIVE else f" on {kind} {machine.cpu}"
            with self._cache.progress.task(f"smoke {variant.name}{where}") as advance:
                results = list(execute(bench, cases or [IDENTITY], advance))
                if wanted("coverage"):
                    results += coverage(self.flock, self._project.matrix.gate.waived_types)
                if selftest and not any(result.problem for result in results):
                    results.append(bench.selftest(self.core.files[SELFTEST].path))
        return Record(
            subject=subject,
            machine=kind,
            cpu=machine.cpu,
            cpu_flags=machine.flags,
            seconds=time.monotonic() - start,
            results=tuple(results),
        )

    def _own_checks(self, subject: Subject, module: Component, verdict: Verdict) -> Record:
        """Never reused: nothing says what a command depends on."""
        project, platform, start = self._project, self._workshop.platform, time.monotonic()
        results = []
        with staged(self._cache.root / "stages", self.core, module) as tree:
            write_files(tree, describe_core(project, platform, self.core))
            status = verdict.status, verdict.reason
            write_files(tree, describe_module(project, platform, self.core, module, *status))
            write_files(tree / "python" / project.package, loader_files(project))
            prefix = project.package.upper()
            paths = [str(tree / "python"), os.environ.get("PYTHONPATH", "")]
            settings = {
                f"{prefix}_DIR": str(tree),
                f"{prefix}_CPU": module.name,
                "PYTHONPATH": os.pathsep.join(filter(None, paths)),
                "LLAMASHIP_MODEL": str(real_model(project.model, self._cache)),
            }
            why_not = rejection(self.host, candidate(project.variants[module.name]))
            for check in project.matrix.gate.checks:
                if why_not:
                    skipped = f"{module.name} {why_not}"
                    results.append(Result(group="own checks", case=check.name, skipped=skipped))
                    continue
                log = self._cache.log(f"check-{check.name}-{module.name}")
                with self._cache.progress.task(f"check {module.name} with {check.name}"):
                    results.append(run_check(check, project.root, settings, log))
        rules = digest([check.model_dump() for check in project.matrix.gate.checks])
        record = Record(
            subject=subject.model_copy(update={"check": "own", "rules": rules}),
            machine=NATIVE,
            cpu=self.host["cpu_model"],
            seconds=time.monotonic() - start,
            results=tuple(results),
        )
        return self._ledger.add(record)
