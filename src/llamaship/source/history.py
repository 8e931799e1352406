"""The commits between two others, from a copy of their repository in the cache."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from llamaship.cache import Cache, digest
from llamaship.config.fields import GIT_NAME
from llamaship.errors import InputError
from llamaship.loader._messages.urls import without_login
from llamaship.process import run_logged
from llamaship.source.git import new_repository


class Commit(NamedTuple):
    name: str
    title: str

    def __str__(self) -> str:
        return f"{self.name[:9]} {self.title}"


class History(NamedTuple):
    repository: Path
    # From the older end to the newer, both among them. A merge stands for its whole branch.
    commits: list[Commit]


def fetch_history(url: str, older: str, newer: str, root: Path, cache: Cache) -> History:
    for name in (older, newer):
        if ".." in name or not re.fullmatch(GIT_NAME, name):
            raise InputError(f"{name[:100]!r} is not a commit, a tag or a branch")
    folder = cache.root / "history" / digest(str(root), without_login(url))[:16]
    log = cache.log("history")
    folder.mkdir(parents=True, exist_ok=True)
    git = new_repository(folder, log)
    everything = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
    with cache.progress.task("fetch the history"):
        command = [*git, "fetch", "--update-shallow", "--", url, *everything]
        env = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
        run_logged("Fetching the history", command, log, cwd=root, env=env)

    def listed(name: str) -> list[Commit]:
        command = [*git, "rev-list", "--first-parent", "--no-commit-header", "--format=%H %s"]
        done = subprocess.run([*command, name, "--"], capture_output=True, check=False)
        if done.returncode:
            raise InputError(f"{url} has no commit, tag or branch {name}")
        lines = done.stdout.decode(errors="replace").split("\n")
        return [Commit(line[:40], line[41:]) for line in lines if line]

    first = listed(older)[0]
    ancestors = listed(newer)
    if first not in ancestors[1:]:
        raise InputError(f"{older} does not come before {newer} on its branch")
    return History(folder, ancestors[ancestors.index(first) :: -1])
