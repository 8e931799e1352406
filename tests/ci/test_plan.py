import json
import os
import re
import subprocess
import sys

import pytest
import yaml

from llamaship.ci import github
from llamaship.ci.plan import by_stage, plan
from llamaship.errors import InputError


def packaged(jobs):
    return [
        (job["platform"], session.removeprefix("package(").removesuffix(")"))
        for job in jobs["build"] + jobs["gpu"]
        for session in job["sessions"].split(",")
        if session.startswith("package")
    ]


@pytest.mark.parametrize("full", [False, True])
def test_each_variant_is_built_by_one_job(folder, ship, full):
    rows = json.loads(ship("list", "--json")[1])
    wanted = [
        (r["platform"], r["variant"]) for r in rows if r["buildable"] and (full or r["quick"])
    ]
    jobs = json.loads(ship("plan", "--set", "full" if full else "quick")[1])
    assert sorted(packaged(jobs)) == sorted(wanted)
    assert bool(jobs["gpu"]) == bool(jobs["shares"]) == full
    with_tools = [job["id"] for job in jobs["build"] if "tools" in job["sessions"].split(",")]
    assert with_tools == ["linux-x86_64"] * full


def test_where_each_job_runs(project):
    jobs = by_stage(plan(project, full=True, gpu_runner="big-gpu"))
    runners = {stage: {job["id"]: job["runner"] for job in jobs[stage]} for stage in jobs}
    assert runners["wheels"] == {
        "linux-x86_64": "ubuntu-24.04",
        "linux-aarch64": "ubuntu-24.04-arm",
        "linux-musl-x86_64": "ubuntu-24.04",
        "windows-x86_64": "windows-2022",
        "windows-arm64": "windows-11-arm",
        "macos-arm64": "macos-15",
        "macos-x86_64": "macos-15-intel",
    }
    on_gpu = [f"linux-x86_64.{name}" for name in ("vulkan", "rocm7", "cu11", "cu12", "cu13")]
    assert runners["smoke"] == runners["wheels"] | dict.fromkeys(on_gpu, "big-gpu")
    assert runners["build"]["windows-x86_64"] == runners["build"]["linux-aarch64"] == "ubuntu-24.04"
    assert runners["gpu"]["windows-x86_64.cu12"] == "windows-2022"
    assert runners["gpu"]["windows-x86_64.cu11"] == "windows-2022"
    assert runners["gpu"]["windows-x86_64.vulkan"] == "ubuntu-24.04"
    assert ("macos-arm64", "metal") in packaged(jobs | {"gpu": []})
    with pytest.raises(InputError, match="not one runner's label"):
        plan(project, full=True, gpu_runner='a", "b')


def test_no_cuda_job_has_more_than_its_share(project):
    # An architecture is given 100 minutes, and a job has 225 of them after its setup. So the 10
    # architectures of cu11 need five jobs, the 12 of cu12 six, and the 8 of cu13 four.
    found = {}
    for job in by_stage(plan(project, full=True))["shares"]:
        found.setdefault(job["id"], []).append(job["share"])
    assert found == {
        f"{system}-x86_64.{name}": [f"{number + 1}/{count}" for number in range(count)]
        for system in ("linux", "windows")
        for name, count in (("cu11", 5), ("cu12", 6), ("cu13", 4))
    } | {
        # Seven architectures; and 23 targets of 120 minutes.
        name: [f"{number + 1}/{count}" for number in range(count)]
        for name, count in (("linux-aarch64.cu13", 4), ("linux-x86_64.rocm7", 13))
    }


def test_each_job_leaves_a_third_of_its_time_and_disk(folder, ship, edit, repository):
    jobs = yaml.safe_load((repository / ".github/workflows/matrix.yml").read_text())["jobs"]
    _, _, printed = ship("plan", "--set", "full", "--gpu-runner", "gpu")
    rows = [line.split() for line in printed.splitlines()[2:-1]]
    assert {row[0] for row in rows} == jobs.keys() - {"plan"}
    for stage, *_, minutes, gigabytes in rows:
        assert int(minutes) <= jobs[stage]["timeout-minutes"] * 2 / 3 <= 240, stage
        assert float(gigabytes) <= 14 * 2 / 3, stage
    edit("compression: zstd", "compression: none")
    assert "gpu linux-x86_64.cu13 leaves less than a third" in ship("plan", "--set", "full")[2]


