"""Build, audit, smoke and package, each step resting on those before it."""

import dataclasses
import functools
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from llamaship.audit.policy import Policy, audit
from llamaship.build.components import Component, module_file
from llamaship.cache import Cache
from llamaship.config.project import Project
from llamaship.config.variants import Variant
from llamaship.descriptors import describe_core, describe_module
from llamaship.errors import ShipError
from llamaship.evidence import NATIVE, Ledger, Record, Subject, Verdict
from llamaship.package import backend, dist
from llamaship.package.wheels import wheel_sources
from llamaship.report.files import write_reports
from llamaship.report.summary import Summary
from llamaship.smoke.gate import Gate, Request
from llamaship.stage import contents, write_files
from llamaship.workshop import Workshop


class Pipeline:
    def __init__(self, project: Project, cache: Cache) -> None:
        self.project, self._cache = project, cache
        self.workshop = Workshop(project, cache)
        self._ledger = Ledger(cache.root / "evidence")
        self._verdicts: dict[str, Verdict] = {}

    @functools.cached_property
    def gate(self) -> Gate:
        return Gate(self.workshop)

    def build(self, variant: Variant) -> tuple[Component, Component]:
        """The core and the variant's module."""
        return self.workshop.core, self.workshop.module(variant)

    def audit(
        self, variant: Variant, replacement: Path | None = None, *, reuse: bool = True
    ) -> Verdict:
        module = self.workshop.module(variant, replacement)
        libc, folders = str(self.workshop.platform.libc), [self._cache.root]
        core_recipe = self.project.core_recipes[self.workshop.platform.name].recipe
        policy = Policy(libc, variant.recipe.recipe, variant.needs, variant.signature, folders)
        records = [
            self._audit(
                self.workshop.core, None, Policy(libc, core_recipe, (), (), folders), reuse
            ),
            self._audit(module, module.files[module_file(variant)].sha256, policy, reuse),
        ]
        return Verdict(variant.name, records, {})

    def check(self, variant: Variant) -> Verdict:
        """All the evidence that a release needs, reusing earlier passes of the same files."""
        if variant.name not in self._verdicts:
            verdict = self.audit(variant)
            if verdict.status != "failed":
                run = self.gate.judge(variant, self.workshop.module(variant), Request(reuse=True))
                verdict = dataclasses.replace(run, records=[*verdict.records, *run.records])
            self._verdicts[variant.name] = verdict
        return self._verdicts[variant.name]

    def package(self, variant: Variant) -> dict[str, bytes]:
        """The variant's part of the runtime tree: the bytes that were checked, and their status."""
        verdict = self.check(variant)
        if verdict.status == "failed":
            raise ShipError(f"{variant.name} failed its checks, and is not packed")
        module, platform = self.workshop.module(variant), self.workshop.platform
        return contents(module) | describe_module(
            self.project, platform, self.gate.core, module, verdict.status, verdict.reason
        )

    def summary(
        self, verdicts: Sequence[Verdict], sizes: Mapping[str, int] | None = None
    ) -> Summary:
        return Summary(
            name=self.project.name,
            version=self.project.matrix.version,
            platform=self.workshop.platform.name,
            commit=self.project.source.commit,
            verdicts=verdicts,
            sizes=sizes or {},
        )

    def release(self, variants: Sequence[Variant], folder: Path) -> Summary:
        project, platform = self.project, self.workshop.platform
        modules = {variant.name: self.package(variant) for variant in variants}
        core = contents(self.gate.core) | describe_core(project, platform, self.gate.core)
        verdicts = [self.check(variant) for variant in variants]
        locks, progress = self._cache.root / "locks", self._cache.progress
        with (
            dist.replacing(folder, self._about(verdicts), locks, progress) as new,
            progress.task(f"package {project.name} {project.matrix.version}"),
        ):
            for files in wheel_sources(project, platform, core, modules).values():
                with tempfile.TemporaryDirectory(dir=new) as source:
                    write_files(Path(source), files)
                    backend.pack(Path(source), new)
            archives = {"core": core} | {f"cpu-{name}": tree for name, tree in modules.items()}
            (new / "archives").mkdir()
            for part, tree in archives.items():
                name = f"{project.name}-{project.matrix.version}-{platform.name}-{part}.tar.gz"
                backend.write_tar(new / "archives" / name, tree)
            packed = [*sorted(new.glob("*.whl")), *sorted(new.glob("archives/*"))]
            summary = self.summary(verdicts, {path.name: path.stat().st_size for path in packed})
            write_reports(summary, new)
            write_files(
                new, {_evidence_file(r): r.model_dump_json().encode() for r in summary.records}
            )
        return summary

    def _about(self, verdicts: Sequence[Verdict]) -> dict[str, object]:
        variants = []
        for verdict in verdicts:
            variant = self.project.variants[verdict.variant]
            variants.append(
                {
                    "platform": self.workshop.platform.name,
                    "variant": variant.name,
                    "needs": variant.needs,
                    "status": verdict.status,
                    "reason": verdict.reason,
                    "core": self.workshop.core.digest,
                    "module": self.workshop.module(variant).files[module_file(variant)].sha256,
                    "evidence": [_evidence_file(record) for record in verdict.records],
                }
            )
        return {
            "name": self.project.name,
            "version": self.project.matrix.version,
            "commit": self.project.source.commit,
            "tree": self.project.source.tree,
            "variants": variants,
        }

    def _audit(
        self, component: Component, module: str | None, policy: Policy, reuse: bool
    ) -> Record:
        core = self.workshop.core
        subject = Subject(
            check="audit",
            variant=component.name,
            core=core.digest,
            module=module,
            rules=policy.digest,
        )
        passes = [record for record in self._ledger.standing(subject) if not record.failures]
        if reuse and passes:
            return passes[0]
        start = time.monotonic()
        with self._cache.progress.task(f"audit {component.name}"):
            results = tuple(audit(component, core, policy))
        seconds = time.monotonic() - start
        return self._ledger.add(
            Record(subject=subject, machine=NATIVE, cpu="", seconds=seconds, results=results)
        )


def _evidence_file(record: Record) -> str:
    subject = record.subject
    name = f"{subject.variant}-{subject.check}-{record.machine}-{record.time:%Y%m%dT%H%M%S%f}"
    return f"evidence/{name}.json"
