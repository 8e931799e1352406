"""The workflows that `init` and `llamaship workflows` write, and the llamaship that they name."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from llamaship.ci import origin
from llamaship.errors import InputError
from support.act import COMMIT, LLAMASHIP, ORIGIN, commit_all, git

NEWER = "2" * 40
NAMES = ["llamaship-check.yml", "llamaship-pin.yml", "llamaship-release.yml"]
LEVELS = [None, "read", "write"]


@pytest.fixture
def written(tmp_path, monkeypatch, ship):
    """The folder of workflows, after `init` in a folder of a repository."""
    git(tmp_path, "init", "-qb", "trunk")
    (tmp_path / "our runtime").mkdir()
    monkeypatch.chdir(tmp_path / "our runtime")
    assert ship("init", "--llamaship", ORIGIN)[0] == 0
    return tmp_path / ".github" / "workflows"


def read(file):
    """To YAML 1.1, `on` is true."""
    workflow = yaml.safe_load(file.read_bytes())
    return workflow[True], workflow["jobs"]


def test_each_call_fits_the_workflow_that_it_calls(written, repository):
    assert sorted(file.name for file in written.iterdir()) == NAMES
    for job in (job for name in NAMES for job in read(written / name)[1].values()):
        path, _, commit = job["uses"].removeprefix(f"{LLAMASHIP}/").partition("@")
        triggers, called = read(repository / path)
        assert commit == job["with"]["llamaship-ref"] == COMMIT
        assert (job["with"]["llamaship-repository"], job["with"]["project"]) == (
            LLAMASHIP,
            "our runtime",
        )
        assert job["with"].keys() <= triggers["workflow_call"]["inputs"].keys()
        # GitHub starts no job of a run in which a called one asks for more than it is given.
        for needs in (inner.get("permissions", {}) for inner in called.values()):
            for scope, level in needs.items():
                assert LEVELS.index(level) <= LEVELS.index(job["permissions"].get(scope))


def test_the_matrix_says_what_releases(written, ship):
    release = written / "llamaship-release.yml"
    assert read(release)[0] == {"push": {"tags": ["v*"]}}
    matrix = Path("build_matrix.yaml")
    matrix.write_text(matrix.read_text().replace("release_on: tag", "release_on: merge"))
    status, _, errors = ship("workflows", "--check", "--llamaship", ORIGIN)
    assert (status, [name for name in NAMES if name in errors]) == (1, [release.name])
    assert ship("workflows", "--llamaship", ORIGIN)[0] == 0
    paths = [f"our runtime/{path}" for path in ("build_matrix.yaml", "pins/**", "recipes/**")]
    assert read(release)[0] == {"push": {"branches": ["trunk"], "paths": paths}}


def test_one_command_upgrades_them(written, ship):
    def check(commit):
        return ship("workflows", "--check", "--llamaship", f"{LLAMASHIP}@{commit}")[0]

    assert (check(COMMIT), check(NEWER)) == (0, 1)
    assert ship("workflows", "--llamaship", f"{LLAMASHIP}@{NEWER}")[0] == 0
    assert (check(COMMIT), check(NEWER)) == (1, 0)
    assert not any(COMMIT in file.read_text() for file in written.iterdir())
    pin = written / "llamaship-pin.yml"
    pin.write_text(pin.read_text(), newline="\r\n")
    assert check(NEWER) == 0
    pin.unlink()
    assert check(NEWER) == 1


def test_a_workflow_of_someone_elses_stays(written, ship, monkeypatch):
    before = {file: file.read_bytes() for file in written.iterdir()}
    Path("../second").mkdir()
    monkeypatch.chdir("../second")
    status, _, errors = ship("init", "--llamaship", ORIGIN)
    assert (status, "No workflow was written" in errors) == (0, True)
    status, _, errors = ship("workflows", "--llamaship", ORIGIN)
    assert (status, "was not written for this matrix" in errors) == (2, True)
    assert {file: file.read_bytes() for file in written.iterdir()} == before


def test_a_folder_whose_name_would_be_an_expression(written, ship):
    matrix = shutil.copytree(".", "../${{ github.token }}") + "/build_matrix.yaml"
    status, _, errors = ship("workflows", "--llamaship", ORIGIN, "--matrix", matrix)
    assert (status, "a workflow cannot name" in errors) == (2, True)


def test_our_own_callers_are_up_to_date(repository, ship):
    assert ship("workflows", "--check", "--matrix", repository / "build_matrix.yaml")[0] == 0


@pytest.fixture
def clone(tmp_path):
    """As git leaves a clone of a repository on GitHub."""
    (folder := tmp_path / "a clone").joinpath("src", "llamaship").mkdir(parents=True)
    (folder / "src" / "llamaship" / "main.py").write_text("first")
    commit_all(folder)
    git(folder, "remote", "add", "origin", "git@github.com:acme/llama.ship.git")
    git(folder, "update-ref", "refs/remotes/origin/main", "HEAD")
    return folder


@pytest.fixture
def installed_from(clone, tmp_path, monkeypatch):
    """A stand-in for an installed llamaship, with the record that PEP 610 describes."""
    package = shutil.copytree(clone / "src" / "llamaship", tmp_path / "site-packages")
    monkeypatch.setattr(origin, "_PACKAGE", package)
    monkeypatch.setattr(origin, "DEFAULTS", package / "defaults")

    def run(record):
        distribution = SimpleNamespace(read_text=lambda _: record and json.dumps(record))
        monkeypatch.setattr(origin.metadata, "distribution", lambda _: distribution)
        return origin.own_origin()

    return run


def test_the_origin_of_an_install_from_git(installed_from):
    vcs = {"vcs_info": {"vcs": "git", "commit_id": NEWER, "requested_revision": "main"}}
    for url in ("https://github.com/acme/llamaship", "ssh://git@github.com/acme/llamaship.git"):
        assert installed_from({"url": url, **vcs}) == ("acme/llamaship", NEWER)
    for record in (None, {"url": "https://example.org/github.com/acme/llamaship", **vcs}):
        with pytest.raises(InputError, match="--llamaship OWNER/NAME@COMMIT"):
            installed_from(record)


def test_the_origin_of_an_install_from_a_clone(installed_from, clone):
    record = {"url": clone.as_uri(), "dir_info": {}}
    assert installed_from(record) == ("acme/llama.ship", git(clone, "rev-parse", "HEAD"))
    (clone / "new").touch()
    git(clone, "add", "new")
    with pytest.raises(InputError, match="not committed"):
        installed_from(record)
    commit_all(clone)
    with pytest.raises(InputError, match="has not been pushed"):
        installed_from(record)
    (clone / "src" / "llamaship" / "main.py").write_text("second")
    with pytest.raises(InputError, match="has changed since"):
        installed_from(record)
