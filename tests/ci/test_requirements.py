"""The workflows install llamaship's dependencies from requirements.lock, and from nothing else."""

import re
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def test_the_lock_meets_the_projects_requirements(repository):
    text = (repository / "requirements.lock").read_text()
    entries = text.replace("\\\n", "").splitlines()
    assert all("--hash=sha256:" in entry for entry in entries)
    locked = dict(re.match(r"([\w.-]+)==(\S+)", entry).groups() for entry in entries)
    pyproject = tomllib.loads((repository / "pyproject.toml").read_text())
    project = pyproject["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["ci"]
    for requirement in map(Requirement, wanted + pyproject["build-system"]["requires"]):
        version = locked.get(canonicalize_name(requirement.name))
        assert version in requirement.specifier, "run `nox -s requirements`"


def test_no_step_installs_an_unlocked_dependency(repository):
    files = [repository / "action.yml", *(repository / ".github").rglob("*.yml")]
    lines = [line for f in files for line in f.read_text().splitlines() if "pip install" in line]
    # NVIDIA's libraries are left to pip, since the gate is to run on what a user would get.
    free = [line for line in lines if "--require-hashes" not in line and "$REQUIRES" not in line]
    assert free
    assert all("--no-deps --no-build-isolation" in line for line in free)
