"""Gathers the builds to time, races them, and writes the reports."""

import dataclasses
import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from llamaship.artifacts.component import library_file, module_file
from llamaship.artifacts.descriptors import candidate, target
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.speeds import Comparison, Results, SharedCase, Spread
from llamaship.artifacts.stage import contents, scratch_folder, write_files
from llamaship.bench import models, rivals
from llamaship.bench.contestant import Contestant, Crash
from llamaship.bench.ik import IK, ik_wheel
from llamaship.bench.limits import Probe, compile_probe
from llamaship.bench.models import Model
from llamaship.bench.race import Plan, Race
from llamaship.bench.recipe_options import with_options
from llamaship.bench.shared_cpus import share_cpus
from llamaship.cache import Cache, write_atomically
from llamaship.config.project import Project
from llamaship.config.variants import CORE, Variant
from llamaship.errors import InputError, ShipError
from llamaship.evaluator.cpu import choose, rejection
from llamaship.loader._find.system import describe_system, platform_mismatch
from llamaship.pipeline.steps import Pipeline
from llamaship.process import usable_cpus
from llamaship.report.files import write_reports
from llamaship.report.summary import Summary

_EARLIER = "{} before"
_CHANGED = "{} changed"
# With all that comes before the rounds, the short form stays under five minutes.
_SHORT_SECONDS = 240
_SHORT_TURNS = 3


@dataclass(frozen=True)
class BenchOptions:
    variants: Sequence[str]
    base: Path | None
    against: Path | None
    against_options: Mapping[str, str]
    without: Collection[str]
    models: Sequence[str]
    types: Sequence[str]
    prompt: int
    short: bool
    rounds: int
    threads: int | None


def bench(project: Project, options: BenchOptions, cache: Cache) -> Summary:
    """The summary has no `speed` if a variant failed the gate."""
    plan = _plan(options)
    pipeline = Pipeline(project, cache, ReleaseDir(options.base) if options.base else None)
    earlier = ReleaseDir(options.against) if options.against else None
    variants, not_run = _runnable(pipeline, options.variants)
    if options.short and not options.variants:
        picked = choose(pipeline.gate.host, map(candidate, variants)).cpu
        variants = [variant for variant in variants if variant.name == picked]
    if earlier and not any(_has(earlier, project, variant) for variant in variants):
        raise InputError(f"{earlier.folder} has none of these variants for this machine")
    pipeline.builder.prepare(variants)
    # A wrong answer has no speed.
    summary = pipeline.summary([pipeline.check(variant) for variant in variants])
    if summary.failed:
        return summary
    with scratch_folder(cache.root / "stages") as stage:
        ours = list(_ours(pipeline, variants, stage / "now"))
        best = ours[-1]
        if earlier:
            ours += _earlier(earlier, project, variants, stage / "before", not_run)
        if options.against_options:
            ours += _changed(pipeline, variants, options.against_options, stage)
        timed = _models(pipeline, options, best)
        others = _rivals(pipeline, options, variants, timed[0], not_run)
        race = Race(ours, others, plan, _probe(pipeline, stage, not_run), cache)
        race.run(timed)
        native = next((one for one in others if one.name == rivals.NATIVE), None)
        shared = []
        if options.short or options.models or options.types:
            not_run["shared CPUs"] = "are timed only in the full form"
        else:
            shared = share_cpus(best, native, timed[0], options.rounds, cache, not_run)
    results = _results(pipeline, [variant.name for variant in variants], race, shared, not_run)
    reports = project.root / "reports"
    write_atomically(reports / "bench.json", results.model_dump_json(indent=1) + "\n")
    summary = dataclasses.replace(summary, speed=results)
    write_reports(summary, reports)
    return summary


