"""Build, audit, smoke and package, each step resting on those before it."""

import functools
import shutil
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from llamaship.artifacts.component import Component, module_file
from llamaship.artifacts.descriptors import describe_core, describe_module, target
from llamaship.artifacts.evidence import (
    NATIVE,
    EvidenceStore,
    Record,
    Subject,
    evidence_file,
    read_records,
)
from llamaship.artifacts.manifest import Entry
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.stage import contents
from llamaship.artifacts.status import Expected, Verdict, judge
from llamaship.audit import cuda, rocm
from llamaship.audit.policy import Policy, audit, audit_file
from llamaship.builder.builder import Builder
from llamaship.cache import Cache, file_hash
from llamaship.config.project import Project
from llamaship.config.recipes import ResolvedRecipe
from llamaship.config.rocm import in_order
from llamaship.config.variants import Variant
from llamaship.config.wheels import assign_wheels, widest_cpu_wheel
from llamaship.errors import InputError, ShipError
from llamaship.package import dist
from llamaship.package.binding import pack_binding
from llamaship.package.release import Checked, PlatformRelease
from llamaship.pipeline.release import write_release
from llamaship.process import compile_jobs
from llamaship.report.summary import Summary
from llamaship.smoke.gate import Gate
from llamaship.smoke.materials import gate_jobs
from llamaship.smoke.request import Request
from llamaship.smoke.testbeds.machines import why_not_native
from llamaship.source import binding_source


