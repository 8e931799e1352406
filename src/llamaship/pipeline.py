"""Build, audit, smoke and package, each step resting on those before it."""

import dataclasses
import functools
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from llamaship.audit.cuda import read_device_code
from llamaship.audit.policy import Policy, audit, audit_file
from llamaship.build.components import Component, module_file
from llamaship.cache import Cache, file_hash
from llamaship.config.project import Project
from llamaship.config.variants import Variant
from llamaship.descriptors import describe_core, describe_module, target
from llamaship.errors import InputError, ShipError
from llamaship.evidence import NATIVE, Ledger, Record, Subject, Verdict
from llamaship.package import dist
from llamaship.package.binding import pack_binding
from llamaship.package.parcel import Entry, Parcel, read_record
from llamaship.package.release import Checked, Shelf, write_release
from llamaship.package.wheels import widest_cpu_wheel
from llamaship.report.summary import Summary
from llamaship.smoke.gate import Gate
from llamaship.smoke.machines import why_not_native
from llamaship.smoke.packaged import write_kit
from llamaship.smoke.request import Request
from llamaship.source import binding_source
from llamaship.stage import contents
from llamaship.workshop import Workshop


class Pipeline:
    def __init__(self, project: Project, cache: Cache, base: Parcel | None = None) -> None:
        self.project, self._cache = project, cache
        self.workshop = Workshop(project, cache, base)
        self.ledger = Ledger(cache.root / "evidence")
        self._verdicts: dict[str, Verdict] = {}
        for record in base.records() if base else ():
            self.ledger.add(record)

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
        platform, folders = self.workshop.platform, [self._cache.root]
        oldest = self.workshop.baseline.needs
        policy = Policy(
            variant.on(platform),
            variant.recipe.recipe,
            variant.needs or oldest,
            variant.signature,
            folders,
            variant.cuda,
            self.workshop.cuda_toolkit(variant),
        )
        records = [
            self.audit_for_oldest(self.workshop.core, None, reuse=reuse),
            self._audit(module, module.files[module_file(variant)].sha256, policy, reuse),
        ]
        return Verdict(variant.name, records, {})

    def audit_for_oldest(self, part: Component, sha256: str | None, *, reuse: bool) -> Record:
        """Of the core or, given the hash of their program, of the tools."""
        project, platform = self.project, self.workshop.platform
        recipe = project.tools_recipe(platform) if sha256 else project.core_recipes[platform.name]
        needs = self.workshop.baseline.needs
        policy = Policy(platform, recipe.recipe, needs, (), [self._cache.root])
        return self._audit(part, sha256, policy, reuse)

    def audit_metal(self, variant: Variant, module: Path) -> Verdict:
        """Of a file that was built elsewhere. It adds no evidence, as there is no core for it."""
        if not module.is_file():
            raise InputError(f"there is no file {module}")
        assert variant.gpu is not None
        name, project = variant.gpu.entry.platforms[0], self.project
        mac = next(platform for platform in project.matrix.platforms if platform.name == name)
        recipe, needs = project.core_recipes[name].recipe, project.variants_of(mac)[0].needs
        metal = recipe.model_copy(update={"target": variant.recipe.recipe.target})
        policy, start = Policy(mac, metal, needs, (), [self._cache.root]), time.monotonic()
        found = audit_file(module, module.name, module.parent, None, policy)
        # A platform that is not built does not say which instructions its compiler assumes.
        results = tuple(r for r in found if mac.toolchain or r.group != "instructions")
        subject = Subject(
            check="audit",
            variant=variant.name,
            core="",
            module=file_hash(module),
            rules=policy.digest,
        )
        seconds = time.monotonic() - start
        record = Record(subject=subject, machine=NATIVE, cpu="", seconds=seconds, results=results)
        return Verdict(variant.name, [record], {})

    def adopt(self, variant: Variant, folder: Path) -> list[Path]:
        """Takes in what `llamaship gate` left in a release. Returns those that do not count."""
        stale, packed = [], dist.released_files(folder)
        subject = self.gate.subject(variant, self.workshop.module(variant))
        for path in sorted(folder.glob(f"evidence/{variant.name}-smoke-*.json")):
            if not variant.gpu and f"evidence/{path.name}" in packed:
                continue
            record = self.ledger.add(read_record(path))
            self._verdicts.pop(variant.name, None)
            if record.subject != subject:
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

    def release(
        self,
        variants: Sequence[Variant],
        folder: Path,
        *,
        kit: bool = False,
        tools: Checked | None = None,
    ) -> Summary:
        """`kit` adds what `llamaship gate` needs, as does a variant that must be run elsewhere."""
        project, platform, gate = self.project, self.workshop.platform, self.gate
        checked = [Checked(self._entry(v), self.check(v), self.package(v)) for v in variants]
        core = contents(gate.core) | describe_core(project, platform, gate.core)
        elsewhere = why_not_native(target(platform)) or any(variant.gpu for variant in variants)

        def finish(new: Path) -> None:
            if kit or elsewhere:
                write_kit(new, gate.rules, gate.flock, gate.real_model)
            if base := self.workshop.base:
                for wheel in base.binding_wheels():
                    shutil.copyfile(wheel, new / wheel.name)
            elif binding := binding_source(self.workshop.source()):
                for cpu_wheel in widest_cpu_wheel(project.matrix.wheels, variants):
                    pack_binding(project, binding, cpu_wheel, new)

        shelf = Shelf(platform, core, checked, tools)
        return write_release(project, [shelf], folder, self._cache, finish)[0]

    def _entry(self, variant: Variant) -> Entry:
        module = self.workshop.module(variant)
        subject = self.gate.subject(variant, module)
        about: dict[str, object] = {
            "platform": self.workshop.platform.name,
            "variant": variant.name,
            "backend": variant.backend,
            "needs": variant.needs,
            "core": subject.core,
            "module": subject.module,
            "gate_rules": subject.rules,
        }
        if variant.gpu:
            about["known_limits"] = variant.known_limits
        if (cuda := variant.cuda) and (toolkit := self.workshop.cuda_toolkit(variant)):
            about["cuda"] = {
                "toolkit": cuda.toolkit,
                "toolkit_pinned": cuda.folder is None,
                **read_device_code(module.files[module_file(variant)].path, toolkit).describe(),
                "flash_attention": cuda.flash_attention,
                "narrowed": cuda.narrowed,
            }
        return Entry.model_validate(about)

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
        passes = [record for record in self.ledger.standing(subject) if not record.failures]
        if reuse and passes:
            return passes[0]
        start = time.monotonic()
        with self._cache.progress.task(f"audit {component.name}"):
            results = tuple(audit(component, core, policy))
        seconds = time.monotonic() - start
        return self.ledger.add(
            Record(subject=subject, machine=NATIVE, cpu="", seconds=seconds, results=results)
        )