def test_the_plan_ends_with_its_totals(folder, ship):
    *_, last = lines = ship("plan", "--set", "full")[2].splitlines()
    jobs, minutes = re.fullmatch(r"In all: (\d+) jobs and about ([\d,]+) minutes", last).groups()
    # Three for each of seven platforms, 11 GPU modules with 47 shards, and gather.
    assert int(jobs) == 3 * 7 + 11 + 47 + 1
    listed = sum(int(line.split()[-2]) for line in lines[2:-1])
    assert int(minutes.replace(",", "")) == pytest.approx(listed, abs=int(jobs) / 2)


@pytest.mark.parametrize(
    "platform", ["linux-x86_64", "linux-aarch64", "windows-x86_64", "macos-arm64"]
)
def test_nox_has_each_session_of_the_plan(project, repository, platform):
    jobs = by_stage(plan(project, full=True))
    mine = [j for j in jobs["build"] + jobs["gpu"] if j["platform"] == platform]
    sessions = ",".join(job["sessions"] for job in mine)
    command = [sys.executable, "-m", "nox", "-l", "--json", "--", "--platform", platform]
    output = subprocess.check_output(
        command, cwd=repository, env=os.environ | {"NOXSESSION": sessions}
    )
    assert {row["session"] for row in json.loads(output)} == set(sessions.split(","))


def test_each_step_of_the_workflow_is_one_command_of_ours(repository):
    jobs = yaml.safe_load((repository / ".github/workflows/matrix.yml").read_text())["jobs"]
    scripts = [step["run"] for job in jobs.values() for step in job["steps"] if "run" in step]
    scripts.remove("sudo rm -rf /usr/local/lib/android")
    # `plan` also checks the caller's workflows.
    assert len(scripts) == len(jobs) + 1
    for script in scripts:
        assert script.startswith(("llamaship ", "nox "))
        assert not set(script) & set("\n;|&`({")


@pytest.mark.parametrize("value", ["a\nb=c", "a\r", "a\u2028"])
def test_a_value_cannot_add_a_line_for_the_workflow(tmp_path, monkeypatch, value):
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "output"))
    with pytest.raises(InputError):
        github.set_outputs({"good": "1", "name": value})
    assert not (tmp_path / "output").exists()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("toolchain: linux-aarch64", "toolchain: linux-x86_64", "not for linux-aarch64"),
        ("toolchain: linux-musl-x86_64", "toolchain: linux-x86_64", "not for linux-musl-x86_64"),
        ("toolchain: windows-x86_64,", "toolchain: windows-x86_64-cu12,", "the core needs MinGW"),
        ('aarch64, macos: "14.0",', "aarch64,", "macos"),
        ("adds: windows", "adds: window", "did you mean"),
    ],
)
def test_a_mistake_in_a_platform(edit, ship, old, new, words):
    edit(old, new)
    status, _, errors = ship("plan")
    assert (status, words in errors) == (2, True)


def test_an_unknown_platform(folder, ship):
    status, _, errors = ship("release", "--platform", "linux-arm64")
    assert (status, "linux-aarch64" in errors) == (2, True)


def test_a_matrix_that_builds_one_platform_still_opens(repository, ship):
    matrix = repository / "tests" / "data" / "one-platform" / "build_matrix.yaml"
    jobs = json.loads(ship("plan", "--matrix", matrix, "--set", "full")[1])
    assert {platform for platform, _ in packaged(jobs)} == {"linux-x86_64"}
    assert len(packaged(jobs)) == 16
    status, _, errors = ship("release", "--matrix", matrix, "--platform", "linux-aarch64")
    assert (status, "has no `toolchain`" in errors) == (2, True)
