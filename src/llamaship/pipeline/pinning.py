"""Moves the source pin: tries the commit, and finds what the move means for bindings."""

import dataclasses
import json
import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import yaml

from llamaship.builder.abi.description import describe_abi
from llamaship.builder.abi.difference import Change, differences
from llamaship.builder.builder import Builder
from llamaship.cache import Cache, write_atomically
from llamaship.config.defaults import DEFAULTS, MATRIX_FILE
from llamaship.config.pins import Patch, SourcePin, binding_release
from llamaship.config.project import Project, load_project
from llamaship.errors import InputError, ShipError
from llamaship.loader._binding.types import Abi
from llamaship.pipeline.following import followed_target
from llamaship.pipeline.pin_targets import NEED_COMMON, RELEASED_WITH, Target, parse_target
from llamaship.source import binding_code, fetch_source
from llamaship.source.pins import (
    own_patch,
    pin_branch,
    pin_commit,
    pin_package,
    pin_sdist,
    with_patches,
)
from llamaship.toolchain import install_toolchain


@dataclasses.dataclass(frozen=True)
class PinOptions:
    git: str | None = None
    # Takes the place of a target.
    branch: str | None = None
    # Applied after the binding's own patches and the old pin's.
    patches: Sequence[Path] = ()
    # Leaves out the binding's own patches and the old pin's.
    no_patches: bool = False
    # None leaves it to the binding and the old pin.
    llama_common: bool | None = None
    also_for: Sequence[str] = ()


class Move(NamedTuple):
    pin: SourcePin
    # How its ABI differs from that of the project's pin, if that can be told.
    changes: list[Change] | None
    # What its releases go without.
    losses: list[str]
    # Each name in the code of the bindings that the two pins follow.
    used: frozenset[str]


def for_this_machine(project: Project, cache: Cache) -> Project:
    """A project for other platforms alone has its source tried with the built-in matrix."""
    try:
        project.local_platform()
    except InputError:
        cache.progress.note("No platform of the matrix runs here, so the built-in matrix is used.")
        built_in = load_project(DEFAULTS / MATRIX_FILE)
        project = dataclasses.replace(
            built_in, file=project.file, pins=project.pins, source=project.source
        )
    return project.for_platform()


def resolve_pin(project: Project, target: str | None, options: PinOptions, cache: Cache) -> Move:
    """With no target, it takes the newest of what the pin follows.

    Raises, as for a mistake of the user's, if that commit could not be released.
    """
    new = _resolve(project, _target(project, target, options, cache), options, cache)
    if target is None and options.branch is None and _is_older(new, project.source):
        new = project.source
    losses = try_pin(project, new, cache)
    after = _abi(project, new, cache)
    used = _names_in_binding(project, new, cache)
    try:
        changes = differences(_abi(project, project.source, cache), after)
        used |= _names_in_binding(project, project.source, cache)
    except ShipError as error:
        # A pin whose repository is gone must still be able to move.
        cache.progress.note(f"The old pin's ABI cannot be compared: {error}")
        changes = None
    return Move(new, changes, losses, used)


def _target(project: Project, text: str | None, options: PinOptions, cache: Cache) -> Target:
    if options.branch is not None:
        if text is not None:
            raise InputError("give either a target or --branch")
        return Target("branch", options.branch)
    if text is not None:
        return parse_target(text)
    if options.git is not None:
        raise InputError("--git needs a commit, a tag or --branch of that repository")
    return followed_target(project, cache)


def _is_older(new: SourcePin, old: SourcePin) -> bool:
    """A package's newest release may come before a pre-release that was pinned by name."""
    if new.git or not (new.followed and old.followed):
        return False
    return _release_numbers(new.followed[1]) < _release_numbers(old.followed[1])


def _release_numbers(version: str) -> list[int]:
    start = re.split(r"[^\d.]", version)[0]
    return [int(number) for number in re.findall(r"\d+", start)]


