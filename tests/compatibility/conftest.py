"""The samples in tests/data/released, put back together."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from compatibility import archives
from llamaship.artifacts.stage import write_files


@pytest.fixture(scope="session")
def samples(repository, tmp_path_factory):
    """Tests share it: `released` is a copy to change."""
    root = tmp_path_factory.mktemp("samples") / "released"
    shutil.copytree(repository / "tests" / "data" / "released", root)
    dist = root / "dist"
    for file in dist.glob("archives/*"):
        write_files(root / "runtime", archives.members(file))
    shutil.copy(root / "fetched.json", root / "runtime")
    for file in list(dist.rglob(f"*{archives.SUFFIX}")):
        archives.from_text(file)
    home = root / "site" / "releases" / "llama-runtime" / "0.1.0"
    others = shutil.ignore_patterns("evidence", "gate")
    shutil.copytree(dist, home, ignore=others, dirs_exist_ok=True)
    shutil.copytree(root / "verdicts", root / "cache" / "llama-runtime" / "selftest")
    return root


@pytest.fixture
def released(samples, tmp_path, monkeypatch):
    """A copy of the samples, whose project is the current folder."""
    root = shutil.copytree(samples, tmp_path / "released")
    monkeypatch.chdir(root / "project")
    return root


@pytest.fixture
def loader(released):
    """Runs `llama-runtime` on the stand-in machine, with the sample's runtime and verdicts."""

    def run(*arguments, status=0, python=(), **settings):
        environment = {
            "PATH": os.defpath,
            "XDG_CACHE_HOME": released / "cache",
            "LLAMA_RUNTIME_DIR": released / "runtime",
            "LLAMA_RUNTIME_GPU": "none",
        }
        done = subprocess.run(
            [sys.executable, *python, Path(__file__).with_name("machine.py"), *arguments],
            env=environment | settings,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    return run
