import json
import shutil
import subprocess
import sys
import tomllib

import nox.project
import yaml


def test_nox_sessions_come_from_the_matrix(repository, folder, edit):
    shutil.copy(repository / "noxfile.py", folder)
    shutil.copy(repository / "pyproject.toml", folder)
    command = [sys.executable, "-m", "nox", "--script-mode", "none", "--list", "--json"]
    edit("  - name: armv8", "  - {name: mine, extends: avx, quick: true}\n  - name: armv8")
    listed = subprocess.run([*command, "-t", "mine"], capture_output=True, check=True).stdout
    steps = ["build(mine)", "audit(mine)", "smoke(mine)", "package(mine)"]
    assert [session["session"] for session in json.loads(listed)] == steps
    edit("extends: avx,", "extends: nothing,")
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "there is no variant 'nothing'" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_noxfile_asks_for_the_projects_dependencies(repository):
    pyproject = tomllib.loads((repository / "pyproject.toml").read_text())
    script = nox.project.load_toml(repository / "noxfile.py")
    assert script["dependencies"][1:] == pyproject["project"]["dependencies"]


def test_a_schedule_runs_every_long_session(repository):
    command = [sys.executable, "-m", "nox", "--script-mode", "none", "--list", "--json"]
    listed = json.loads(subprocess.check_output([*command, "-k", "not dist"], cwd=repository))
    long = [session["session"] for session in listed if "(long)" in session["description"]]
    workflow = yaml.safe_load((repository / ".github" / "workflows" / "long.yml").read_text())
    assert workflow["jobs"]["session"]["strategy"]["matrix"]["session"] == sorted(long)
