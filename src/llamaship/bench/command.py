"""What `bench` does and prints."""

import dataclasses
import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from llamaship.bench import rivals, worker
from llamaship.bench.contestant import Contestant
from llamaship.bench.models import Model, models
from llamaship.bench.race import run_race
from llamaship.bench.results import Comparison, Results, Spread
from llamaship.build.components import CORE, library_file, module_file
from llamaship.cache import Cache, write_atomically
from llamaship.config.project import Project
from llamaship.config.variants import Variant
from llamaship.descriptors import candidate, target
from llamaship.errors import InputError, ShipError
from llamaship.loader._choice import platform_mismatch, rejection
from llamaship.loader._host import describe_system
from llamaship.package.parcel import Parcel
from llamaship.pipeline import Pipeline
from llamaship.process import usable_cpus
from llamaship.report.files import write_reports
from llamaship.report.terminal import TerminalProgress, say, show_failures, table
from llamaship.stage import contents, scratch_folder, write_files

_EARLIER = "{} before"


@dataclass(frozen=True)
class Wish:
    variants: Sequence[str]
    against: Path | None
    without: Collection[str]
    rounds: int
    threads: int | None


def bench(project: Project, wish: Wish, base: Path | None) -> None:
    cache, threads = Cache.of_user(TerminalProgress()), wish.threads or _cores()
    if threads > usable_cpus():
        raise InputError(f"--threads: this machine gives the benchmark {usable_cpus()} CPUs")
    pipeline = Pipeline(project, cache, Parcel(base) if base else None)
    earlier = Parcel(wish.against) if wish.against else None
    variants, not_run = _runnable(pipeline, wish.variants)
    if earlier and not any(_has(earlier, project, variant) for variant in variants):
        raise InputError(f"{earlier.folder} has none of these variants for this machine")
    pipeline.workshop.prepare(variants)
    # A wrong answer has no speed.
    summary = pipeline.summary([pipeline.check(variant) for variant in variants])
    if summary.failed:
        show_failures(summary)
        raise ShipError(f"{', '.join(summary.failed)} failed the gate, so nothing was timed")
    with scratch_folder(cache.root / "stages") as stage:
        ours = list(_ours(pipeline, variants, stage / "now"))
        before = list(_earlier(earlier, project, variants, stage / "before", not_run))
        real = project.model.repository.partition("/")[2].partition("-")[0]
        timed = models(real, pipeline.gate.real_model, ours[-1], project.source.tree, cache)
        others = _rivals(pipeline, wish, variants, timed[0], not_run)
        race = run_race([*ours, *before, *others], timed, wish.rounds, threads, cache)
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
        rounds=wish.rounds,
        prompt_tokens=worker.PROMPT,
        generated_tokens=worker.GENERATED,
        bandwidth=Spread.of(race.bandwidths),
        contestants=race.entrants,
        not_run=not_run,
        cases=race.cases,
        comparisons=[*(Comparison.of(race.cases, *pair) for pair in pairs), *changes],
        slower={change.contestant: dict(change.losses) for change in changes if change.losses},
    )
    reports = project.root / "reports"
    write_atomically(reports / "bench.json", results.model_dump_json(indent=1) + "\n")
    write_reports(dataclasses.replace(summary, speed=results), reports)
    _show(results)
    say(f"\nWrote bench.json and report.html in {reports}/")
    if results.slower:
        lines = [
            f"\n  {name}: {case} {ratio}"
            for name, losses in results.slower.items()
            for case, ratio in losses.items()
        ]
        raise ShipError(f"slower than the release in {wish.against}:{''.join(lines)}")


def _cores() -> int:
    """A second thread on one core only slows ggml down."""
    if sys.platform != "linux":
        return usable_cpus()
    cpus = (Path(f"/sys/devices/system/cpu/cpu{cpu}") for cpu in os.sched_getaffinity(0))
    lists = (cpu / "topology" / "thread_siblings_list" for cpu in cpus)
    return len({file.read_bytes() if file.exists() else file for file in lists})


def _runnable(pipeline: Pipeline, names: Sequence[str]) -> tuple[list[Variant], dict[str, str]]:
    project, base = pipeline.project, pipeline.workshop.base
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


