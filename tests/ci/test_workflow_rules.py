"""Which jobs run after a failure, and what each is given."""

import pytest
import yaml

from support.act import write_scripts
from support.workflows import FULL, write_workflow

STAGES = ["build", "shares", "gpu", "smoke", "wheels"]
# It stands in for each command of a job, and leaves something in each folder that is uploaded.
COMMAND = """
for folder in pins models part/gate part/evidence objects wheels dist; do
    mkdir -p "$WORK/$folder" && touch "$WORK/$folder/model.gguf"
done
row='{"id": "%s", "platform": "%s", "which": "%s", "runner": "ubuntu-24.04", "number": "1"}'
for stage in build shares gpu smoke wheels; do
    printf "$stage=[$row, $row]\\n" bad bad bad good good good >> "$GITHUB_OUTPUT"
done
[ "$GITHUB_JOB ${PLATFORM:-${WHICH:-bad}}" != "$FAILING bad" ]
"""


@pytest.fixture
def jobs_of(repository):
    def read(name):
        return yaml.safe_load((repository / ".github/workflows" / name).read_bytes())["jobs"]

    return read


@pytest.fixture
def failing(runner_for, tmp_path):
    """Runs matrix.yml for two platforms, of which `bad` fails in that job."""
    write_workflow(tmp_path, "full.yml", FULL)
    runner = runner_for(tmp_path)
    write_scripts(runner.python, llamaship=COMMAND, nox=COMMAND)

    def run(job):
        runner.variables["FAILING"] = job
        return runner.run("full.yml")

    return run


def test_no_job_runs_without_a_plan(failing):
    run = failing("plan")
    assert run.results == {"plan": "failure"}, run.text


@pytest.mark.long
@pytest.mark.parametrize("stage", STAGES)
def test_one_platforms_failure_skips_only_gather(failing, stage):
    run = failing(stage)
    assert (run.succeeded, run.results[f"{stage} bad"]) == (False, "failure")
    others = {job: result for job, result in run.results.items() if not job.endswith(" bad")}
    assert others == dict.fromkeys(["plan", *(f"{name} good" for name in STAGES)], "success")


def test_each_job_that_gates_a_build_has_the_plans_models(jobs_of):
    jobs = jobs_of("matrix.yml")
    for name in ("build", "gpu"):
        steps = jobs[name]["steps"]
        (folder,) = (s["with"]["path"] for s in steps if s.get("with", {}).get("name") == "models")
        (command,) = (step for step in steps if "run" in step)
        assert command["env"]["HF_HUB_CACHE"] == "${{ github.workspace }}/" + folder
