"""The generated callers with `act`, as far as they go without a compiler."""

import shutil

import pytest

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.publish.bundle import bundled
from support.act import COMMIT, ORIGIN, commit_all
from support.github_stand_in import GitHubStandIn
from support.placeholders import write_placeholder_release


@pytest.fixture
def runner(runner_for, ship, tmp_path, monkeypatch):
    (folder := tmp_path / "binding").mkdir()
    monkeypatch.chdir(folder)
    assert ship("init", "--llamaship", ORIGIN)[0] == 0
    commit_all(folder)
    return runner_for(folder)


def test_the_check_fails_if_a_workflow_is_stale(runner, tmp_path):
    file = tmp_path / "binding" / ".github" / "workflows" / "llamaship-pin.yml"
    # As a bot that knows only `uses` would leave it.
    file.write_text(file.read_text().replace(f"@{COMMIT}", f"@{'2' * 40}"))
    commit_all(tmp_path / "binding")
    run = runner.run("llamaship-check.yml", "pull_request")
    assert run.results == {"plan": "failure"}, run.text
    assert "\n  .github/workflows/llamaship-pin.yml\nRun `llamaship workflows`" in run.logs["plan"]


def test_what_is_published_has_been_attested(runner, serve, tmp_path):
    statuses = {"x64": "passed", "cu12": "unverified"}
    dist = write_placeholder_release(tmp_path / "built", statuses=statuses)
    shutil.copytree(dist, runner.artifacts / "dist", ignore=shutil.ignore_patterns("site"))
    # The artifact takes the place of the jobs that build.
    caller = tmp_path / "binding" / ".github" / "workflows" / "llamaship-release.yml"
    before, _, rest = caller.read_text().partition("  prepare:\n")
    caller.write_text(before + rest[rest.index("  publish:\n") :].replace("needs: full", ""))
    matrix = tmp_path / "binding" / "build_matrix.yaml"
    matrix.write_text(matrix.read_text().replace("gpu_variants: []", "gpu_variants: [cu12]"))
    commit_all(tmp_path / "binding")
    github = GitHubStandIn(serve)
    runner.variables["GITHUB_API_URL"] = github.api

    run = runner.run(caller.name, ref="refs/tags/v0.1.0")
    assert run.results == {"attest": "success", "publish": "success"}, run.text
    with bundled(ReleaseDir(dist)) as bundle:
        published = [dist / name for name in bundle.files if (dist / name).exists()]
    assert any(path.parent.name == "variants" for path in published)
    names = {path.name for path in published}
    assert names <= set(runner.attested.read_text().splitlines())
    assert names - {"report.html"} <= github.files_of(*github.releases.values()).keys()