def _has(parcel: Parcel, project: Project, variant: Variant) -> bool:
    return parcel.archive(project.platform.name, f"cpu-{variant.name}") in parcel.hashes


def _contestant(name: str, about: str, release: str, tree: Path, variant: Variant) -> Contestant:
    core = "llama", f"{release.replace('-', '_')}-ggml"
    llama, ggml = (tree / library_file(library, variant.os) for library in core)
    return Contestant(name, about, llama, ggml, [tree / module_file(variant)])


def _ours(pipeline: Pipeline, variants: Sequence[Variant], tree: Path) -> Iterator[Contestant]:
    project = pipeline.project
    write_files(tree, contents(pipeline.workshop.core))
    for variant in variants:
        write_files(tree, contents(pipeline.workshop.module(variant)))
        about = f"{project.name} {project.matrix.version}"
        yield _contestant(variant.name, about, project.name, tree, variant)


def _earlier(
    parcel: Parcel | None,
    project: Project,
    variants: Sequence[Variant],
    tree: Path,
    not_run: dict[str, str],
) -> Iterator[Contestant]:
    """Its binaries run beside ours: figures of another day would show the machine's drift."""
    if parcel is None:
        return
    platform, manifest = project.platform.name, parcel.manifest
    write_files(tree, parcel.tree(platform, CORE))
    about = f"{manifest.name} {manifest.version}, llama.cpp {manifest.commit[:9]}"
    for variant in variants:
        name = _EARLIER.format(variant.name)
        if _has(parcel, project, variant):
            write_files(tree, parcel.tree(platform, f"cpu-{variant.name}"))
            yield _contestant(name, about, manifest.name, tree, variant)
        else:
            not_run[name] = f"is not in {parcel.folder}"


def _rivals(
    pipeline: Pipeline,
    wish: Wish,
    variants: Sequence[Variant],
    trial: Model,
    not_run: dict[str, str],
) -> list[Contestant]:
    workshop, found = pipeline.workshop, []
    makers: Mapping[str, Callable[[], list[Contestant]]] = {
        rivals.NATIVE: lambda: rivals.native_builds(workshop, pipeline.gate.host),
        rivals.CONDA_FORGE: lambda: [rivals.conda_forge(workshop)],
    }
    for name, make in makers.items():
        not_run[name] = "was left out"
        if name in wish.without:
            continue
        try:
            made = make()
            made[0].do("open", workshop.cache.log("bench"), model=trial.path, threads=1)
        except ShipError as error:
            not_run[name] = f"could not run: {error}"
        else:
            del not_run[name]
            found += made
    avx2 = any(variant.name == "avx2" for variant in variants)
    return [one for one in found if avx2 or one.name != rivals.NATIVE_AVX2]


def _show(results: Results) -> None:
    say(f"\nTokens a second on {results.cpu}, {results.threads} threads: prompt / generation")
    pairs = list(zip(results.cases[::2], results.cases[1::2], strict=True))
    table(
        ["", *(f"{case.model} {case.type}" for case, _ in pairs)],
        (
            [name, *(" / ".join(f"{case.speed(name):.0f}" for case in pair) for pair in pairs)]
            for name in results.contestants
        ),
    )
    if results.comparisons:
        say(f"\nRatios: the median of {results.rounds} rounds, and their quartiles")
        table(
            ("variant", "against", "geometric mean", "lowest", "in"),
            (
                (one.contestant, one.baseline, str(one.geometric_mean), str(ratio), case)
                for one in results.comparisons
                for case, ratio in [one.worst]
            ),
        )
    last = results.cases[-1]
    best = max(results.contestants, key=last.speed)
    share, whole = results.bandwidth_share(last, best), results.bandwidth.median / 1e9
    say(f"\nMemory reads at {whole:.1f} GB/s; {best} uses {share:.0%} of that in {last.label}.")
    for name in (rivals.NATIVE, rivals.NATIVE_AVX2, rivals.CONDA_FORGE):
        if name in results.contestants:
            say(f"{name} is {results.contestants[name].about}")
    for name, why in results.not_run.items():
        say(f"Not timed: {name} {why}")
