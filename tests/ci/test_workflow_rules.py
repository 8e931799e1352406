"""Which jobs run after a failure, and what is attested."""

import itertools

import pytest
import yaml

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.publish.bundle import bundled
from support.actions import holds
from support.placeholders import write_placeholder_release

STAGES = ["build", "shares", "gpu", "smoke", "wheels"]


@pytest.fixture
def jobs_of(repository):
    return lambda name: yaml.safe_load((repository / ".github/workflows" / name).read_bytes())[
        "jobs"
    ]


def started(jobs, failing):
    """A stage has failed if its job for any one platform has."""
    results = {}
    outputs = dict.fromkeys(STAGES, "[{}]")
    for name, job in jobs.items():
        wanted = job.get("needs", [])
        needs = {n: results[n] for n in ([wanted] if isinstance(wanted, str) else wanted)}
        condition = job.get("if", "'always'")
        ready = "cancelled()" in condition or all(n["result"] == "success" for n in needs.values())
        results[name] = {"result": "skipped", "outputs": outputs}
        if ready and holds(condition, {"needs": needs}):
            results[name]["result"] = "failure" if name in failing else "success"
    return [name for name, job in results.items() if job["result"] != "skipped"]


def test_one_platforms_failure_skips_only_gather(jobs_of):
    jobs = jobs_of("matrix.yml")
    assert started(jobs, []) == ["plan", *STAGES, "gather"]
    assert started(jobs, ["plan"]) == ["plan"]
    for failing in itertools.combinations_with_replacement(STAGES, 2):
        assert started(jobs, failing) == ["plan", *STAGES]


def test_each_job_that_gates_a_build_has_the_plans_models(jobs_of):
    jobs = jobs_of("matrix.yml")
    for name in ("build", "gpu"):
        steps = jobs[name]["steps"]
        (folder,) = (s["with"]["path"] for s in steps if s.get("with", {}).get("name") == "models")
        (command,) = (step for step in steps if "run" in step)
        assert command["env"]["HF_HUB_CACHE"] == "${{ github.workspace }}/" + folder


def test_each_published_file_of_dist_is_attested(jobs_of, tmp_path):
    dist = write_placeholder_release(tmp_path, statuses={"x64": "passed", "cu12": "unverified"})
    patterns = jobs_of("release.yml")["attest"]["steps"][-1]["with"]["subject-path"].split()
    attested = {path for pattern in patterns for path in tmp_path.glob(pattern)}
    with bundled(ReleaseDir(dist)) as bundle:
        published = {dist / name for name in bundle.files if (dist / name).exists()}
    assert any(path.parent.name == "variants" for path in published)
    assert published - attested == set()
