"""Today's loader and gate on a real release that the first released llamaship makes."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile

import pytest

pytestmark = pytest.mark.long
RELEASED = "f49cfc8"
LOAD = "import llama_runtime; runtime = llama_runtime.load(); print(runtime.cpu, runtime.gpu)"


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


@pytest.fixture
def old_tree(old_dist, tmp_path):
    for path in old_dist.glob("archives/*"):
        with tarfile.open(path) as archive:
            archive.extractall(tmp_path / "old")
    return tmp_path / "old"


def change(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def test_the_gate_takes_it(old_dist, ship, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dist = shutil.copytree(old_dist, tmp_path / "dist")
    status, output, errors = ship("gate", "--dist", dist, "--variant", "avx2")
    assert (status, "passed" in output) == (0, True), errors


def test_its_runner_still_serves_the_self_test(old_tree, user, answers, mutant):
    change(old_tree / "components" / "cpu-avx2.json", status="unverified")
    assert user(LOAD, LLAMA_RUNTIME_DIR=old_tree).stdout == "avx2 None\n"
    refusal = user(answers, LLAMA_RUNTIME_DIR=old_tree, check=False).stderr
    assert "install llama-runtime==0.1.0" in refusal
    shutil.copy(mutant("q3_K-lane"), old_tree / "lib")
    done = user(LOAD, LLAMA_RUNTIME_DIR=old_tree)
    assert (done.stdout, "wrong logits for q3_K" in done.stderr) == ("x64 None\n", True)


def test_check_does_not_blame_it_for_a_step_that_it_lacks(old_tree, user, model):
    command = ["-m", "llama_runtime", "check", str(model), "--json"]
    report = json.loads(user(command, LLAMA_RUNTIME_DIR=old_tree, check=False).stdout)
    assert report["verdict"] == "inconclusive"
    assert "its operations cannot be compared here" in report["message"]


def test_its_runner_still_lists_the_cards(old_tree, user, drivers):
    code = """
        import json
        from llama_runtime._gpu.loading import Gpus, Installation
        survey = Gpus(Installation()).survey
        survey.ask(["cuda", "vulkan"])
        print(json.dumps([survey.host, survey.libraries], sort_keys=True))
    """
    cards = {"STAND_IN_CUDA": "9.0:H100", "STAND_IN_VULKAN": "1:8086:Iris,2:1002:Radeon"}
    machine = {"LD_LIBRARY_PATH": drivers, "STAND_IN_DRIVER": 13000, **cards}
    old = json.loads(user(code, LLAMA_RUNTIME_DIR=old_tree, **machine).stdout)
    assert [card["name"] for card in old[0]["gpus"]] == ["H100", "Iris", "Radeon"]
    new = json.loads(user(code, **machine).stdout)
    # The old runner does not report this, and its verdicts do not depend on it.
    del new[0]["system_release"]
    assert old == new
