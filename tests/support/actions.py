"""A stand-in for GitHub's runner. It reads our real workflow files and runs their `run:` steps.

Each job has a folder of its own, and llamaship is the one that runs these tests. The rest follows
- the READMEs of actions/upload-artifact and download-artifact: an artifact is a copy without file
  modes or hidden files, and a line that starts with ! leaves out what it matches;
- GitHub's "Dependency caching reference": a key is written once, and `restore-keys` finds the
  newest cache whose key starts so;
- GitHub's "Evaluate expressions in workflows and actions": after a failure, only a step whose `if`
  has a status function runs;
- actions/upload-artifact's issue 323: "Re-run all jobs" starts with no artifacts.
"""

import fnmatch
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

_WORDS = {"&&": " and ", "||": " or ", "!=": "!=", "!": " not "}
_FUNCTIONS = {
    "fromJSON": json.loads,
    "format": str.format,
    "contains": lambda whole, part: part in whole,
    "cancelled": lambda: False,
}


def evaluate(expression, context):
    functions = _FUNCTIONS | {"failure": lambda: context.get("failed", False)}

    def look_up(path, value=context):
        for index, key in enumerate(keys := path.split(".")):
            if key == "*":
                return [look_up(".".join(keys[index + 1 :]), item) for item in value.values()]
            value = value.get(key, "") if value else ""
        return value

    def translate(match):
        word = match[0]
        if word[0] == "'" or word in functions:
            return word
        return _WORDS.get(word) or f"look_up({word!r})"

    code = re.sub(r"'[^']*'|&&|\|\||!=?|[A-Za-z][\w.*-]*", translate, expression)
    return eval(code.strip(), {"__builtins__": {}, "look_up": look_up, **functions})


def expand(text, context):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda m: str(evaluate(m[1], context)), str(text))


def holds(condition, context):
    return bool(evaluate(condition.removeprefix("${{").removesuffix("}}"), context))


def copy_as_artifact(source, destination, without=()):
    if source.is_file():
        destination.mkdir(parents=True)
        shutil.copyfile(source, destination / source.name)
        return
    assert any(source.iterdir()), f"{source} is empty"

    def ignore(folder, names):
        left_out = [
            name for name in names if any(Path(folder, name).match(str(w)) for w in without)
        ]
        return [*left_out, *(name for name in names if name[0] == ".")]

    shutil.copytree(
        source, destination, copy_function=shutil.copyfile, ignore=ignore, dirs_exist_ok=True
    )


def paths(text, workspace):
    """An action's `path`: its folder, and what it leaves out of that."""
    first, *others = text.splitlines() or [""]
    assert all(line.startswith("!") for line in others)
    return workspace / first.removesuffix("/*"), [workspace / line[1:] for line in others]


class Job:
    def __init__(self, folder, context, environment):
        self.folder, self.workspace, self.log = folder, folder / "workspace", ""
        self.workspace.mkdir(parents=True)
        (temp := folder / "temp").mkdir()
        self.context = {**context, "steps": {}, "runner": {"temp": str(temp), "os": "Linux"}}
        self.context["github"] = {
            "workspace": str(self.workspace),
            "run_id": "7",
            "run_attempt": "1",
        }
        self.context["github"] |= context.get("github", {})
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.environment = {**os.environ, "PATH": path, "RUNNER_TEMP": str(temp), **environment}

    def expand(self, mapping):
        return {key: expand(value, self.context) for key, value in mapping.items()}

    def run(self, step, *, may_fail=False):
        assert "${{" not in step["run"], "an expression would reach the shell as code"
        files = {name: self.folder / name for name in ("GITHUB_OUTPUT", "GITHUB_ENV")}
        for file in files.values():
            file.write_text("")
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.workspace,
            env=self.environment | self.expand(step.get("env", {})) | files,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        self.log += done.stdout
        assert may_fail or done.returncode == 0, done.stdout
        self.context["failed"] = self.context.get("failed") or done.returncode != 0
        outputs, variables = (
            dict(line.split("=", 1) for line in file.read_text().splitlines())
            for file in files.values()
        )
        self.environment |= variables
        self.context["steps"][step.get("id")] = {"outputs": outputs}


