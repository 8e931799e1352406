import os
import re
import sys

import pytest

from llamaship.config.defaults import write_project
from support.actions import Workflow

# It makes the wheel as cibuildwheel does, with `python -m build`, and tests nothing.
CIBUILDWHEEL = """
import subprocess, sys
*_, output, source = sys.argv
subprocess.run([sys.executable, "-m", "build", "-nwo", output, source], check=True)
"""


@pytest.fixture(scope="session")
def caller(tmp_path_factory):
    """A binding's repository with a small matrix: two platforms, and Vulkan for one."""
    (folder := tmp_path_factory.mktemp("caller") / "native").mkdir()
    write_project(folder)
    text = (folder / "build_matrix.yaml").read_text()
    text = re.sub(r", toolchain: (linux-musl|windows|macos)[\w-]+", "", text)
    text = re.sub(r"    (toolchains: .*(cu1|macos)|lavapipe: ).*\n", "", text)
    others = "sse42, avx, avx-f16c, avx-fma, avx2-vnni, avx512, avx512-vnni, avx512-vbmi"
    for old, new in (
        # The tools take too long to build.
        (", tools: true}", f", without: [{others}, avx512-bf16, amx]}}"),
        ("linux-arm}", "linux-arm, without: [dotprod, i8mm, sve, sve2]}"),
    ):
        assert text.count(old) == 1
        text = text.replace(old, new)
    (folder / "build_matrix.yaml").write_text(text)
    return folder


@pytest.fixture(scope="session")
def rehearsal(repository, caller, cache, tmp_path_factory):
    """A full release, with this machine as each Linux runner that it can stand in for."""
    root = tmp_path_factory.mktemp("rehearsal")
    (stand_ins := root / "stand-ins").mkdir()
    (stand_ins / "cibuildwheel.py").write_text(CIBUILDWHEEL)
    (stand_ins / "docker").symlink_to("/bin/true")

    def environment_of(job):
        if job == "wheels":
            path = f"{stand_ins}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
            return {"PYTHONPATH": str(stand_ins), "PATH": path}
        # Only the jobs that compile get this machine's cache; the others start with none.
        return {"LLAMASHIP_CACHE": str(cache.root)} if job in ("build", "gpu") else {}

    def runs(job, runner):
        # The stand-in for cibuildwheel needs no arm64 CPU, and the gate does.
        return runner == "ubuntu-24.04" or job == "wheels"

    workflow = Workflow(repository, caller.parent, root, runs, environment_of)
    workflow.run(".github/workflows/matrix.yml", project="native", set="full")
    return workflow
