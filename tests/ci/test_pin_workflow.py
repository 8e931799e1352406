"""pin.yml's own steps, with real git, and stand-ins for `gh` and for `llamaship pin`."""

import itertools
import os
import shutil
import subprocess

import pytest
import yaml

from support.actions import Job, holds

REPORT = "    $(touch ran) `touch ran` ${{ github.token }} \"'\nEOF\n"
STAND_INS = {
    "llamaship": """
        [ "$1 $2 $3 $4" = "pin llama-cpp-python --cases --report" ]
        mkdir -p "${5%/*}"
        printf %s "$REPORT$NEWEST" > "$5"
        printf %s "$NEWEST" > pins/source.yaml
    """,
    "gh": """
        echo "$1 $2" >> "$STATE/calls"
        case "$1" in
            api) [ ! -e "$STATE/body" ] || echo 7 ;;
            pr) cp "${@: -1}" "$STATE/body" ;;
        esac
    """,
}


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True)


@pytest.fixture
def origin(tmp_path):
    (folder := tmp_path / "origin").joinpath("pins").mkdir(parents=True)
    (folder / "pins" / "source.yaml").write_text("1")
    for command in ("init -qb main", "add .", "commit -qm Start"):
        git(folder, *command.split())
    return folder


@pytest.fixture
def weekly(repository, origin, tmp_path):
    """Returns what `gh` was asked to change."""
    jobs = yaml.safe_load((repository / ".github/workflows/pin.yml").read_text())["jobs"]
    (stand_ins := tmp_path / "stand-ins").mkdir()
    for name, script in STAND_INS.items():
        (stand_ins / name).write_text(f"#!/bin/bash -e\n{script}")
        (stand_ins / name).chmod(0o755)
    numbers = itertools.count()

    def start(context, newest):
        settings = {"PATH": f"{stand_ins}:{os.environ['PATH']}", "STATE": str(tmp_path)}
        settings |= {"REPORT": REPORT, "NEWEST": newest, "GITHUB_REF_NAME": "main"}
        job = Job(tmp_path / f"job-{next(numbers)}", context, settings)
        git(job.workspace, "clone", "-q", "--depth=1", origin.as_uri(), ".")
        return job

    def run(newest):
        (tmp_path / "calls").write_text("")
        move = start({}, newest)
        move.run(next(step for step in jobs["move"]["steps"] if step.get("id") == "pin"))
        context = {"needs": {"move": {"outputs": move.expand(jobs["move"]["outputs"])}}}
        if holds(jobs["propose"]["if"], context):
            propose = start(context, newest)
            shutil.copytree(move.folder / "temp" / "pin", propose.folder / "temp" / "pin")
            propose.run(jobs["propose"]["steps"][-1])
        calls = (tmp_path / "calls").read_text().splitlines()
        return [call for call in calls if call.startswith(("pr", "workflow"))]

    return run


def test_it_opens_one_pull_request_and_keeps_it_current(weekly, origin, tmp_path):
    def commits():
        return git(origin, "log", "--format=%an", "main..move-the-pin").splitlines()

    assert weekly("1") == []
    assert weekly("2") == ["pr create", "workflow run"]
    assert (tmp_path / "body").read_text() == f"{REPORT}2"
    assert weekly("2") == ["pr edit"]

    for command in ("switch -q move-the-pin", "commit -qm Fix --allow-empty", "switch -q main"):
        git(origin, *command.split())
    assert weekly("3") == ["pr edit", "workflow run"]
    assert commits() == ["github-actions[bot]", "Test", "github-actions[bot]"]
    assert git(origin, "show", "move-the-pin:pins/source.yaml") == "3"
    assert (tmp_path / "body").read_text() == f"{REPORT}3"

    # Once it is closed, the next one starts from main.
    (tmp_path / "body").unlink()
    assert weekly("4") == ["pr create", "workflow run"]
    assert commits() == ["github-actions[bot]"]
    assert not list(tmp_path.rglob("ran"))
