"""Today's llamaship and loader, with a real release that the last released llamaship makes."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile

import pytest

from support.fetching import snapshot

pytestmark = pytest.mark.long
RELEASED = "e63806e"


@pytest.fixture(scope="module")
def old_dist(repository, cache, tmp_path_factory):
    root = tmp_path_factory.mktemp("released")
    done = subprocess.run(["git", "archive", RELEASED], cwd=repository, capture_output=True)  # noqa: PLW1510
    if done.returncode:
        pytest.skip(f"this clone lacks commit {RELEASED}; `git fetch --unshallow` gets it")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(root)
    # That llamaship keeps its records in the cache, so it gets a cache of its own.
    env = os.environ | {"PYTHONPATH": "src", "LLAMASHIP_CACHE": str(cache.root / RELEASED)}
    command = [sys.executable, "-m", "llamaship", "release", "--variant=avx2", "--variant=x64"]
    subprocess.run([*command, "--with-gate"], cwd=root, env=env, check=True)
    return root / "dist"


def test_the_gate_says_which_llamaship_to_use(old_dist, ship, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dist = shutil.copytree(old_dist, tmp_path / "dist")
    status, _, errors = ship("gate", "--dist", dist, "--variant", "avx2")
    assert (status, errors.count("\n"), "llamaship that made" in errors) == (2, 1, True), errors


@pytest.mark.parametrize("layout", ["tree", "flat"])
def test_todays_loader_fetches_it_and_its_own_loader_runs_it(
    old_dist, user, answers, uv_install, tmp_path, layout
):
    fetch = ["-m", "llama_runtime", "fetch", "--from", old_dist / "site", "--layout", layout]
    done = user([*fetch, "--to", tmp_path / "old", "--json"])
    assert json.loads(done.stdout)["parts"] == ["core", "cpu-x64", "cpu-avx2"]
    refusal = user(answers, LLAMA_RUNTIME_DIR=tmp_path / "old", check=False).stderr
    assert refusal.endswith("needs its own loader; install llama-runtime==0.1.0\n")
    its_own = uv_install(tmp_path / "venv", "--no-index", "-f", old_dist, "llama-runtime")
    assert user(answers, program=its_own, LLAMA_RUNTIME_DIR=tmp_path / "old").stdout == "avx2\n"


def test_its_site_verifies_and_knows_its_release(old_dist, ship, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    site = shutil.copytree(old_dist / "site", tmp_path / "site")
    before = snapshot(site / "releases")
    # In a dist's own site, the release is a draft.
    for words in ("0.1.0 is now at", "0.1.0 was already at"):
        status, output, errors = ship("publish", "--dist", old_dist, "--to", site)
        assert (status, words in output) == (0, True), errors
    assert snapshot(site / "releases").items() >= before.items()
    assert ship("publish", "--to", site, "--verify")[0] == 0
