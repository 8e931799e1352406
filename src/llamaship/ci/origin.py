"""Which commit of which repository on GitHub this llamaship is, so that workflows can name it."""

import json
import re
import subprocess
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from llamaship.cache import folder_hashes
from llamaship.config.defaults import DEFAULTS
from llamaship.errors import InputError
from llamaship.loader._messages.urls import without_secrets

_REPOSITORY = r"[\w-]+/[\w.-]+?"
_ON_GITHUB = rf"(?a)(?:\w+://)?(?:[^/@]*@)?github\.com[:/]({_REPOSITORY})(?:\.git)?/?"
_PACKAGE = Path(__file__).resolve().parents[1]


class Origin(NamedTuple):
    repository: str
    commit: str


class UnknownOrigin(InputError):
    def __init__(self, why: str) -> None:
        super().__init__(
            f"the workflows must name a llamaship on GitHub, and {why}. Name one:\n"
            "  llamaship workflows --llamaship OWNER/NAME@COMMIT"
        )


def parse_origin(text: str) -> Origin:
    if not (found := re.fullmatch(rf"(?a)({_REPOSITORY})@([0-9a-fA-F]{{40}})", text.strip())):
        shown = without_secrets(text)[:100]
        raise InputError(f"{shown!r} is not OWNER/NAME@COMMIT, with all 40 digits of the commit")
    return Origin(found[1], found[2].lower())


def own_origin() -> Origin:
    if not DEFAULTS.is_relative_to(_PACKAGE):
        return origin_of_clone(DEFAULTS)
    # Installers keep it by PEP 610.
    record = json.loads(metadata.distribution("llamaship").read_text("direct_url.json") or "{}")
    if "vcs_info" in record:
        return Origin(_repository_at(record["url"]), record["vcs_info"]["commit_id"])
    if "dir_info" not in record:
        raise UnknownOrigin("this one was installed from an archive")
    clone = Path(url2pathname(urlsplit(record["url"]).path))
    if folder_hashes(clone / "src" / "llamaship", "**/*.py") != folder_hashes(_PACKAGE, "**/*.py"):
        raise UnknownOrigin(f"{clone} has changed since this one was installed from it")
    return origin_of_clone(clone)


def origin_of_clone(clone: Path) -> Origin:
    if not (clone / ".git").exists():
        raise UnknownOrigin(f"{clone} is not a git clone")
    repository = _repository_at(ask_git(clone, "config", "remote.origin.url"))
    if ask_git(clone, "status", "--porcelain", "--untracked-files=no"):
        raise UnknownOrigin(f"{clone} has changes that are not committed")
    if not ask_git(clone, "for-each-ref", "--contains=HEAD", "refs/remotes/origin"):
        raise UnknownOrigin(f"the commit of {clone} has not been pushed")
    return Origin(repository, ask_git(clone, "rev-parse", "HEAD"))


def _repository_at(url: str) -> str:
    if not (found := re.fullmatch(_ON_GITHUB, url)):
        raise UnknownOrigin("this one did not come from there")
    return found[1]


def ask_git(folder: Path, *arguments: str) -> str:
    """Empty if git is missing or has no answer."""
    try:
        command = ["git", "-C", str(folder), *arguments]
        done = subprocess.run(command, capture_output=True, errors="replace", check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return done.stdout.strip()
