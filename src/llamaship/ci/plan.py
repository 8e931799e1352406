"""The jobs that a matrix comes to. The workflow only hands each one's values to our commands."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from llamaship.builder.tree.facts import ask_tree
from llamaship.cache import Cache, write_atomically
from llamaship.ci import estimates
from llamaship.config.pin_files import SOURCE_FILE
from llamaship.config.project import Project, toolchain_file, toolchain_name
from llamaship.config.schema import Platform
from llamaship.config.variants import Variant
from llamaship.errors import InputError
from llamaship.pipeline.pinning import at_commit
from llamaship.source import fetch_source
from llamaship.toolchain import is_locked, solve_toolchain

STAGES = ("build", "shares", "gpu", "smoke", "wheels")
Jobs = dict[str, list[dict[str, str]]]

_RUNNERS = {
    ("linux", "x86_64"): "ubuntu-24.04",
    ("linux", "aarch64"): "ubuntu-24.04-arm",
    # Later images have a Visual Studio that nvcc refuses.
    ("windows", "x86_64"): "windows-2022",
    ("windows", "aarch64"): "windows-11-arm",
    ("macos", "aarch64"): "macos-15",
    ("macos", "x86_64"): "macos-15-intel",
}
_MOST_JOBS = 256
_GPU_RUNNER = "glibc", "x86_64"


def planned(project: Project, *, full: bool) -> dict[str, list[Variant]]:
    """By platform: every variant that has a toolchain, or the quick ones."""
    chosen = {
        platform.name: [variant for variant in project.buildable(platform) if full or variant.quick]
        for platform in project.matrix.platforms
        if platform.toolchain
    }
    if not any(chosen.values()):
        raise InputError(f"no platform has a toolchain and a {'' if full else 'quick '}variant")
    return {name: variants for name, variants in chosen.items() if variants}


def with_possible_tools(project: Project, cache: Cache) -> Project:
    """A package that holds plain files may leave out the source of upstream's tools."""
    source = project.source
    if (
        not source.commit_is_tree
        or "tools" in ask_tree(fetch_source(source, project.root, cache)).has
    ):
        return project
    platforms = tuple(p.model_copy(update={"tools": False}) for p in project.matrix.platforms)
    return replace(project, matrix=project.matrix.model_copy(update={"platforms": platforms}))


@dataclass(frozen=True)
class Planned:
    stage: str
    # The row of the workflow's matrix.
    values: dict[str, str]
    cost: estimates.Cost

    @property
    def title(self) -> str:
        words = self.stage, self.values.get("id"), self.values.get("share")
        return " ".join(filter(None, words))


def plan(project: Project, *, full: bool, gpu_runner: str = "") -> list[Planned]:
    if not re.fullmatch(r"(?a)[\w.-]*", gpu_runner):
        raise InputError(f"{gpu_runner[:100]!r} is not one runner's label")
    chosen = planned(project, full=full)
    jobs = [
        job
        for platform in project.matrix.platforms
        if platform.name in chosen
        for job in _jobs_of(project, platform, chosen[platform.name], gpu_runner, full=full)
    ]
    for stage, listed in by_stage(jobs).items():
        if len(listed) > _MOST_JOBS:
            raise InputError(f"{len(listed)} {stage} jobs are more than GitHub's {_MOST_JOBS}")
    cost = estimates.gather(list(chosen.values()), project.matrix.packages)
    return [*jobs, Planned("gather", {}, cost)]


def by_stage(jobs: Sequence[Planned]) -> Jobs:
    return {stage: [job.values for job in jobs if job.stage == stage] for stage in STAGES}


def _jobs_of(
    project: Project,
    platform: Platform,
    variants: Sequence[Variant],
    gpu_runner: str,
    *,
    full: bool,
) -> Iterator[Planned]:
    name = platform.name
    native = platform.runner or _RUNNERS[platform.os, platform.arch]
    # Metal comes from the core's own toolchain, and takes a minute.
    apart = [v for v in variants if toolchain_name(platform, v) != platform.toolchain]
    together = [variant for variant in variants if variant not in apart]
    tools = full and platform.tools
    job = _build_job(project, platform, name, together)
    job["sessions"] += ",tools" if tools else ""
    yield Planned("build", job, estimates.build(together, tools=tools))
    job = {"id": name, "runner": native, "which": "--all", "requires": ""}
    yield Planned("smoke", job, estimates.smoke(together))
    job = {"id": name, "platform": name, "runner": native}
    yield Planned("wheels", job, estimates.wheels(variants))
    for variant in apart:
        job = _build_job(project, platform, f"{name}.{variant.name}", [variant])
        yield Planned("gpu", job, estimates.gpu(variant, project.matrix.packages))
        count = estimates.shard_count(variant)
        for number in range(1, count + 1) if count > 1 else ():
            shard = {"number": str(number), "share": f"{number}/{count}"}
            shard["sessions"] = f"build({variant.name})"
            yield Planned("shares", job | shard, estimates.shard(variant))
        if gpu_runner and variant.gpu and (platform.system.name, platform.arch) == _GPU_RUNNER:
            # By name, so that the job fails if the card cannot run it.
            which = f"--variant={variant.name}"
            requires = "\n".join(variant.gpu.entry.requires)
            job = {"id": job["id"], "runner": gpu_runner, "which": which, "requires": requires}
            yield Planned("smoke", job, estimates.smoke([variant]))


def _build_job(
    project: Project, platform: Platform, name: str, variants: Sequence[Variant]
) -> dict[str, str]:
    pin = project.toolchains[str(toolchain_name(platform, variants[0]))]
    steps = ("build", "audit", "smoke", "package")
    return {
        "id": name,
        "platform": platform.name,
        "runner": _RUNNERS[pin.machine],
        "sessions": ",".join(f"{step}({variant.name})" for step in steps for variant in variants),
    }


def write_pins(project: Project, folder: Path, commit: str, cache: Cache, *, full: bool) -> None:
    """The pins that every job of one run gets: with `commit` if one is given, and with a solution
    for each toolchain that has none yet."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty")
    texts = {}
    if commit:
        source = at_commit(project, commit, cache)
        texts[folder / SOURCE_FILE] = yaml.safe_dump(source.stored())
    chosen = planned(project, full=full)
    used = {
        str(toolchain_name(platform, variant))
        for platform in project.matrix.platforms
        for variant in chosen.get(platform.name, ())
    }
    for name in sorted(name for name in used if not is_locked(project.toolchains[name])):
        cache.progress.note(f"{name} is not locked; this run takes the newest that its specs allow")
        texts[toolchain_file(folder, name)] = solve_toolchain(project.toolchains[name])
    # Each job has this llamaship, and so inherits the same.
    if project.pins.own.is_dir():
        shutil.copytree(project.pins.own, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    else:
        texts.setdefault(folder / SOURCE_FILE, yaml.safe_dump(project.source.stored()))
    for path, text in texts.items():
        write_atomically(path, text)
