"""The matrix's own checks: commands that run against a staged variant."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from llamaship.config.schema import Check
from llamaship.evidence import Result
from llamaship.loader._runner import describe_exit
from llamaship.process import relevant_lines, started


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