def _results(
    pipeline: Pipeline,
    names: Sequence[str],
    race: Race,
    shared: list[SharedCase],
    not_run: dict[str, str],
) -> Results:
    project = pipeline.project
    cases = race.cases
    timed = dict.fromkeys(name for case in cases for name in case.tokens_a_second)
    others = [one.name for one in race.rivals]
    not_run |= {o: f"could not run: {cases[0].not_run[o]}" for o in others if o not in timed}
    pairs = [(name, other) for other in others for name in names if other != rivals.NATIVE_AVX2]
    pairs += [("avx2", rivals.NATIVE_AVX2)]
    pairs += [(name, _CHANGED.format(name)) for name in names]
    changes = [
        Comparison.of(cases, name, _EARLIER.format(name))
        for name in names
        if _EARLIER.format(name) in timed
    ]
    return Results(
        name=project.name,
        version=project.matrix.version,
        commit=project.source.commit,
        cpu=pipeline.gate.host["cpu_model"],
        threads=race.plan.threads,
        rounds=race.rounds,
        prompt_tokens=race.plan.prompt,
        generated_tokens=race.plan.generated,
        bandwidth=Spread.of(cases[-1].limits),
        dot_product=race.probe.about if race.probe else None,
        contestants={name: race.entrants[name] for name in timed},
        not_run=not_run,
        cases=cases,
        shared=shared,
        comparisons=[Comparison.of(cases, *pair) for pair in pairs if pair[1] in timed] + changes,
        slower={change.contestant: dict(change.losses) for change in changes if change.losses},
        peak_memory=race.peak_memory,
    )


def _plan(options: BenchOptions) -> Plan:
    plan = Plan(options.rounds, options.threads or _cores(), options.prompt)
    if plan.threads > usable_cpus():
        raise InputError(f"--threads: this machine gives the benchmark {usable_cpus()} CPUs")
    if options.base and options.against_options:
        raise InputError("--against-option compiles a module, and --base forbids that")
    if options.short:
        return dataclasses.replace(plan, turns=_SHORT_TURNS, seconds=_SHORT_SECONDS)
    return plan


def _models(pipeline: Pipeline, options: BenchOptions, quantiser: Contestant) -> list[Model]:
    project = pipeline.project
    real = pipeline.gate.materials.real_model
    labels = {models.REAL: project.model.repository.partition("/")[2].partition("-")[0]}
    tree = project.source.built_tree
    timed = []
    for name, kind in models.choose(options.models, options.types, short=options.short):
        path = models.quantised(name, kind, real, quantiser, tree, pipeline.builder.cache)
        timed.append(Model(labels.get(name, name), kind, path))
    return timed


def _probe(pipeline: Pipeline, folder: Path, not_run: dict[str, str]) -> Probe | None:
    try:
        return compile_probe(pipeline.builder, pipeline.gate.host["cpu_flags"], folder)
    except (ShipError, OSError) as error:
        not_run["the limit for prompts"] = f"could not be measured: {error}"
        return None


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


def _changed(
    pipeline: Pipeline, variants: Sequence[Variant], options: Mapping[str, str], stage: Path
) -> Iterator[Contestant]:
    """Each variant built with other options. It too must pass the gate."""
    project = with_options(pipeline.project, options, stage)
    other = Pipeline(project, pipeline.builder.cache)
    words = " ".join(f"{name}={value}" for name, value in options.items())
    for usual in variants:
        variant = project.variants[usual.name]
        if other.check(variant).status == "failed":
            raise ShipError(f"{variant.name} fails the gate with {words}, so nothing was timed")
        (one,) = _ours(other, [variant], stage / "changed")
        name = _CHANGED.format(variant.name)
        yield dataclasses.replace(one, name=name, about=f"{variant.name} with {words}")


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
    host = pipeline.gate.host
    makers: dict[str, Callable[[], list[Contestant]]] = {
        rivals.NATIVE: lambda: _working_native_builds(pipeline, trial, not_run),
        IK: lambda: [ik_wheel(host, builder.cache)],
        rivals.CONDA_FORGE: lambda: [rivals.conda_forge(builder)],
    }
    found = []
    for name, make in makers.items():
        if name in options.without or (options.short and name == rivals.CONDA_FORGE):
            not_run[name] = "was left out"
            continue
        try:
            found += make()
        except ShipError as error:
            not_run[name] = f"could not run: {error}"
    avx2 = any(variant.name == "avx2" for variant in variants)
    return [one for one in found if avx2 or one.name != rivals.NATIVE_AVX2]


def _working_native_builds(
    pipeline: Pipeline, trial: Model, not_run: dict[str, str]
) -> list[Contestant]:
    """An old compiler may write instructions that it cannot set up, as GCC 12 does for AMX."""
    builder = pipeline.builder
    found: dict[str, Contestant] = {}
    for pinned in (False, True):
        builds = rivals.native_builds(builder, pipeline.gate.host, pinned=pinned)
        for one in (one for one in builds if one.name not in found):
            try:
                one.do("open", builder.cache.log("bench"), model=trial.path, threads=1)
                found[one.name] = one
            except Crash as crash:
                not_run[f"{one.name}, {one.about},"] = f"could not run: {crash}"
        if len(found) == len(builds):
            break
    return list(found.values())
