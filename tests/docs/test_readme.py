"""Runs the blocks that install and publish, on the tests' release in place of a clone's dist/."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def follow(repository, dist, cache, model, tmp_path):
    """Runs the shell blocks under a page's headings, and returns what they print."""
    clone = tmp_path / "clone"
    clone.mkdir()
    (clone / "dist").symlink_to(dist)
    (clone / "build_matrix.yaml").symlink_to(repository / "build_matrix.yaml")
    env = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    env["XDG_CACHE_HOME"] = str(tmp_path / "xdg")
    # Compiling NumPy's bytecode would take most of the time.
    env["PIP_COMPILE"] = "0"

    def run(page, *headings):
        text = (repository / page).read_text(encoding="utf-8")
        script = "".join(first_block(text, heading) for heading in headings)
        script = script.replace("/tmp/", f"{shlex.quote(str(tmp_path))}/")
        script = script.replace("~/.cache/llamaship", shlex.quote(str(cache.root)))
        shell = ["bash", "-euo", "pipefail", "-c", script]
        done = subprocess.run(
            shell, cwd=clone, env=env, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def first_block(text, heading):
    section = text.split(f"\n## {heading}\n")[1]
    return re.search(r"(?ms)^```sh\n(.*?)^```$", section)[1]


def test_the_readme_installs_the_binding_and_gets_an_answer(follow):
    output = follow("README.md", "Try it")
    assert re.search(r"(?m)^cpu +avx\w* \(", output)
    assert "fruit" in output


def test_the_first_release_is_published_and_installed(follow):
    output = follow("docs/releasing/first-release.md", "3. Publish it", "4. Install from it")
    assert re.search(r"(?m)^avx\w* passed", output)
