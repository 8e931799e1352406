"""What the commands for workflows do and print."""

import json
from collections.abc import Sequence
from pathlib import Path

from llamaship.cache import Cache, digest, folder_hashes
from llamaship.ci import github
from llamaship.ci.gather import Pile, gather
from llamaship.ci.install import install
from llamaship.ci.plan import plan, write_pins
from llamaship.ci.reproduce import reproduce
from llamaship.ci.wheels import build_wheels
from llamaship.config.defaults import DEFAULTS
from llamaship.config.project import Project
from llamaship.errors import InputError
from llamaship.loader._host import describe_system
from llamaship.report.files import append_job_summary
from llamaship.report.terminal import TerminalProgress, say, show_summary


def _cache() -> Cache:
    return Cache.of_user(TerminalProgress())


def show_plan(
    project: Project, full: bool, gpu_runner: str, commit: str, pins: Path | None
) -> None:
    jobs = plan(project, full=full, gpu_runner=gpu_runner.strip())
    if pins:
        write_pins(project, pins, commit.strip(), _cache(), full=full)
    elif commit:
        raise InputError("--commit needs --pins, the folder that gets the changed pins")
    github.set_outputs({stage: json.dumps(listed) for stage, listed in jobs.items()})
    print(json.dumps(jobs, indent=2))


def make_wheels(project: Project, parts: Path, platform: str | None, output: Path) -> None:
    shelf = Pile(project, parts).shelf(project.for_platform(platform).platform.name)
    build_wheels(project, shelf, output, _cache())
    say(f"Wrote the tested wheels to {output}/")


def gather_parts(
    project: Project, parts: Path, wheels: Path | None, dist: Path, full: bool
) -> None:
    for summary in gather(project, parts, wheels, dist, _cache(), full=full):
        say(f"\n{summary.platform}")
        show_summary(summary)
        append_job_summary(summary)
    say(f"\nWrote {dist}/ with manifest.json")


def install_runtime(dist: Path, folder: Path) -> None:
    values = install(dist, folder)
    github.set_variables({values.pop("variable"): values["runtime-dir"]})
    github.set_outputs(values)
    print(json.dumps(values, indent=2))


def show_key(project: Project, variants: Sequence[str]) -> None:
    """Changes whenever `release` could give other files."""
    host, code = describe_system(), Path(__file__).parents[1]
    key = digest(
        project.matrix.model_dump(),
        sorted(variant.name for variant in project.for_platform().select(variants)),
        [
            folder_hashes(folder)
            for folder in (project.pins, project.root / "recipes", DEFAULTS / "recipes")
        ],
        [folder_hashes(code, pattern) for pattern in ("**/*.py", "**/*.html", "native/**/*")],
    )
    github.set_outputs({"key": (name := f"llamaship-{host['os']}-{host['arch']}-{key[:32]}")})
    print(name)


def compare_builds(project: Project, arguments: Sequence[str]) -> None:
    hashes = reproduce(project, arguments, _cache())
    for name, sha256 in hashes.items():
        say(f"{sha256}  {name}")
    say(f"Both builds gave these {len(hashes)} files, byte for byte.")
