"""Runs workflows with `act`, on this machine. It starts no server and no container."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from llamaship.toolchain import install_toolchain
from support.github_stand_in import REPOSITORY, TOKEN
from support.programs import read_pin

# The name by which a project's workflows call this checkout. No such commit exists.
LLAMASHIP, COMMIT = "stand-in/llamaship", "1" * 40
ORIGIN = f"{LLAMASHIP}@{COMMIT}"

_ROOT = Path(__file__).parents[2]
_STAND_INS = Path(__file__).with_name("action_stand_ins.py")
# By an action's folder: the stand-in for its step, and that for the end of its job.
_ACTIONS = {
    "attest@v4": ["attest"],
    "cache@v6": ["restore", "save"],
    "cache@v6/restore": ["restore"],
    "cache@v6/save": ["save"],
    "checkout@v7": ["checkout"],
    "download-artifact@v8": ["download_artifact"],
    "setup-python@v6": ["setup_python"],
    "upload-artifact@v7": ["upload_artifact"],
}
# What the workflows would install is in the tests' own environment already.
_PYTHON = f"""
[ "$1 $2 $3" != "-m pip install" ] || exit 0
PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}{_ROOT / "src"}" exec "{sys.executable}" "$@"
"""


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


def commit_all(folder):
    if not (folder / ".git").exists():
        git(folder, "init", "-qb", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "A change", "--allow-empty")


def write_scripts(folder, **scripts):
    folder.mkdir(parents=True, exist_ok=True)
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return folder


@dataclass(frozen=True)
class Run:
    succeeded: bool
    # By the key of each job that started, and its `id` if it is one of a matrix.
    results: dict[str, str]
    logs: dict[str, str]
    # With act's own lines.
    text: str


class Runner:
    """The runs of one repository, which share its caches."""

    def __init__(self, programs, root, project):
        self._programs, self._root, self._project = programs, root, project
        self.artifacts, self.caches = root / "artifacts", root / "caches"
        self.attested = root / "attested"
        for folder in (self.artifacts, self.caches):
            folder.mkdir(parents=True)
        # The folder that setup-python puts on PATH.
        self.python = write_scripts(
            root / "python",
            python=_PYTHON,
            llamaship='exec python -m llamaship "$@"',
            nox='exec python -m nox "$@"',
        )
        # By a job's key: variables that it gets. Its PATH is one folder, which goes first.
        self.jobs = {}
        self.labels = ["ubuntu-24.04"]
        self.variables = {}
        for name, steps in _ACTIONS.items():
            _write_action(root / "actions" / name, *steps)

    def run(self, workflow, event="push", ref="refs/heads/main"):
        """`workflow` is a file in the project's .github/workflows."""
        command = [self._programs / "act", event, "--json", "--no-skip-checkout"]
        command += ["--workflows", self._project / ".github/workflows" / workflow]
        command += ["--action-cache-path", self._root / "act", "--concurrent-jobs=1"]
        command += ["--no-cache-server", "--container-daemon-socket=-", "--action-offline-mode"]
        command += ["--artifact-server-addr=127.0.0.1", "--cache-server-addr=127.0.0.1"]
        command += [f"--secret=GITHUB_TOKEN={TOKEN}", f"--local-repository={ORIGIN}={_ROOT}"]
        command += [f"--platform={label}=-self-hosted" for label in self.labels]
        for folder in (self._root / "actions").iterdir():
            command.append(f"--local-repository=actions/{folder.name}={folder}")
        command += [f"--env={name}={value}" for name, value in self._variables(ref).items()]
        # The tests may be running on GitHub themselves.
        env = {k: v for k, v in os.environ.items() if not k.startswith(("GITHUB_", "RUNNER_"))}
        env["PATH"] = f"{self._programs}{os.pathsep}{env['PATH']}"
        env["ACT_DISABLE_VERSION_CHECK"] = "1"
        done = subprocess.run(
            command,
            cwd=self._project,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        return _read(done)

    def _variables(self, ref):
        settings = {
            "project": self._project,
            "repositories": {ORIGIN: _ROOT},
            "python": self.python,
            "jobs": self.jobs,
            "artifacts": self.artifacts,
            "caches": self.caches,
            "attested": self.attested,
        }
        return {
            "STAND_IN_SETTINGS": json.dumps(settings, default=str),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_REF": ref,
            # Nothing answers there, so an action that has no stand-in is an error.
            "GITHUB_SERVER_URL": "http://127.0.0.1:1",
            "GITHUB_API_URL": "http://127.0.0.1:1",
            **self.variables,
        }


def _write_action(folder, main, post=None):
    """Only an action in JavaScript gets undeclared inputs, and a step at the end of its job."""
    folder.mkdir(parents=True)
    runs = {"using": "node20", "main": f"{main}.js"}
    if post:
        runs |= {"post": f"{post}.js", "post-if": "success()"}
    (folder / "action.yml").write_text(json.dumps({"name": "A stand-in", "runs": runs}))
    for name in filter(None, (main, post)):
        call = json.dumps([sys.executable, ["-IS", str(_STAND_INS), name], {"stdio": "inherit"}])
        script = f"process.exit(require('child_process').spawnSync(...{call}).status ?? 1)"
        (folder / f"{name}.js").write_text(script)


def _read(done):
    results, logs, lines = {}, {}, []
    for line in done.stdout.splitlines():
        entry = json.loads(line) if line.startswith("{") else {"msg": line}
        job = f"{entry.get('jobID', '')} {entry.get('matrix', {}).get('id', '')}".strip()
        message = entry["msg"].rstrip("\n")
        lines.append(f"[{job}] {message}")
        if entry.get("raw_output"):
            logs[job] = f"{logs.get(job, '')}{message}\n"
        # act's result of a job is that of its whole matrix.
        if entry.get("stepResult") in ("success", "failure") and results.get(job) != "failure":
            results[job] = entry["stepResult"]
    return Run(done.returncode == 0, results, logs, "\n".join(lines))


@pytest.fixture(scope="session")
def runner_for(cache, tmp_path_factory):
    """Takes the folder of a git repository."""
    programs = tmp_path_factory.mktemp("act")
    for name in ("act", "node"):
        toolchain = install_toolchain(read_pin(f"toolchain-{name}"), cache)
        (programs / name).symlink_to(toolchain.bin / name)
    return lambda project: Runner(programs, tmp_path_factory.mktemp("runner"), project)
