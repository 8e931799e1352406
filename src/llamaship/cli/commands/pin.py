"""`llamaship pin`."""

import dataclasses
import json
import re
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path

from llamaship.builder.abi.difference import Change
from llamaship.cache import write_atomically
from llamaship.cli.options import add_matrix, project_of
from llamaship.cli.terminal import say, user_cache
from llamaship.config.pins import SourcePin
from llamaship.pipeline.case_changes import changed_cases
from llamaship.pipeline.pinning import PinOptions, resolve_pin, write_pin
from llamaship.report.summary import printable

# GitHub refuses a pull request whose text has more than 65,536 characters.
_LONGEST_LISTS = 60_000
# A title and its lines.
Section = tuple[str, list[str]]


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    text = (
        "a commit, a tag, a build number such as b12651, or a binding with ==VERSION or without "
        "for its newest: llama-cpp-python, llama-cpp-2, node-llama-cpp, crate:NAME or npm:NAME"
    )
    parser.add_argument("target", help=text)
    parser.add_argument("--git", metavar="URL", help="default: the pin's repository, or upstream's")
    text = "apply this file of the project too; may be repeated"
    parser.add_argument(
        "--patch", type=Path, action="append", default=[], metavar="FILE", help=text
    )
    text = "leave out the binding's patches and those of the old pin"
    parser.add_argument("--no-patches", action="store_true", help=text)
    text = "build llama-common into the core; default: if the binding needs it"
    parser.add_argument("--llama-common", action=BooleanOptionalAction, help=text)
    text = "another binding that this source serves, for `fetch --binding`; may be repeated"
    parser.add_argument(
        "--also-for", action="append", default=[], metavar="NAME==VERSION", help=text
    )
    text = "also build and gate the first variant at both pins, and say which cases changed"
    parser.add_argument("--cases", action="store_true", help=text)
    parser.add_argument("--report", type=Path, metavar="FILE", help="write Markdown there too")
    parser.add_argument("--dry-run", action="store_true", help="leave the pin as it is")
    parser.add_argument("--json", action="store_true")


def run(options: Namespace) -> None:
    project = project_of(options).for_platform()
    file = None if options.dry_run else project.own_pins / "source.yaml"
    old = project.source
    wanted = PinOptions(
        git=options.git,
        patches=options.patch,
        no_patches=options.no_patches,
        llama_common=options.llama_common,
        also_for=options.also_for,
    )
    new, changes = resolve_pin(project, options.target, wanted, user_cache())
    cases = changed_cases(project, new, user_cache()) if options.cases and new != old else None
    sections = _sections(changes) + _case_sections(cases)
    if options.report:
        write_atomically(options.report, _markdown(_headline(old, new), sections))
    if file and new != old:
        write_pin(file, new)
    if options.json:
        listed = None if changes is None else [dataclasses.asdict(change) for change in changes]
        report = {"old": old.stored(), "new": new.stored(), "changes": listed, "cases": cases}
        print(json.dumps(report, indent=2))
        return
    say(_headline(old, new))
    for title, lines in sections:
        say("\n  ".join([f"\n{title}", *lines]))
    if file and new != old:
        say(f"\nWrote {file}. Give `version` in the matrix a new value, and release.")


def _headline(old: SourcePin, new: SourcePin) -> str:
    if new == old:
        return f"llama.cpp stays at {_label(old)}."
    return f"llama.cpp: {_label(old)} to {_label(new)}."


def _label(pin: SourcePin) -> str:
    facts = [" ".join(pin.followed)] if pin.followed else []
    if pin.commit_is_tree:
        facts.append("the hash of its files, as it records no commit")
    if pin.patches:
        facts.append("1 patch" if len(pin.patches) == 1 else f"{len(pin.patches)} patches")
    if pin.llama_common:
        facts.append("with llama-common")
    return f"{pin.commit[:9]} ({', '.join(facts)})" if facts else pin.commit[:9]


def _sections(changes: Sequence[Change] | None) -> list[Section]:
    if not changes:
        return [("The ABIs were not compared." if changes is None else "The ABI is the same.", [])]
    breaking, others = (
        [f"{change.name} {change.text}" for change in changes if change.breaks is breaks]
        for breaks in (True, False)
    )
    first = f"Changes that break a binding of the old commit: {len(breaking)}"
    return [(first, breaking), (f"Changes that do not: {len(others)}", others)]


def _case_sections(cases: Mapping[str, list[str]] | None) -> list[Section]:
    if cases is None:
        return []
    found = [(f"{heading}:", lines) for heading, lines in cases.items() if lines]
    return found or [("No case of the gate has changed.", [])]


def _markdown(headline: str, sections: Sequence[Section]) -> str:
    """What comes from headers stands indented, on lines of its own, where nothing is markup."""
    parts = [headline]
    longest = _LONGEST_LISTS // len(sections)
    for title, lines in sections:
        block = "\n".join("    " + re.sub(r"\s+", " ", printable(line)) for line in lines)
        if len(block) > longest:
            block = block[:longest].rpartition("\n")[0] + "\n    (and more)"
        parts += [title, block] if block else [title]
    return "\n\n".join(parts) + "\n"
