"""Gathers the builds to time, races them, and writes the reports."""

import dataclasses
import functools
import os
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from llamaship.artifacts.component import library_file, module_file
from llamaship.artifacts.descriptors import candidate, target
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.speeds import Comparison, Results, Spread
from llamaship.artifacts.stage import contents, scratch_folder, write_files
from llamaship.bench import rivals, worker
from llamaship.bench.contestant import Contestant, Crash
from llamaship.bench.models import Model, models
from llamaship.bench.race import run_race
from llamaship.bench.shared_cpus import share_cpus
from llamaship.cache import Cache, write_atomically
from llamaship.config.project import Project
from llamaship.config.variants import CORE, Variant
from llamaship.errors import InputError, ShipError
from llamaship.evaluator.cpu import rejection
from llamaship.loader._find.system import describe_system, platform_mismatch
from llamaship.pipeline.steps import Pipeline
from llamaship.process import usable_cpus
from llamaship.report.files import write_reports
from llamaship.report.summary import Summary

_EARLIER = "{} before"


@dataclass(frozen=True)
class BenchOptions:
    variants: Sequence[str]
    base: Path | None
    against: Path | None
    without: Collection[str]
    rounds: int
    threads: int | None


def bench(project: Project, options: BenchOptions, cache: Cache) -> Summary:
    """The summary has no `speed` if a variant failed the gate."""
    threads = options.threads or _cores()
    if threads > usable_cpus():
        raise InputError(f"--threads: this machine gives the benchmark {usable_cpus()} CPUs")
    pipeline = Pipeline(project, cache, ReleaseDir(options.base) if options.base else None)
    earlier = ReleaseDir(options.against) if options.against else None
    variants, not_run = _runnable(pipeline, options.variants)
    if earlier and not any(_has(earlier, project, variant) for variant in variants):
        raise InputError(f"{earlier.folder} has none of these variants for this machine")
    pipeline.builder.prepare(variants)
    # A wrong answer has no speed.
    summary = pipeline.summary([pipeline.check(variant) for variant in variants])
    if summary.failed:
        return summary
    with scratch_folder(cache.root / "stages") as stage:
        ours = list(_ours(pipeline, variants, stage / "now"))
        old = stage / "before"
        before = list(_earlier(earlier, project, variants, old, not_run)) if earlier else []
        real = project.model.repository.partition("/")[2].partition("-")[0]
        timed = models(
            real, pipeline.gate.materials.real_model, ours[-1], project.source.built_tree, cache
        )
        others = _rivals(pipeline, options, variants, timed[0], not_run)
        race = run_race([*ours, *before, *others], timed, options.rounds, threads, cache)
        native = next((one for one in others if one.name == rivals.NATIVE), None)
        shared = share_cpus(ours[-1], native, timed[0], options.rounds, cache, not_run)
    names = [variant.name for variant in variants]
    pairs = [(n, o.name) for o in others for n in names if o.name != rivals.NATIVE_AVX2]
    pairs += [("avx2", o.name) for o in others if o.name == rivals.NATIVE_AVX2]
    changes = [
        Comparison.of(race.cases, name, _EARLIER.format(name))
        for name in names
        if _EARLIER.format(name) in race.entrants
    ]
    results = Results(
        name=project.name,
        version=project.matrix.version,
        commit=project.source.commit,
        cpu=pipeline.gate.host["cpu_model"],
        threads=threads,
        rounds=options.rounds,
        prompt_tokens=worker.PROMPT,
        generated_tokens=worker.GENERATED,
        bandwidth=Spread.of(race.bandwidths),
        contestants=race.entrants,
        not_run=not_run,
        cases=race.cases,
        shared=shared,
        comparisons=[*(Comparison.of(race.cases, *pair) for pair in pairs), *changes],
        slower={change.contestant: dict(change.losses) for change in changes if change.losses},
    )
    reports = project.root / "reports"
    write_atomically(reports / "bench.json", results.model_dump_json(indent=1) + "\n")
    summary = dataclasses.replace(summary, speed=results)
    write_reports(summary, reports)
    return summary


def _cores() -> int:
    """A second thread on one core only slows ggml down."""
    if sys.platform != "linux":
        return usable_cpus()
    cpus = (Path(f"/sys/devices/system/cpu/cpu{cpu}") for cpu in os.sched_getaffinity(0))
    lists = (cpu / "topology" / "thread_siblings_list" for cpu in cpus)
    return len({file.read_bytes() if file.exists() else file for file in lists})


