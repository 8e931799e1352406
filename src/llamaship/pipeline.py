"""Build, audit, smoke and package, each step resting on those before it."""

import dataclasses
import functools
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from llamaship.audit.cuda import read_device_code
from llamaship.audit.policy import Policy, audit, audit_metal
from llamaship.build.components import Component, module_file
from llamaship.cache import Cache, digest, file_hash
from llamaship.config.project import Project
from llamaship.config.variants import Variant
from llamaship.descriptors import describe_core, describe_module
from llamaship.errors import InputError, ShipError
from llamaship.evidence import NATIVE, Ledger, Record, Subject, Verdict, evidence_file
from llamaship.package import backend, dist
from llamaship.package.wheels import wheel_sources
from llamaship.report.files import write_reports
from llamaship.report.summary import Summary
from llamaship.smoke.gate import Gate
from llamaship.smoke.packaged import write_kit
from llamaship.smoke.request import Request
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
        policy = Policy(
            str(variant.on(self.workshop.platform).libc),
            variant.recipe.recipe,
            variant.needs,
            variant.signature,
            folders,
            variant.cuda,
            self.workshop.cuda_toolkit(variant),
        )
        records = [
            self._audit(
                self.workshop.core, None, Policy(libc, core_recipe, (), (), folders), reuse
            ),
            self._audit(module, module.files[module_file(variant)].sha256, policy, reuse),
        ]
        return Verdict(variant.name, records, {})

    def audit_metal(self, variant: Variant, module: Path) -> Verdict:
        """Of a file that was built elsewhere. It adds no evidence, as there is no core for it."""
        if not module.is_file():
            raise InputError(f"there is no file {module}")
        platforms = self.project.matrix.platforms
        macos = next(str(p.macos) for p in platforms if variant in self.project.gpu_variants_of(p))
        start, results = time.monotonic(), tuple(audit_metal(module, macos, [self._cache.root]))
        subject = Subject(
            check="audit",
            variant=variant.name,
            core="",
            module=file_hash(module),
            rules=digest(macos),
        )
        seconds = time.monotonic() - start
        record = Record(subject=subject, machine=NATIVE, cpu="", seconds=seconds, results=results)
        return Verdict(variant.name, [record], {})

    def adopt(self, variant: Variant, folder: Path) -> list[Path]:
        """Takes in what `llamaship gate` left in a release. Returns those that do not count."""
        stale = []
        for path in sorted(folder.glob(f"evidence/{variant.name}-smoke-*.json")):
            try:
                record = Record.model_validate_json(path.read_bytes())
            except ValidationError:
                raise InputError(f"{path} is damaged; copy it again, or move it away") from None
            self._ledger.add(record)
            self._verdicts.pop(variant.name, None)
            if record.subject != self.gate.subject(variant, self.workshop.module(variant)):
                stale += [path] * (record.machine == NATIVE)
        return stale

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
            archives = {"core": core}
            archives |= {f"{'gpu' if v.gpu else 'cpu'}-{v.name}": modules[v.name] for v in variants}
            (new / "archives").mkdir()
            for part, tree in archives.items():
                name = dist.archive_name(project.name, project.matrix.version, platform.name, part)
                backend.write_tar(new / name, tree)
            if any(variant.gpu for variant in variants):
                write_kit(new, self.gate.rules, self.gate.flock, self.gate.real_model)
            packed = [*sorted(new.glob("*.whl")), *sorted(new.glob("archives/*"))]
            summary = self.summary(verdicts, {path.name: path.stat().st_size for path in packed})
            write_reports(summary, new)
            write_files(
                new, {evidence_file(r): r.model_dump_json().encode() for r in summary.records}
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
                    "backend": variant.backend,
                    "needs": variant.needs,
                    "status": verdict.status,
                    "reason": verdict.reason,
                    "core": self.workshop.core.digest,
                    "module": self.workshop.module(variant).files[module_file(variant)].sha256,
                    "evidence": [evidence_file(record) for record in verdict.records],
                    **(self._about_gpu(variant) if variant.gpu else {}),
                }
            )
        return {
            "name": self.project.name,
            "version": self.project.matrix.version,
            "commit": self.project.source.commit,
            "tree": self.project.source.tree,
            "variants": variants,
        }

    def _about_gpu(self, variant: Variant) -> dict[str, object]:
        module = self.workshop.module(variant)
        about: dict[str, object] = {
            "gate_rules": self.gate.subject(variant, module).rules,
            "known_limits": variant.known_limits,
        }
        if (cuda := variant.cuda) and (toolkit := self.workshop.cuda_toolkit(variant)):
            about["cuda"] = {
                "toolkit": cuda.toolkit,
                "toolkit_pinned": cuda.folder is None,
                **read_device_code(module.files[module_file(variant)].path, toolkit).describe(),
                "flash_attention": cuda.flash_attention,
                "narrowed": cuda.narrowed,
            }
        return about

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
