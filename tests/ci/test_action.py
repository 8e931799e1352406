"""action.yml's own steps, in another repository's job."""

import shutil
import subprocess
import sys

import pytest
import yaml

from support.actions import Job, copy_as_artifact, holds, paths


@pytest.fixture
def use(repository, tmp_path):
    action, saved = yaml.safe_load((repository / "action.yml").read_text()), tmp_path / "saved"

    def run(name, **given):
        inputs = {key: entry["default"] for key, entry in action["inputs"].items()} | given
        github = {"action_path": str(repository)}
        job = Job(tmp_path / name, {"inputs": inputs, "github": github}, {})
        steps, cached = job.context["steps"], None
        steps["python"] = {"outputs": {"python-path": sys.executable}}
        # The first two install Python and llamaship.
        for step in action["runs"]["steps"][2:]:
            if "if" in step and not holds(step["if"], job.context):
                continue
            if "run" in step:
                job.run(step)
                continue
            cached = job.expand(step["with"])
            path, without = paths(cached["path"], job.workspace)
            if hit := (saved / cached["key"]).exists():
                shutil.copytree(saved / cached["key"], path)
            steps[step["id"]] = {"outputs": {"cache-hit": "true" if hit else ""}}
        if cached:
            copy_as_artifact(path, saved / cached["key"], without)
        return job, job.expand({key: entry["value"] for key, entry in action["outputs"].items()})

    return run


def test_it_builds_once_and_then_takes_the_cache(use, caller, project, answers, model):
    matrix = str(caller / "build_matrix.yaml")
    _, first = use("first", matrix=matrix)
    job, second = use("second", matrix=matrix)
    assert (first["cache-hit"], second["cache-hit"], "package" in job.log) == ("", "true", False)
    assert (second["cpu"], second["gpu"], second["status"]) == ("avx2", "", "passed")
    assert not list(job.folder.rglob("releases.json"))
    assert second["commit"] == project.source.commit
    assert job.environment["LLAMA_RUNTIME_DIR"] == second["runtime-dir"]
    environment = job.environment | {"PYTHONPATH": second["loader-wheel"], "MODEL": str(model)}
    assert subprocess.check_output([sys.executable, "-c", answers], env=environment) == b"avx2\n"


def test_it_takes_this_runners_part_of_a_gathered_release(use, rehearsal):
    job, outputs = use("job", dist=str(rehearsal.artifacts / "dist"), path="$(id) runtime")
    assert outputs["lib-dir"] == str(job.workspace / "$(id) runtime" / "lib")
    assert outputs["cpu"] == "avx2"


def test_a_damaged_release_leaves_nothing(ship, dist, tmp_path):
    copy = shutil.copytree(dist, tmp_path / "dist")
    next(copy.glob("archives/*avx2*")).write_bytes(b"<html>")
    status, _, errors = ship("install", "--dist", copy, "--to", tmp_path / "out" / "runtime")
    assert (status, "is not the file that manifest.json lists" in errors) == (1, True)
    assert not list((tmp_path / "out").iterdir())
    assert ship("install", "--dist", dist, "--to", copy)[0] == 2
