"""`llamaship pin`: moves the source pin, and reports what that means for bindings."""

import dataclasses
import json
import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import yaml
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from llamaship.abi.description import describe_abi
from llamaship.abi.difference import Change, differences
from llamaship.cache import Cache, write_atomically
from llamaship.config.project import Project
from llamaship.config.schema import SourcePin
from llamaship.errors import InputError, ShipError
from llamaship.loader._llama_cpp import DISTRIBUTION
from llamaship.loader._types import Abi
from llamaship.report.summary import printable
from llamaship.report.terminal import TerminalProgress, say
from llamaship.source import fetch_source, pin_commit, pin_sdist

# GitHub refuses a pull request whose text has more than 65,536 characters.
_LONGEST_LIST = 30_000


def move_pin(
    project: Project,
    target: str,
    git: str | None,
    report: Path | None,
    *,
    dry_run: bool,
    as_json: bool,
) -> None:
    file, cache = project.root / "pins" / "source.yaml", Cache.of_user(TerminalProgress())
    if not dry_run and project.pins != file.parent:
        raise InputError(f"there is no pins/ beside {project.file}; see `llamaship init`")
    project = project.for_platform()
    old, new = project.source, _resolve(project, target.strip(), git, cache)
    after, changes = _abi(project, new, cache), None
    try:
        changes = differences(_abi(project, old, cache), after)
    except ShipError as error:
        # A pin whose repository is gone must still be able to move.
        say(f"The old pin's ABI cannot be compared: {error}", stderr=True)
    if report:
        write_atomically(report, _markdown(old, new, changes))
    if new != old and not dry_run:
        lines = file.read_bytes().decode("utf-8-sig", "replace").splitlines()
        comments = "".join(f"{line}\n" for line in takewhile(lambda t: t.startswith("#"), lines))
        text = yaml.safe_dump(new.model_dump(exclude_none=True), sort_keys=False, width=10_000)
        write_atomically(file, comments + text)
    if as_json:
        listed = None if changes is None else [dataclasses.asdict(change) for change in changes]
        pins = {key: pin.model_dump(exclude_none=True) for key, pin in (("old", old), ("new", new))}
        print(json.dumps({**pins, "changes": listed}, indent=2))
        return
    say(_headline(old, new))
    for title, lines in _sections(changes):
        say("\n  ".join([f"\n{title}", *lines]))
    if new != old and not dry_run:
        say(f"\nWrote {file}. Give `version` in the matrix a new value, and release.")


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


def _headline(old: SourcePin, new: SourcePin) -> str:
    first, second = (
        pin.commit[:9] + (f" ({pin.sdist.name} {pin.sdist.version})" if pin.sdist else "")
        for pin in (old, new)
    )
    return f"llama.cpp stays at {first}." if new == old else f"llama.cpp: {first} to {second}."


def _sections(changes: Sequence[Change] | None) -> list[tuple[str, list[str]]]:
    if not changes:
        return [("The ABIs were not compared." if changes is None else "The ABI is the same.", [])]
    breaking, others = (
        [f"{change.name} {change.text}" for change in changes if change.breaks is breaks]
        for breaks in (True, False)
    )
    first = f"Changes that break a binding of the old commit: {len(breaking)}"
    return [(first, breaking), (f"Changes that do not: {len(others)}", others)]


def _markdown(old: SourcePin, new: SourcePin, changes: Sequence[Change] | None) -> str:
    """What comes from headers stands indented, on lines of its own, where nothing is markup."""
    parts = [_headline(old, new)]
    for title, lines in _sections(changes):
        block = "\n".join("    " + re.sub(r"\s+", " ", printable(line)) for line in lines)
        if len(block) > _LONGEST_LIST:
            block = block[:_LONGEST_LIST].rpartition("\n")[0] + "\n    (and more)"
        parts += [title, block] if block else [title]
    return "\n\n".join(parts) + "\n"
