"""A maintainer's path, from an empty repository through the workflows that `init` writes."""

import shutil
import subprocess
import sys

import pytest

from llamaship.artifacts.stage import write_files
from llamaship.source import sdist
from proof.faults import BY_NAME
from support.act import ORIGIN, commit_all, git
from support.github_stand_in import GitHubStandIn
from support.workflows import linux_jobs

pytestmark = pytest.mark.long

MATRIX, PIN, BRANCH = "build_matrix.yaml", "pins/source.yaml", "move-the-pin"
RELEASE, WEEKLY = "llamaship-release.yml", "llamaship-pin.yml"
CPUS = "sse42 avx avx-f16c avx-fma avx2-vnni avx512 avx512-vnni avx512-vbmi avx512-bf16 amx"
# Two variants, and no tools, since each new commit compiles them all.
SMALL = f"[{{name: linux-x86_64, tools: false, without: [{', '.join(CPUS.split())}]}}]"
WHICH = "import llama_runtime as r; r = r.load(); print(r.commit, r.cpu)"


@pytest.fixture
def fork(project, local_git, tmp_path):
    """Its tag acme-1 is the built-in pin's own commit, whose builds are in the cache."""
    origin = project.source.sdist
    wanted = f"{origin.name}=={origin.version} --hash=sha256:{origin.sha256}"
    archive = sdist.download_sdist(origin.name, wanted, tmp_path, tmp_path / "log")
    tree, objects = sdist.unpack_sdist(archive, origin.path, tmp_path)
    folder = tree.rename(tmp_path / "fork")
    git(folder, "init", "-qb", "main")
    (folder / ".git/objects/info/alternates").write_text(f"{objects / 'objects'}\n")
    (folder / ".git/shallow").write_text(f"{project.source.commit}\n")
    git(folder, "reset", "-q", project.source.commit)
    git(folder, "tag", "acme-1")
    return folder


def change(fork, title, file, edit):
    (fork / file).write_text(edit((fork / file).read_text()))
    git(fork, "commit", "-qm", title, file)
    return git(fork, "rev-parse", "HEAD")


@pytest.fixture
def binding(fork, ship, tmp_path, monkeypatch):
    (folder := tmp_path / "binding").mkdir()
    monkeypatch.chdir(folder)
    git(folder, "init", "-qb", "main")
    options = "--platform", "linux-x86_64", "--release-on", "merge", "--llamaship", ORIGIN
    status, _, errors = ship("init", "--pin", "acme-1", "--git", fork, *options)
    assert status == 0, errors
    (folder / MATRIX).write_text((folder / MATRIX).read_text().replace("[linux-x86_64]", SMALL))
    commit_all(folder)
    return folder


@pytest.fixture
def github(binding, serve):
    stand_in = GitHubStandIn(serve)
    # As for a workflow's token.
    stand_in.permissions -= {"administration"}
    stand_in.workflows["llamaship-check.yml"] = lambda: None
    stand_in.push({name: (binding / name).read_bytes() for name in (MATRIX, PIN)}, "main")
    return stand_in


@pytest.fixture
def runner(runner_for, binding, github, cache, tmp_path):
    runner = runner_for(binding)
    runner.jobs = linux_jobs(cache, tmp_path / "stand-ins")
    runner.variables["GITHUB_API_URL"] = github.api
    return runner


def test_two_releases_and_the_pin_between_them(
    project, fork, binding, github, runner, pip_install, user, tmp_path
):
    # Here the jobs really install llamaship, from the lock.
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "jobs"], check=True)
    runner.python = tmp_path / "jobs" / "bin"
    runner.variables["PYTHONPATH"] = ""

    def passes(workflow, event="push"):
        # Each run has its own.
        for artifact in runner.artifacts.iterdir():
            shutil.rmtree(artifact)
        run = runner.run(workflow, event)
        assert run.succeeded, run.text
        return {job.split()[0] for job in run.results}

    first = runner.run(RELEASE)
    assert first.results == {"prepare": "failure"}, first.text
    assert "Under Settings, Pages, choose" in first.logs["prepare"]
    github.pages = {"build_type": "legacy", "source": {"branch": "gh-pages", "path": "/"}}
    every_job = {"prepare", "plan", "build", "smoke", "wheels", "gather", "attest", "publish"}
    assert passes(RELEASE) == every_job
    assert github.tags == {"v0.1.0": git(binding, "rev-parse", "HEAD")}
    assert passes(RELEASE) == {"prepare"}
    assert (passes(WEEKLY, "schedule"), github.pulls) == ({"move"}, [])

    second = change(fork, "Say more", "README.md", lambda text: f"{text}More.\n")
    git(fork, "tag", "acme-2")
    assert passes(WEEKLY, "schedule") == {"move", "propose"}
    (pull,) = github.pulls
    assert "The gate lets it be released:\n\n    x64: passed\n    avx2: passed\n" in pull["body"]
    assert "The ABI is the same." in pull["body"]
    assert pull["body"].endswith("Merging this starts the release of 0.1.1.\n")
    assert github.dispatches == [("llamaship-check.yml", BRANCH)]

    write_files(binding, github.branch(BRANCH))
    commit_all(binding)
    assert passes(RELEASE) == every_job
    for name, commit in (("0.1.0", project.source.commit), ("latest", second)):
        constraints = f"{github.site}/constraints/llama-runtime/{name}.txt"
        python = pip_install(tmp_path / name, "--no-index", "-c", constraints, "llama-runtime[cpu]")
        assert user(WHICH, program=python).stdout.split() == [commit, "avx2"]


def test_the_pull_request_names_the_commit_that_fails_the_gate(fork, github, runner):
    fault = BY_NAME["q4_0-batched"]

    def plant(text):
        at = text.index(fault.old, text.index(fault.after))
        return text[:at] + "-2, 100" + text[at + len(fault.old) :]

    change(fork, "Say more", "README.md", lambda text: f"{text}More.\n")
    planted = change(fork, "Planted", fault.file, plant)
    git(fork, "tag", "acme-2")
    run = runner.run(WEEKLY, "schedule")
    assert run.succeeded, run.text
    (pull,) = github.pulls
    assert "The gate stops its release:\n\n    x64: passed\n    avx2: failed\n" in pull["body"]
    assert f"bisect:\n\n    The first bad commit is {planted[:9]} Planted\n" in pull["body"]
