"""The pull request that moves the pin and raises the version."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from llamaship.ci.callers import CHECK, place_in_repository
from llamaship.config.document import Document, read_limited
from llamaship.config.pin_files import SOURCE_FILE
from llamaship.config.pins import SourcePin
from llamaship.config.project import Project
from llamaship.config.versions import next_version, version_in, with_version
from llamaship.errors import InputError, ShipError
from llamaship.pipeline.pin_report import label
from llamaship.publish import github_git as git
from llamaship.publish.github_api import Api

BRANCH = "move-the-pin"


@dataclass(frozen=True)
class Proposal:
    title: str
    pin: str
    report: str


def read_proposal(pin: Path, report: Path) -> Proposal:
    title = f"Move llama.cpp to {label(Document(pin).validate(SourcePin))}"
    try:
        return Proposal(title, read_limited(pin).decode(), read_limited(report).decode())
    except UnicodeDecodeError:
        raise InputError(
            f"{pin} and {report} must be UTF-8, as `llamaship pin` writes them"
        ) from None


def propose(api: Api, project: Project, proposal: Proposal) -> str:
    """Opens the pull request, or brings the open one up to date. Returns its address."""
    settings = project.matrix.workflows
    if not (base := git.head_of(api, settings.branch)):
        raise InputError(f"{api.repository} has no branch {settings.branch}; set workflows.branch")
    # With the owner, as a fork's branch may have the same name.
    ours = {"head": f"{api.repository.partition('/')[0]}:{BRANCH}", "state": "open"}
    opened = api.call("GET", "/pulls", params=ours).json()
    old_head = git.head_of(api, BRANCH)
    # People may have added commits to an open one.
    parent = old_head if opened and old_head else base

    matrix = place_in_repository(project.file, project.root)
    on_base, on_parent = (_read(api, matrix, commit) for commit in (base, parent))
    version = max(next_version(version_in(on_base)), version_in(on_parent))
    files = {
        matrix: with_version(on_parent, version),
        place_in_repository(project.own_pins / SOURCE_FILE, project.root): proposal.pin.encode(),
    }
    changed = {path: data for path, data in files.items() if data != _read(api, path, parent)}
    if changed:
        commit = git.add_commit(api, changed, proposal.title, parent)
        if old_head:
            moved = git.move_branch(api, BRANCH, commit, force=not opened)
        else:
            moved = git.add_ref(api, f"refs/heads/{BRANCH}", commit)
        if not moved:
            raise ShipError(f"GitHub did not move {BRANCH}, which is protected or has just changed")

    ending = f"Merging this starts the release of {version}."
    if settings.release_on == "tag":
        ending = f"To release it, merge this and push the tag `{settings.tag_of(str(version))}`."
    text = {"title": proposal.title, "body": f"{proposal.report}\n{ending}\n"}
    if opened:
        pull = api.call("PATCH", f"/pulls/{opened[0]['number']}", json=text).json()
    else:
        pull = _open(api, text | {"head": BRANCH, "base": settings.branch})
    if changed:
        for workflow in (CHECK, *settings.checks):
            git.start_workflow(api, workflow, BRANCH)
    return str(pull["html_url"])


def _read(api: Api, path: str, commit: str) -> bytes:
    data = git.read_file(api, path, commit)
    if data is None:
        raise InputError(f"{api.repository} has no {path}; commit and push it")
    return data


def _open(api: Api, pull: dict[str, str]) -> Any:
    reply = api.call("POST", "/pulls", accept=[403], json=pull)
    if not reply.ok:
        raise ShipError(
            f"this token may not open a pull request for the branch {BRANCH}. Under Settings, "
            "Actions, General, allow workflows to create pull requests, and run again."
        )
    return reply.json()