def try_pin(project: Project, pin: SourcePin, cache: Cache) -> list[str]:
    """Returns what its releases go without."""
    builder = Builder(dataclasses.replace(project, source=pin), cache)
    builder.source()
    # A toolchain that cannot be had is not the commit's fault.
    install_toolchain(project.toolchains[str(project.platform.toolchain)], cache)
    try:
        builder.try_out()
    except ShipError as error:
        raise InputError(
            f"{pin.commit[:9]} cannot be released, so the pin stays: {error}"
        ) from None
    return builder.facts.losses


def _names_in_binding(project: Project, pin: SourcePin, cache: Cache) -> frozenset[str]:
    files = binding_code(fetch_source(pin, project.root, cache))
    return frozenset(name.decode() for data in files for name in re.findall(rb"\w+", data))


def at_commit(project: Project, commit: str, cache: Cache) -> SourcePin:
    """Another commit of the pin's repository, or of upstream's, with the project's own patches."""
    new = pin_commit(project.source.git, commit, project.root, cache)
    new = new.model_copy(update={"llama_common": project.source.llama_common})
    return with_patches(new, _own_patches(project, PinOptions()), project.root, cache)


def write_pin(file: Path, pin: SourcePin) -> None:
    """The comments at the top of the file stay."""
    lines = file.read_bytes().decode("utf-8-sig", "replace").splitlines()
    comments = "".join(f"{line}\n" for line in takewhile(lambda t: t.startswith("#"), lines))
    text = yaml.safe_dump(pin.stored(), sort_keys=False, width=10_000)
    write_atomically(file, comments + text)


def _resolve(project: Project, target: Target, options: PinOptions, cache: Cache) -> SourcePin:
    old = project.source
    # Mistakes in the options show before anything is downloaded.
    own = _own_patches(project, options)
    try:
        also_for = [binding_release(text) for text in options.also_for]
    except ValueError as error:
        raise InputError(f"--also-for: {error}") from None

    new, patches = _origin(project, target, options.git, cache)
    new = with_patches(new, own if options.no_patches else patches + own, project.root, cache)
    if new.followed and (partner := RELEASED_WITH.get(new.followed[0])):
        also_for.insert(0, binding_release(f"{partner}=={new.followed[1]}"))
    # What was said of the old source holds only for the same files.
    if new.built_tree == old.built_tree:
        also_for = [*old.also_for, *also_for]
    llama_common = options.llama_common
    if llama_common is None:
        llama_common = _needs_common(new) or (old.llama_common and not _needs_common(old))
    extras = {"llama_common": llama_common, "also_for": tuple(dict.fromkeys(also_for))}
    return new.model_copy(update=extras)


def _origin(
    project: Project, target: Target, git: str | None, cache: Cache
) -> tuple[SourcePin, list[Patch]]:
    """The pin of the source alone, and the patches that come with it."""
    url = project.source.git if git is None else _repository(git, project.root)
    if target.kind == "branch":
        return pin_branch(url, target.name, project.root, cache), []
    if target.kind == "git":
        return pin_commit(url, target.name, project.root, cache, tags=True), []
    if git:
        raise InputError(f"give a commit or a tag, or {target.name}==VERSION without --git")
    if target.kind == "sdist":
        return pin_sdist(target.name, target.version, cache), []
    return pin_package(target.kind, target.name, target.version, project.root, cache)


def _repository(git: str, root: Path) -> str:
    if not git.strip():
        raise InputError("--git is empty")
    # The pin's own paths start from the project.
    if not Path(git).is_absolute() and Path(git).exists():
        return Path(os.path.relpath(git, root)).as_posix()
    return git


def _own_patches(project: Project, options: PinOptions) -> list[Patch]:
    kept = [] if options.no_patches else project.source.patches
    files = [*(project.root / p.file for p in kept if not p.in_package), *options.patches]
    patches = [own_patch(file, project.root) for file in files]
    return list({patch.file: patch for patch in patches}.values())


def _needs_common(pin: SourcePin) -> bool:
    return pin.followed is not None and pin.followed[0] in NEED_COMMON


def _abi(project: Project, pin: SourcePin, cache: Cache) -> Abi:
    tree = fetch_source(pin, project.root, cache)
    file = describe_abi(dataclasses.replace(project, source=pin), lambda: tree, cache)
    abi: Abi = json.loads(file.read_bytes())
    return abi
