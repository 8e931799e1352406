"""Moves the source pin, and finds what that means for bindings."""

import dataclasses
import json
import os
from itertools import takewhile
from pathlib import Path

import yaml
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from llamaship.builder.abi.description import describe_abi
from llamaship.builder.abi.difference import Change, differences
from llamaship.cache import Cache, write_atomically
from llamaship.config.project import Project
from llamaship.config.schema import SourcePin
from llamaship.errors import InputError, ShipError
from llamaship.loader._binding.llama_cpp import DISTRIBUTION
from llamaship.loader._types import Abi
from llamaship.source import fetch_source, pin_commit, pin_sdist


def resolve_pin(
    project: Project, target: str, git: str | None, cache: Cache
) -> tuple[SourcePin, list[Change] | None]:
    """The pin for that target, and how its ABI differs from the project's, if that can be told."""
    new = _resolve(project, target.strip(), git, cache)
    after = _abi(project, new, cache)
    try:
        return new, differences(_abi(project, project.source, cache), after)
    except ShipError as error:
        # A pin whose repository is gone must still be able to move.
        cache.progress.note(f"The old pin's ABI cannot be compared: {error}")
        return new, None


def write_pin(file: Path, pin: SourcePin) -> None:
    """The comments at the top of the file stay."""
    lines = file.read_bytes().decode("utf-8-sig", "replace").splitlines()
    comments = "".join(f"{line}\n" for line in takewhile(lambda t: t.startswith("#"), lines))
    text = yaml.safe_dump(pin.model_dump(exclude_none=True), sort_keys=False, width=10_000)
    write_atomically(file, comments + text)


def _resolve(project: Project, target: str, git: str | None, cache: Cache) -> SourcePin:
    name, exact, version = (part.strip() for part in target.partition("=="))
    if canonicalize_name(name) != DISTRIBUTION and not exact:
        if git is None:
            return pin_commit(project.source, target, project.root, cache, tags=True)
        if not git.strip():
            raise InputError("--git is empty")
        # The pin's own paths start from the project.
        if not Path(git).is_absolute() and Path(git).is_dir():
            git = Path(os.path.relpath(git, project.root)).as_posix()
        moved = project.source.model_copy(update={"git": git})
        return pin_commit(moved, target, project.root, cache, tags=True)
    if git or canonicalize_name(name) != DISTRIBUTION:
        raise InputError(f"give a commit or a tag, or {DISTRIBUTION}==VERSION without --git")
    try:
        return pin_sdist(DISTRIBUTION, str(Version(version)) if exact else None, cache)
    except InvalidVersion:
        raise InputError(f"{version[:100]!r} is not a version") from None


def _abi(project: Project, pin: SourcePin, cache: Cache) -> Abi:
    tree = fetch_source(pin, project.root, cache)
    if not (tree / "include" / "llama.h").is_file():
        raise InputError(f"{pin.commit[:9]} has no include/llama.h, so it is not llama.cpp")
    file = describe_abi(dataclasses.replace(project, source=pin), lambda: tree, cache)
    abi: Abi = json.loads(file.read_bytes())
    return abi
