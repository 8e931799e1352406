import shutil
import sys

import pytest
import yaml

from support.actions import Job, copy_as_artifact, holds, paths


@pytest.fixture
def use(repository, tmp_path):
    """Runs action.yml's own steps, in another repository's job."""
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
