"""`llamaship propose`, against a stand-in for GitHub."""

import re
from pathlib import Path

import pytest

from support.act import git
from support.github_stand_in import REPOSITORY, TOKEN, GitHubStandIn

MATRIX, PIN, BRANCH = "native/build_matrix.yaml", "native/pins/source.yaml", "move-the-pin"
REPORT = "    $(touch ran) `touch ran` ${{ github.token }} \"'\n"
OURS = (
    "format_version: 1\nextends: built-in\nversion: 1.4.9  # Ours.\nworkflows: {checks: [t.yml]}\n"
)


def pin_of(digit):
    return f"format_version: 1\ncommit: {digit * 40}\ntree: {digit * 40}\ngit: fork\n".encode()


@pytest.fixture
def github(serve, monkeypatch, tmp_path):
    stand_in = GitHubStandIn(serve)
    monkeypatch.setenv("GITHUB_API_URL", stand_in.api)
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    monkeypatch.chdir(tmp_path)
    git(tmp_path, "init", "-q")
    Path(PIN).parent.mkdir(parents=True)
    files = {MATRIX: OURS.encode(), PIN: pin_of("1")}
    for path, data in files.items():
        Path(path).write_bytes(data)
    stand_in.push(files | {"README.md": b"Ours"}, "main")
    stand_in.workflows = dict.fromkeys(("llamaship-check.yml", "t.yml"), lambda: None)
    return stand_in


@pytest.fixture
def propose(ship):
    def run(pin, status=0):
        Path("new.yaml").write_bytes(pin)
        Path("report.md").write_text(REPORT)
        files = "--matrix", MATRIX, "--pin", "new.yaml", "--report", "report.md"
        found, output, errors = ship("propose", "--github", REPOSITORY, *files)
        assert found == status, errors
        return output + errors

    return run


def version(github):
    return re.search(r"version: (\S+)  # Ours.\n", github.branch(BRANCH)[MATRIX].decode())[1]


def test_it_opens_one_pull_request_and_keeps_it_current(github, propose):
    assert propose(pin_of("2")).endswith("/pull/1\n")
    (pull,) = github.pulls
    assert (pull["base"], pull["title"]) == ("main", "Move llama.cpp to 222222222")
    assert pull["body"] == f"{REPORT}\nTo release it, merge this and push the tag `v1.4.10`.\n"
    raised = OURS.replace("1.4.9", "1.4.10").encode()
    assert github.branch(BRANCH) == {"README.md": b"Ours", MATRIX: raised, PIN: pin_of("2")}
    assert github.dispatches == [("llamaship-check.yml", BRANCH), ("t.yml", BRANCH)]

    head = github.refs[BRANCH]
    propose(pin_of("2"))
    assert (github.refs[BRANCH], len(github.dispatches)) == (head, 2)

    github.push({"fix": b"", MATRIX: OURS.replace("1.4.9", "2.0").encode()}, BRANCH)
    propose(pin_of("3"))
    assert (version(github), github.branch(BRANCH)[PIN]) == ("2.0", pin_of("3"))
    assert ("fix" in github.branch(BRANCH), len(github.dispatches)) == (True, 4)
    assert [pull["title"] for pull in github.pulls] == ["Move llama.cpp to 333333333"]

    # Once it is closed, the next one starts from main.
    github.pulls[0]["state"] = "closed"
    assert propose(pin_of("4")).endswith("/pull/2\n")
    assert (version(github), "fix" in github.branch(BRANCH)) == ("1.4.10", False)
    assert github.branch("main")[PIN] == pin_of("1")


def test_it_names_what_is_in_the_way(github, propose):
    assert "give either git or" in propose(pin_of("2").replace(b"git: fork", b""), status=2)
    assert "must be UTF-8" in propose(pin_of("2").decode().encode("utf-16"), status=2)
    assert github.log == []
    github.permissions -= {"pull-requests"}
    assert "allow workflows to create pull requests" in propose(pin_of("2"), status=1)
    github.protected.add(BRANCH)
    assert "is protected" in propose(pin_of("3"), status=1)
    del github.refs["main"]
    assert "set workflows.branch" in propose(pin_of("2"), status=2)
