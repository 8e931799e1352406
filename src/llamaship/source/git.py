"""One commit of a repository or a bundle."""

import contextlib
import os
import shutil
import zlib
from pathlib import Path

from dulwich import errors as git_errors
from dulwich.object_store import DiskObjectStore, iter_tree_contents
from dulwich.objects import S_IFGITLINK, Commit, ObjectID, Tag

from llamaship.config.pins import SourcePin
from llamaship.errors import InputError, ShipError
from llamaship.process import run_logged
from llamaship.source.trees import Listing, write_file


def new_repository(folder: Path, log: Path) -> list[str]:
    """Returns the start of a git command that works on it."""
    if not shutil.which("git"):
        raise ShipError("pins/source.yaml needs git, but git is not installed")
    git = ["git", f"--git-dir={folder}"]
    run_logged("Making a repository", [*git, "init", "--bare"], log)
    return git


def fetch(url: str, name: str, root: Path, folder: Path, log: Path) -> Path:
    """Into a new repository in `folder`. Returns its folder of objects."""
    git = new_repository(folder, log)
    # Our children cannot read the terminal, so a prompt would hang.
    env = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    command = [*git, "fetch", "--depth=1", "--no-tags", "--", url, name]
    what = name.replace("refs/tags/", "the tag ", 1).replace("refs/heads/", "the branch ", 1)
    if what == name:
        what = f"commit {name}"
    run_logged(f"Fetching {what}", command, log, cwd=root, env=env)
    return folder / "objects"


def fetched_commit(folder: Path) -> dict[str, str]:
    return commit_and_tree(folder / "objects", (folder / "FETCH_HEAD").read_bytes()[:40])


def commit_and_tree(objects: Path, name: bytes) -> dict[str, str]:
    with contextlib.closing(DiskObjectStore(objects)) as store:
        found = store[ObjectID(name)]
        while isinstance(found, Tag):
            found = store[found.object[1]]
    if not isinstance(found, Commit):
        raise InputError(f"{name.decode()} is not a commit")
    return {"commit": found.id.decode(), "tree": found.tree.decode()}


def read_commit(objects: Path, pin: SourcePin, export: Path | None) -> Listing:
    """Reads objects directly: a checkout would apply the user's line endings and filters."""
    store = DiskObjectStore(objects)
    try:
        commit = store[ObjectID(pin.commit.encode())]
        if not isinstance(commit, Commit):
            raise ShipError(f"{pin.commit} is not a commit; pin the commit that it points to")
        if commit.tree.decode() != pin.tree:
            raise ShipError(
                f"commit {pin.commit} has the tree {commit.tree.decode()}, "
                f"but pins/source.yaml says {pin.tree}"
            )
        listing = {}
        for name, mode, blob in iter_tree_contents(store, commit.tree):
            assert name and mode and blob
            path = os.fsdecode(name)
            listing[path] = mode, blob.decode()
            if export and mode != S_IFGITLINK:
                write_file(export, path, mode, store[blob].as_raw_string())
        return listing
    except KeyError:
        raise ShipError(f"the source does not hold the pinned commit {pin.commit}") from None
    except (git_errors.ChecksumMismatch, git_errors.FileFormatException, zlib.error) as error:
        raise ShipError(f"the source's git objects are damaged: {error}") from None
    finally:
        store.close()