class Pipeline:
    def __init__(self, project: Project, cache: Cache, base: ReleaseDir | None = None) -> None:
        self.project = project
        self._cache = cache
        self.builder = Builder(project, cache, base)
        self.store = EvidenceStore(cache.evidence)
        self._verdicts: dict[str, Verdict] = {}
        self._base_records = base.records() if base else []
        for record in self._base_records:
            self.store.add(record)

    @functools.cached_property
    def gate(self) -> Gate:
        return Gate(self.builder)

    def build(self, variant: Variant) -> tuple[Component, Component]:
        """The core and the variant's module."""
        return self.builder.core, self.builder.module(variant)

    def audit(
        self, variant: Variant, replacement: Path | None = None, *, reuse: bool = True
    ) -> Verdict:
        module = self.builder.module(variant, replacement)
        policy = Policy(
            platform=variant.on(self.builder.platform),
            recipe=variant.recipe.recipe,
            needs=variant.needs or self.builder.baseline.needs,
            signature=variant.signature,
            build_folders=[self._cache.root],
            code=variant.code,
            toolkit=self.builder.toolkit(variant),
        )
        return self.audit_with_core(
            module, module.files[module_file(variant)].sha256, policy, reuse
        )

    def audit_with_core(
        self, component: Component, sha256: str, policy: Policy, reuse: bool
    ) -> Verdict:
        """`sha256` is of the component's module or program."""
        core = self._audit_core(reuse)
        own = self._audit(component, sha256, policy, reuse)
        return judge([core, own], Expected(own.subject))

    def _audit_core(self, reuse: bool) -> Record:
        policy = self.policy_for_oldest(self.project.core_recipes[self.builder.platform.name])
        return self._audit(self.builder.core, None, policy, reuse)

    def policy_for_oldest(self, recipe: ResolvedRecipe) -> Policy:
        """For what must run on the platform's oldest CPU: the core and the tools."""
        needs = self.builder.baseline.needs
        return Policy(self.builder.platform, recipe.recipe, needs, build_folders=[self._cache.root])

    def audit_foreign(self, variant: Variant, module: Path) -> Verdict:
        """Of a file that was built elsewhere. It adds no evidence, as there is no core for it."""
        if not module.is_file():
            raise InputError(f"there is no file {module}")
        assert variant.gpu is not None
        name = variant.gpu.entry.platforms[0]
        project = self.project
        home = next(platform for platform in project.matrix.platforms if platform.name == name)
        recipe = project.core_recipes[name].recipe
        needs = project.variants_of(home)[0].needs
        own_recipe = recipe.model_copy(update={"target": variant.recipe.recipe.target})
        policy = Policy(home, own_recipe, needs, (), [self._cache.root])
        start = time.monotonic()
        found = audit_file(module, module.name, module.parent, None, policy)
        # A platform that is not built does not say which instructions its compiler assumes.
        results = tuple(r for r in found if home.toolchain or r.group != "instructions")
        subject = Subject(
            check="audit",
            variant=variant.name,
            core="",
            module=file_hash(module),
            rules=policy.digest,
        )
        seconds = time.monotonic() - start
        record = Record(subject=subject, machine=NATIVE, cpu="", seconds=seconds, results=results)
        return judge([record], Expected(subject))

    def adopt(self, variant: Variant, folder: Path) -> None:
        """Takes in what `llamaship gate` left in a release."""
        packed = dist.released_files(folder)
        subject = self.gate.subject(variant, self.builder.module(variant))
        for record in read_records(folder.glob(f"evidence/{variant.name}-smoke-*.json")):
            if not variant.gpu and evidence_file(record) in packed:
                continue
            self.store.add(record)
            self._verdicts.pop(variant.name, None)
            if record.subject != subject and record.machine == NATIVE and not record.failures:
                path = folder / evidence_file(record)
                note = f"{path} is about other files or another gate, and does not count"
                self._cache.progress.note(note)

    def check(self, variant: Variant) -> Verdict:
        """All the evidence that a release needs, reusing earlier passes of the same files."""
        if variant.name not in self._verdicts:
            verdict = self.audit(variant)
            if verdict.status != "failed":
                module = self.builder.module(variant)
                verdict = self.gate.judge(variant, module, Request(reuse=True))
            self._verdicts[variant.name] = verdict
        return self._verdicts[variant.name]

    def check_all(self, variants: Sequence[Variant], folder: Path) -> list[Verdict]:
        """Builds and checks the variants of a release that is to go into the folder."""
        # Mistakes that would otherwise show only after the long steps.
        dist.released_files(folder)
        assign_wheels(self.project.matrix.wheels, variants)
        for variant in variants:
            self.builder.toolkit(variant)
            if self.builder.base:
                self.builder.module(self.builder.baseline if variant.gpu else variant)
        with self.builder.preparing(variants, gate_jobs(self.builder)):
            self._check_as_built([variant for variant in variants if not variant.gpu], folder)
        return [self._adopt_and_check(v, folder) if v.gpu else self.check(v) for v in variants]

    def _check_as_built(self, variants: Sequence[Variant], folder: Path) -> None:
        """Two at a time, since an audit and an emulator each keep only one CPU busy."""
        if not variants:
            return
        # The first makes what they all share, starting with what needs only the core.
        self._audit_core(reuse=True)
        _ = self.gate.core
        self._adopt_and_check(variants[0], folder)
        pool = ThreadPoolExecutor(min(2, compile_jobs()))
        try:
            list(pool.map(lambda variant: self._adopt_and_check(variant, folder), variants[1:]))
        finally:
            # Those that wait for a compiler end when it is stopped.
            pool.shutdown(wait=False, cancel_futures=True)

    def _adopt_and_check(self, variant: Variant, folder: Path) -> Verdict:
        self.adopt(variant, folder)
        return self.check(variant)

    def package(self, variant: Variant) -> dict[str, bytes]:
        """The variant's part of the runtime tree: the bytes that were checked, and their status."""
        verdict = self.check(variant)
        if verdict.status == "failed":
            raise ShipError(f"{variant.name} failed its checks, and is not packed")
        module = self.builder.module(variant)
        platform = self.builder.platform
        return contents(module) | describe_module(
            self.project, platform, self.gate.core, module, verdict.status, verdict.reason
        )

    def summary(
        self, verdicts: Sequence[Verdict], sizes: Mapping[str, int] | None = None
    ) -> Summary:
        return Summary(
            name=self.project.name,
            version=self.project.matrix.version,
            platform=self.builder.platform.name,
            commit=self.project.source.commit,
            verdicts=verdicts,
            sizes=sizes or {},
        )

    def release(
        self,
        variants: Sequence[Variant],
        folder: Path,
        *,
        test_bundle: bool = False,
        tools: Checked | None = None,
    ) -> Summary:
        """The test bundle is added if it is asked for, or if a variant must be run elsewhere."""
        project = self.project
        platform = self.builder.platform
        gate = self.gate
        checked = [Checked(self._entry(v), self.check(v), self.package(v)) for v in variants]
        core = contents(gate.core) | describe_core(project, platform, gate.core)
        elsewhere = why_not_native(target(platform)) or any(variant.gpu for variant in variants)

        def finish(new: Path) -> None:
            if test_bundle or elsewhere:
                gate.materials.bundle.write(new)
            if base := self.builder.base:
                for wheel in base.binding_wheels():
                    shutil.copyfile(wheel, new / wheel.name)
            elif binding := binding_source(self.builder.source()):
                for cpu_wheel in widest_cpu_wheel(project.matrix.wheels, variants):
                    pack_binding(project, binding, cpu_wheel, new)

        release = PlatformRelease(platform, core, checked, tools, gate.materials.scope)
        return write_release(project, [release], folder, self._cache, finish)[0]

    def _entry(self, variant: Variant) -> Entry:
        module = self.builder.module(variant)
        subject = self.gate.subject(variant, module)
        about: dict[str, object] = {
            "platform": self.builder.platform.name,
            "variant": variant.name,
            "backend": variant.backend,
            "needs": variant.needs,
            "core": subject.core,
            "module": subject.module,
            "gate_rules": subject.rules,
        }
        if variant.gpu:
            about["known_limits"] = variant.known_limits
            about["requires"] = variant.gpu.entry.requires
        if code := variant.code:
            about[code.section] = {
                "toolkit": code.toolkit,
                "toolkit_pinned": code.folder is None,
                **self._device_code(variant, module.files[module_file(variant)].path),
                "flash_attention": code.flash_attention,
                "narrowed": code.narrowed,
            }
        return Entry.model_validate(about)

    def _device_code(self, variant: Variant, module: Path) -> dict[str, object]:
        """As the binary has it."""
        if variant.cuda and (toolkit := self.builder.toolkit(variant)):
            return cuda.read_device_code(module, toolkit).describe()
        return {"targets": in_order(rocm.read_device_code(module))}

    def _audit(
        self, component: Component, module: str | None, policy: Policy, reuse: bool
    ) -> Record:
        core = self.builder.core
        subject = Subject(
            check="audit",
            variant=component.name,
            core=core.digest,
            module=module,
            rules=policy.digest,
        )
        on_record = judge(self.store.about(subject), Expected(subject)).records
        passes = [r for r in on_record if r.subject == subject and not r.failures]
        if reuse and passes:
            return passes[0]
        # Recipes allow instructions by symbols, which a base lacks. The audit that had them stands.
        for record in self._base_records:
            if record.subject == subject.model_copy(update={"rules": record.subject.rules}):
                return record
        start = time.monotonic()
        with self._cache.progress.task(f"audit {component.name}"):
            results = tuple(audit(component, core, policy))
        seconds = time.monotonic() - start
        return self.store.add(
            Record(subject=subject, machine=NATIVE, cpu="", seconds=seconds, results=results)
        )
