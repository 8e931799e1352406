"""A project's components for one platform, each built when it is first asked for."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from llamaship.artifacts.component import Component, File, module_file
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.stage import write_files
from llamaship.builder.components import build, build_shard, open_component, toolkit_of, try_out
from llamaship.builder.jobs import Job, plan, plan_backend_ops, plan_reference, plan_tools
from llamaship.builder.scheduler import Background
from llamaship.builder.sdk.files import completed
from llamaship.builder.signing import signed
from llamaship.builder.tree.facts import TreeFacts, ask_tree
from llamaship.builder.tree.features import GENERATOR, OPERATION_TESTS
from llamaship.cache import Cache
from llamaship.config.project import Project
from llamaship.config.variants import CORE, Variant
from llamaship.errors import InputError, ShipError
from llamaship.process import compile_jobs
from llamaship.progress import Progress
from llamaship.source import fetch_source
from llamaship.toolchain import install_toolchain, runs_here


@contextmanager
def waivable(test: str) -> Iterator[None]:
    """Around what builds or runs that test of upstream's."""
    try:
        yield
    except InputError:
        raise
    except ShipError as error:
        raise ShipError(
            f"{error}\nThe gate needs upstream's {test}. To release without its cases, give the "
            f"reason under gate.waived_tests.{test} in the matrix."
        ) from None


class Builder:
    def __init__(self, project: Project, cache: Cache, base: ReleaseDir | None = None) -> None:
        """With `base`, the core and the CPU modules are taken from that release."""
        self.base = base
        self.project = project
        self.cache = cache
        self.platform = project.platform
        self.source = functools.cache(lambda: fetch_source(project.source, project.root, cache))
        self._modules: dict[str, Component] = {}
        self._background = Background({})

    @functools.cached_property
    def core(self) -> Component:
        core = self._build(None)
        return core if self.base else completed(core, self.project, self.source, self.cache)

    @functools.cached_property
    def tools(self) -> Component:
        return self._compile(plan_tools(self.project, self.platform))

    @functools.cached_property
    def facts(self) -> TreeFacts:
        return ask_tree(self.source())

    @property
    def reference_jobs(self) -> tuple[Job, Job]:
        return plan_reference(self.project, self.baseline, generator=self.uses_test(GENERATOR))

    @property
    def operation_test_jobs(self) -> list[Job]:
        return [plan_backend_ops(self.project)] if self.uses_test(OPERATION_TESTS) else []

    def uses_test(self, test: str) -> bool:
        """Whether the tree has that test of upstream's, and the matrix does not waive it."""
        return test in self.facts.tests and test not in self.project.matrix.gate.waived_tests

    def reference(self) -> list[Component]:
        """The plain build: an unoptimised core and CPU module, which never ship."""
        with waivable(GENERATOR) if self.uses_test(GENERATOR) else nullcontext():
            return [self._built(job) for job in self.reference_jobs]

    def try_out(self) -> None:
        """Finds in about a minute what would stop this platform's build, or its gate's."""
        project = self.project
        if project.source.llama_common and "llama_common" not in self.facts.has:
            raise InputError("it has no library llama-common; pin it with --no-llama-common")
        quick = [variant for variant in project.variants_of(self.platform) if variant.quick]
        # Of these, the last has the most hooks.
        for variant in (None, (quick or [self.baseline])[-1]):
            try_out(plan(project, self.platform, variant), self.source(), self.cache)
        for test, jobs in (
            (OPERATION_TESTS, self.operation_test_jobs),
            (GENERATOR, self.reference_jobs[:1]),
        ):
            if self.uses_test(test):
                with waivable(test):
                    try_out(jobs[0], self.source(), self.cache)

    def backend_ops(self) -> Path:
        """The library of upstream's tests of each operation, which never ships."""
        with waivable(OPERATION_TESTS):
            (file,) = self._compile(plan_backend_ops(self.project)).binaries.values()
        return file.path

    @property
    def baseline(self) -> Variant:
        return self.project.variants_of(self.platform)[0]

    @property
    def sysroot(self) -> Path | None:
        """The libc that a cross compiler links with, on which QEMU runs the result."""
        pin = self.project.toolchains[str(self.platform.toolchain)]
        if pin.compiler != "gcc" or pin.machine[1] == self.platform.arch or not runs_here(pin):
            return None
        return install_toolchain(pin, self.cache).prefix / pin.triple / "sysroot"

    def prepare(self, variants: Sequence[Variant]) -> None:
        with self.preparing(variants):
            pass

    @contextmanager
    def preparing(
        self, variants: Sequence[Variant], for_gate: Sequence[Job] = ()
    ) -> Iterator[None]:
        """Compiles the core and the CPU modules meanwhile, with no pause between them.

        A GPU module waits until it is asked for: its compilers need the memory for themselves.
        """
        if self.base:
            yield
            return
        self.source()
        components = [None, *(variant for variant in variants if not variant.gpu)]
        core, *modules = (plan(self.project, self.platform, part) for part in components)

        def run(job: Job, progress: Progress) -> None:
            # The gate reports the error, with the way to waive it, when it asks for one of these.
            with suppress(*([ShipError] if job in for_gate else [])):
                build(job, self.source, Cache(self.cache.root, progress))

        jobs = [core, *modules[:1], *for_gate, *modules[1:]]
        self._background = Background({job.label: functools.partial(run, job) for job in jobs})
        try:
            with self._background.running(self.cache.progress, compile_jobs()):
                yield
        finally:
            self._background = Background({})

    def module(self, variant: Variant, replacement: Path | None = None) -> Component:
        """With a replacement, that file stands in for the built module."""
        if replacement and not replacement.is_file():
            raise InputError(f"there is no file {replacement}")
        if variant.gpu and replacement:
            # Compiling it for hours would add nothing but its licences.
            files = {module_file(variant): File.at(replacement)}
            return Component(variant.name, files, replacement.parent / "no symbols")
        if variant.name not in self._modules:
            self._modules[variant.name] = self._build(variant)
        module = self._modules[variant.name]
        return module.with_file(module_file(variant), replacement) if replacement else module

    def toolkit(self, variant: Variant) -> Path | None:
        found = toolkit_of(plan(self.project, self.platform, variant), self.cache)
        return found.folder if found else None

    def build_shard(self, variant: Variant, number: int, count: int) -> None:
        job = plan(self.project, self.platform, variant)
        build_shard(job, self.source(), self.cache, number, count)

    def _from_base(self, base: ReleaseDir, variant: Variant | None) -> Component:
        project = self.project
        platform = self.platform.name
        base.require_release(project.name, project.matrix.version, project.source.commit)
        name = variant.name if variant else CORE
        component = f"cpu-{name}" if variant else CORE
        if not (sha256 := base.hashes.get(base.archive(platform, component))):
            raise InputError(f"the release in {base.folder} has no {name} for {platform}")

        def make(entry: Path) -> None:
            files = base.tree(platform, component).items()
            write_files(entry / "tree", {k: v for k, v in files if not k.startswith("components/")})

        entry = self.cache.entry("builds", f"{platform}-{name}-{sha256[:16]}", make)
        return open_component(name, entry)

    def _build(self, variant: Variant | None) -> Component:
        if self.base and not (variant and variant.gpu):
            return self._from_base(self.base, variant)
        # Verified even when the build is cached, so that a changed source never goes unnoticed.
        self.source()
        return self._compile(plan(self.project, self.platform, variant))

    def _compile(self, job: Job) -> Component:
        return signed(self._built(job), self.project, self.cache)

    def _built(self, job: Job) -> Component:
        self._background.wait_for(job.label)
        return build(job, self.source, self.cache)
