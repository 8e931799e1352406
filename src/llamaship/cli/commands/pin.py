"""`llamaship pin`."""

import dataclasses
import json
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from llamaship.builder.abi.difference import Change
from llamaship.cache import write_atomically
from llamaship.cli.options import add_matrix, project_of
from llamaship.cli.terminal import say, user_cache
from llamaship.config.schema import SourcePin
from llamaship.pipeline.pinning import resolve_pin, write_pin
from llamaship.report.summary import printable

# GitHub refuses a pull request whose text has more than 65,536 characters.
_LONGEST_LIST = 30_000


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    text = "a commit, a tag, llama-cpp-python==VERSION, or llama-cpp-python for its newest"
    parser.add_argument("target", help=text)
    parser.add_argument("--git", metavar="URL", help="default: the pin's repository, or upstream's")
    parser.add_argument("--report", type=Path, metavar="FILE", help="write Markdown there too")
    parser.add_argument("--dry-run", action="store_true", help="leave the pin as it is")
    parser.add_argument("--json", action="store_true")


def run(options: Namespace) -> None:
    project = project_of(options).for_platform()
    file = None if options.dry_run else project.own_pins / "source.yaml"
    old = project.source
    new, changes = resolve_pin(project, options.target, options.git, user_cache())
    if options.report:
        write_atomically(options.report, _markdown(old, new, changes))
    if file and new != old:
        write_pin(file, new)
    if options.json:
        listed = None if changes is None else [dataclasses.asdict(change) for change in changes]
        pins = {key: pin.model_dump(exclude_none=True) for key, pin in (("old", old), ("new", new))}
        print(json.dumps({**pins, "changes": listed}, indent=2))
        return
    say(_headline(old, new))
    for title, lines in _sections(changes):
        say("\n  ".join([f"\n{title}", *lines]))
    if file and new != old:
        say(f"\nWrote {file}. Give `version` in the matrix a new value, and release.")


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