def _runnable(pipeline: Pipeline, names: Sequence[str]) -> tuple[list[Variant], dict[str, str]]:
    project = pipeline.project
    base = pipeline.builder.base
    asked = project.select(names, every=not names)
    if gpu := next((variant.name for variant in asked if variant.gpu), None):
        raise InputError(f"bench times CPU variants; for {gpu}, use `{project.name} run bench`")
    if mismatch := platform_mismatch(describe_system(), target(project.platform)):
        raise InputError(f"{project.platform.name} {mismatch}")
    not_run = {}
    for variant in asked:
        if why := rejection(pipeline.gate.host, candidate(variant)):
            not_run[variant.name] = why
        elif base and not _has(base, project, variant):
            not_run[variant.name] = f"is not in {base.folder}"
    if not (variants := [variant for variant in asked if variant.name not in not_run]):
        raise ShipError("; ".join(f"{name} {why}" for name, why in not_run.items()))
    return variants, not_run


def _has(release: ReleaseDir, project: Project, variant: Variant) -> bool:
    return release.archive(project.platform.name, f"cpu-{variant.name}") in release.hashes


def _contestant(name: str, about: str, tree: Path, variant: Variant) -> Contestant:
    core = "llama", "ggml"
    llama, ggml = (tree / library_file(library, variant.os) for library in core)
    return Contestant(name, about, llama=llama, ggml=ggml, modules=[tree / module_file(variant)])


def _ours(pipeline: Pipeline, variants: Sequence[Variant], tree: Path) -> Iterator[Contestant]:
    project = pipeline.project
    write_files(tree, contents(pipeline.builder.core))
    for variant in variants:
        write_files(tree, contents(pipeline.builder.module(variant)))
        about = f"{project.name} {project.matrix.version}"
        yield _contestant(variant.name, about, tree, variant)


def _earlier(
    release: ReleaseDir,
    project: Project,
    variants: Sequence[Variant],
    tree: Path,
    not_run: dict[str, str],
) -> Iterator[Contestant]:
    """Its binaries run beside ours: figures of another day would show the machine's drift."""
    platform = project.platform.name
    manifest = release.manifest
    write_files(tree, release.tree(platform, CORE))
    about = f"{manifest.name} {manifest.version}, llama.cpp {manifest.commit[:9]}"
    for variant in variants:
        name = _EARLIER.format(variant.name)
        if _has(release, project, variant):
            write_files(tree, release.tree(platform, f"cpu-{variant.name}"))
            yield _contestant(name, about, tree, variant)
        else:
            not_run[name] = f"is not in {release.folder}"


def _rivals(
    pipeline: Pipeline,
    options: BenchOptions,
    variants: Sequence[Variant],
    trial: Model,
    not_run: dict[str, str],
) -> list[Contestant]:
    builder = pipeline.builder
    found: dict[str, Contestant] = {}

    def enter(name: str, make: Callable[[], list[Contestant]]) -> bool:
        """Returns whether one of the builds crashed."""
        crashed = False
        try:
            for one in (one for one in make() if one.name not in found):
                try:
                    one.do("open", builder.cache.log("bench"), model=trial.path, threads=1)
                    found[one.name] = one
                except Crash as crash:
                    not_run[f"{one.name}, {one.about},"] = f"could not run: {crash}"
                    crashed = True
        except ShipError as error:
            not_run[name] = f"could not run: {error}"
        return crashed

    native = functools.partial(rivals.native_builds, builder, pipeline.gate.host)
    # An old compiler may write instructions that it cannot set up, as GCC 12 does for AMX.
    if rivals.NATIVE not in options.without and enter(rivals.NATIVE, native):
        enter(rivals.NATIVE, functools.partial(native, pinned=True))
    if rivals.CONDA_FORGE not in options.without:
        enter(rivals.CONDA_FORGE, lambda: [rivals.conda_forge(builder)])
    not_run |= dict.fromkeys(options.without, "was left out")
    avx2 = any(variant.name == "avx2" for variant in variants)
    return [one for one in found.values() if avx2 or one.name != rivals.NATIVE_AVX2]