class Workflow:
    """Runs the jobs for which `runs(job, runner)` holds, and lists the others in `left_out`."""

    def __init__(self, repository, caller, root, runs, environment_of):
        self._repository, self._caller, self._root = repository, caller, root
        self._runs, self._environment_of = runs, environment_of
        self.artifacts, self.jobs, self.left_out, self.results = root / "artifacts", {}, [], {}
        # By key, the oldest first.
        self.caches = {}
        self.may_fail = False

    def run(self, file, **given):
        workflow = yaml.safe_load((self._repository / file).read_text())
        # To YAML 1.1, `on` is true.
        declared = workflow[True]["workflow_call"]["inputs"]
        inputs = {name: entry.get("default", "") for name, entry in declared.items()} | given
        for name, job in workflow["jobs"].items():
            wanted = job.get("needs", [])
            needs = {n: self.results[n] for n in ([wanted] if isinstance(wanted, str) else wanted)}
            context, condition = {"inputs": inputs, "needs": needs}, job.get("if", "'always'")
            ready = "cancelled()" in condition or all(
                n["result"] == "success" for n in needs.values()
            )
            self.results[name] = {"result": "skipped"}
            if ready and holds(condition, context):
                include = job.get("strategy", {}).get("matrix", {}).get("include")
                rows = evaluate(include[3:-2], context) if include else [{}]
                assert rows, "GitHub refuses an empty matrix"
                self.results[name] = {"result": "success"}
                for row in rows:
                    self.job(workflow, name, job, context | {"matrix": row})

    def job(self, workflow, name, definition, context):
        title = f"{name} {context['matrix'].get('id', '')}{context['matrix'].get('number', '')}"
        if not self._runs(name, expand(definition["runs-on"], context)):
            self.left_out.append(title)
            return None
        folder = self._root / f"{title.strip()} {context.get('github', {}).get('run_attempt', 1)}"
        job = self.jobs[title.strip()] = Job(folder, context, {})
        job.context["github"]["job"] = name
        job.environment |= job.expand(workflow["env"]) | self._environment_of(name)
        self._steps(job, definition["steps"])
        self.results.setdefault(name, {})["outputs"] = job.expand(definition.get("outputs", {}))
        return job

    def _steps(self, job, steps):
        for step in steps:
            condition = step.get("if", "'always'")
            ready = not job.context.get("failed") or re.search(r"(failure|cancelled)\(", condition)
            if ready and holds(condition, job.context):
                if "run" in step:
                    job.run(step, may_fail=self.may_fail)
                else:
                    self._use(job, step["uses"].partition("@")[0], job.expand(step.get("with", {})))

    def _use(self, job, action, values):
        path, without = paths(values.get("path", ""), job.workspace)
        if action == "actions/checkout":
            if "repository" in values:
                path.symlink_to(self._repository)
            else:
                shutil.copytree(self._caller, path, dirs_exist_ok=True)
        elif action == "actions/upload-artifact":
            assert not (self.artifacts / values["name"]).exists()
            copy_as_artifact(path, self.artifacts / values["name"], without)
        elif action == "actions/download-artifact":
            names = [values.get("name")]
            if "pattern" in values:
                names = fnmatch.filter(os.listdir(self.artifacts), values["pattern"])
            apart = len(names) > 1 and "merge-multiple" not in values
            for name in names:
                copy_as_artifact(self.artifacts / name, path / name if apart else path)
        elif action == "actions/cache/save":
            if path.exists() and values["key"] not in self.caches:
                self.caches[values["key"]] = shutil.copytree(path, job.folder / "saved")
        elif action == "actions/cache/restore":
            keys = [key for key in self.caches if key.startswith(values["restore-keys"])]
            if keys:
                shutil.copytree(self.caches[keys[-1]], path)
        elif action.startswith("./"):
            steps = yaml.safe_load((job.workspace / action / "action.yml").read_text())["runs"][
                "steps"
            ]
            outer, job.context = job.context, job.context | {"inputs": values}
            # What it installs is here already.
            self._steps(job, [step for step in steps if "run" not in step])
            job.context = outer
        else:
            assert action in ("actions/cache", "actions/setup-python")
