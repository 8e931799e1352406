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
[ "$GITHUB_JOB" = smoke ] || echo "$GITHUB_JOB ${BASE:-$ATTEMPT}" > "$WORK/part/manifest.json"
row='{"id": "%s", "platform": "%s", "which": "%s", "runner": "ubuntu-24.04", "number": "1"}'
for stage in build shares gpu smoke wheels; do
    good=good$([ $stage != gpu ] || echo .gpu)
    printf "$stage=[$row, $row]\\n" bad bad bad $good good good >> "$GITHUB_OUTPUT"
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

    def run(job, attempt=1):
        runner.variables |= {"FAILING": job, "ATTEMPT": attempt}
        return runner.run("full.yml")

    run.runner = runner
    return run


def test_no_job_runs_without_a_plan(failing):
    run = failing("plan")
    assert run.results == {"plan": "failure"}, run.text


@pytest.mark.long
@pytest.mark.parametrize("stage", STAGES)
def test_one_platforms_failure_skips_only_gather(failing, stage):
    run = failing(stage)
    assert (run.succeeded, run.results[f"{stage} bad"]) == (False, "failure")
    others = {j.removesuffix(".gpu"): r for j, r in run.results.items() if not j.endswith(" bad")}
    assert others == dict.fromkeys(["plan", *(f"{name} good" for name in STAGES)], "success")


@pytest.mark.long
def test_a_gpu_module_is_built_again_only_on_another_base(failing):
    def built(attempt):
        run = failing("none", attempt)
        assert run.succeeded, run.text
        return (failing.runner.artifacts / "part=good.gpu=" / "manifest.json").read_text()

    assert built(1) == "gpu 1\n"
    # As if `build` were not repeated.
    failing.runner.jobs["build"] = {"BASE": 1}
    assert built(2) == "gpu 1\n"
    failing.runner.jobs.clear()
    assert built(3) == "gpu 3\n"


def test_each_job_that_gates_a_build_has_the_plans_models(jobs_of):
    jobs = jobs_of("matrix.yml")
    for name in ("build", "gpu"):
        steps = jobs[name]["steps"]
        (folder,) = (s["with"]["path"] for s in steps if s.get("with", {}).get("name") == "models")
        (command,) = (step for step in steps if "run" in step)
        assert command["env"]["HF_HUB_CACHE"] == "${{ github.workspace }}/" + folder
