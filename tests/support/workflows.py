"""A binding's repository, and a rehearsal of matrix.yml for it."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from llamaship.artifacts.stage import contents, write_files
from llamaship.builder.jobs import plan
from llamaship.config.defaults import DEFAULTS
from llamaship.config.project import load_project
from support.act import COMMIT, LLAMASHIP, Run, commit_all, write_scripts
from support.projects import write_project

# It makes the wheel as cibuildwheel does, with `python -m build`, and tests nothing.
CIBUILDWHEEL = """
import subprocess, sys
*_, output, source = sys.argv
subprocess.run([sys.executable, "-m", "build", "-nwo", output, source], check=True)
"""
NO_ARM = '[ -e "$WORK/part/abi/linux-aarch64.json" ] || exec python -m llamaship "$@"'
# A caller as one writes it by hand.
FULL = f"""
on: push
jobs:
  release:
    uses: {LLAMASHIP}/.github/workflows/matrix.yml@{COMMIT}
    with:
      llamaship-repository: {LLAMASHIP}
      llamaship-ref: "{COMMIT}"
      project: native
      set: full
"""

# With arm64 and the real Vulkan module, which take half an hour of one core to compile.
WHOLE = "whole"
EACH_FORM = ["brief", WHOLE]


@dataclass(frozen=True)
class Rehearsal:
    run: Run
    artifacts: Path
    matrix: Path
    whole: bool


def write_workflow(repository, name, text):
    write_files(repository, {f".github/workflows/{name}": text.encode()})
    commit_all(repository)


def linux_jobs(cache, folder):
    """For a runner's `jobs`. Only those that compile get this machine's cache and records."""
    own = {"LLAMASHIP_CACHE": cache.root, "LLAMASHIP_EVIDENCE": cache.evidence}
    write_scripts(folder, docker="")
    (folder / "cibuildwheel.py").write_text(CIBUILDWHEEL)
    wheels = {"PYTHONPATH": folder, "PATH": folder}
    return {"build": own, "gpu": own, "move": own, "wheels": wheels}


def write_caller(folder, whole):
    """A small matrix: x64, avx2 and Vulkan and, if it is whole, armv8 on a second platform."""
    folder.mkdir()
    write_project(folder)
    text = (folder / "build_matrix.yaml").read_text()
    text = re.sub(r", toolchain: (linux-musl|windows|macos)[\w-]+", "", text)
    text = re.sub(r"    (toolchains: .*(cu1|rocm|macos)|lavapipe: ).*\n", "", text)
    text = re.sub(r", (linux-aarch64|windows-x86_64): \1-vulkan", "", text)
    others = "sse42, avx, avx-f16c, avx-fma, avx2-vnni, avx512, avx512-vnni, avx512-vbmi"
    changes = {
        # The tools take too long to build.
        ", tools: true}": f", without: [{others}, avx512-bf16, amx]}}",
        "linux-arm}": "linux-arm, without: [dotprod, i8mm, sve, sve2]}",
    }
    if not whole:
        changes[", toolchain: linux-aarch64"] = ""
    for old, new in changes.items():
        assert text.count(old) == 1
        text = text.replace(old, new)
    (folder / "build_matrix.yaml").write_text(text)
    return folder


def stand_in_for_vulkan(folder, module, cache):
    """Puts the module into the cache, as what that project's Vulkan recipe builds."""
    recipe = (DEFAULTS / "recipes" / "vulkan.yaml").read_text()
    # CMake would refuse this option, so no real build can have the same key.
    option = f"cmake:\n  STAND_IN_{module.digest[:16].upper()}: ON\n"
    (folder / "recipes" / "vulkan.yaml").write_text(recipe.replace("cmake:\n", option))
    project = load_project(folder / "build_matrix.yaml")
    job = plan(project, project.platform, project.variants["vulkan"])
    assert any(name.startswith("STAND_IN_") for name in job.options)

    def make(entry):
        write_files(entry / "tree", contents(module))

    cache.entry("builds", f"{job.label}-{job.key}", make)


@pytest.fixture(scope="session")
def caller(tmp_path_factory):
    return write_caller(tmp_path_factory.mktemp("caller") / "native", whole=False)


@pytest.fixture(scope="session")
def rehearsal(request, runner_for, cache, stand_in, tmp_path_factory):
    """A full release, with this machine as each Linux runner that it can stand in for.

    Its parameter is one of EACH_FORM. The brief form compiles nothing beyond the quick set.
    """
    whole = request.param == "whole"
    folder = write_caller(tmp_path_factory.mktemp("caller") / "native", whole)
    if not whole:
        stand_in_for_vulkan(folder, stand_in("vulkan"), cache)
    write_workflow(folder.parent, "full.yml", FULL)
    runner = runner_for(folder.parent)
    runner.labels.append("ubuntu-24.04-arm")
    runner.jobs = linux_jobs(cache, tmp_path_factory.mktemp("stand-ins"))
    # The stand-in for cibuildwheel needs no arm64 CPU, and the gate does.
    runner.jobs["smoke"] = {"PATH": write_scripts(folder.with_name("smoke"), llamaship=NO_ARM)}
    run = runner.run("full.yml")
    assert run.succeeded, run.text
    return Rehearsal(run, runner.artifacts, folder / "build_matrix.yaml", whole)
