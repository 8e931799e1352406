"""The matrix's own checks: commands that run against a staged variant."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from llamaship.artifacts.evidence import Result
from llamaship.artifacts.loader_files import loader_files
from llamaship.artifacts.stage import write_files
from llamaship.cache import Cache
from llamaship.config.project import Project
from llamaship.config.schema import Check
from llamaship.config.variants import Variant
from llamaship.process import relevant_lines, started
from llamaship.smoke.own.models import model_checks
from llamaship.smoke.runner import describe_exit


def run_checks(
    project: Project, variant: Variant, tree: Path, model: Path, why_not: str | None, cache: Cache
) -> list[Result]:
    """`why_not` says why the variant cannot run on this machine."""
    gate = project.matrix.gate
    if why_not:
        skipped = why_not if variant.gpu else f"{variant.name} {why_not}"
        return [Result(group="own checks", case=name, skipped=skipped) for name in gate.own_names]
    write_files(tree / "python" / project.package, loader_files(project))
    prefix = project.package.upper()
    paths = [str(tree / "python"), os.environ.get("PYTHONPATH")]
    settings = {
        f"{prefix}_DIR": str(tree),
        f"{prefix}_CPU": "" if variant.gpu else variant.name,
        f"{prefix}_GPU": variant.name if variant.gpu else "none",
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "LLAMASHIP_MODEL": str(model),
    }
    results = []
    for check in (*gate.checks, *model_checks(project)):
        log = cache.log(f"check-{check.name}-{variant.name}")
        with cache.progress.task(f"check {variant.name} with {check.name}"):
            results.append(run_check(check, project.root, settings, log))
    return results


def run_check(check: Check, cwd: Path, settings: Mapping[str, str], log: Path) -> Result:
    """No shell is involved. `{python}` stands for the Python that runs llamaship."""
    command = [sys.executable if part == "{python}" else part for part in check.run]
    environment = {**os.environ, **settings}
    try:
        with (
            log.open("wb") as file,
            started(command, cwd=cwd, env=environment, stdout=file, stderr=file) as child,
        ):
            status = child.wait(check.timeout)
        problem = f"ended with {describe_exit(status)}" if status else None
    except subprocess.TimeoutExpired:
        problem = f"hung: no end within {check.timeout} s"
    except OSError as error:
        problem = f"could not start: {error}"
    if problem and (output := log.read_text("utf-8", "replace").strip()):
        problem += f"\n{relevant_lines(output.splitlines())}\n  The full log is {log}"
    return Result(group="own checks", case=check.name, problem=problem)
