"""What a move of the pin means, with what matters most to its reader first."""

import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from llamaship.builder.abi.difference import Change
from llamaship.config.pins import SourcePin
from llamaship.pipeline.pin_gate import GateOutcome
from llamaship.pipeline.pinning import Move
from llamaship.report.summary import printable

# GitHub refuses a pull request whose text has more than 65,536 characters.
_LONGEST_LISTS = 60_000
_SCREEN_WIDTH = 98
_LIBRARIES = ("llama", "mtmd", "gguf", "ggml")


class Section(NamedTuple):
    title: str
    lines: Sequence[str] = ()
    # How many of them the terminal shows.
    shown: int = 4


def headline(old: SourcePin, new: SourcePin) -> str:
    if new == old:
        return f"llama.cpp stays at {label(old)}."
    return f"llama.cpp: {label(old)} to {label(new)}."


def label(pin: SourcePin) -> str:
    facts = [" ".join(pin.followed)] if pin.followed else []
    if name := pin.tag or pin.branch:
        facts.append(name)
    if pin.commit_is_tree:
        facts.append("the hash of its files, as it records no commit")
    if pin.patches:
        facts.append("1 patch" if len(pin.patches) == 1 else f"{len(pin.patches)} patches")
    if pin.llama_common:
        facts.append("with llama-common")
    return f"{pin.commit[:9]} ({', '.join(facts)})" if facts else pin.commit[:9]


def sections(move: Move, cases: Mapping[str, list[str]] | None) -> list[Section]:
    found = _abi_sections(move.changes, move.used)
    if move.losses:
        found.append(Section("Its releases go without:", move.losses, len(move.losses)))
    if cases is not None:
        changed = [Section(f"{heading}:", lines) for heading, lines in cases.items() if lines]
        found += changed or [Section("No case of the gate has changed.")]
    return found


def gate_sections(outcome: GateOutcome) -> list[Section]:
    statuses = [f"{variant}: {status}" for variant, status in outcome.statuses.items()]
    if not outcome.failures:
        return [Section("The gate lets it be released:", statuses, len(statuses))]
    found = [Section("The gate stops its release:", [*statuses, *outcome.failures], 12)]
    if outcome.bisect:
        found.append(Section("The result of bisect:", outcome.bisect, len(outcome.bisect)))
    return found


def _abi_sections(changes: Sequence[Change] | None, used: Collection[str]) -> list[Section]:
    if not changes:
        return [
            Section("The ABIs were not compared." if changes is None else "The ABI is the same.")
        ]
    ordered = sorted(changes, key=_library)
    breaking = [change for change in ordered if change.breaks]
    harmless = [change for change in ordered if not change.breaks]
    rest = [change for change in breaking if change.name not in used]
    title = "Changes that break a binding of the old commit"
    found = [Section(f"{title}: {len(rest)}", _lines(rest), 14)]
    if used:
        ours = [change for change in breaking if change.name in used]
        found = [
            Section(f"{title}, in names that the followed one uses: {len(ours)}", _lines(ours), 10),
            Section(f"In other names: {len(rest)}", _lines(rest), 6),
        ]
    return [*found, Section(f"Changes that do not: {len(harmless)}", _lines(harmless), 3)]


def _library(change: Change) -> int:
    prefix = change.name.lower().partition("_")[0]
    return _LIBRARIES.index(prefix) if prefix in _LIBRARIES else len(_LIBRARIES)


def _lines(changes: Sequence[Change]) -> list[str]:
    """One for each change, but only one for all that an enumeration has renumbered."""
    groups: dict[str, list[Change]] = {}
    for change in changes:
        groups.setdefault(change.renumbered_in or change.name + change.text, []).append(change)
    lines = []
    for name, (first, *others) in groups.items():
        line = f"{first.name} {first.text}"
        lines.append(f"{name} renumbers {len(others) + 1} enumerators: {line}" if others else line)
    return lines


def for_screen(section: Section) -> str:
    shown = section.lines[: section.shown]
    lines = [textwrap.shorten(line, _SCREEN_WIDTH, placeholder=" ...") for line in shown]
    if more := len(section.lines) - len(shown):
        lines.append(f"and {more} more lines; --json and --report have them all")
    return "\n  ".join([section.title, *lines])


def markdown(first: str, parts: Sequence[Section]) -> str:
    """What comes from headers stands indented, on lines of its own, where nothing is markup."""
    blocks = [first]
    longest = _LONGEST_LISTS // len(parts)
    for title, lines, _ in parts:
        block = "\n".join("    " + re.sub(r"\s+", " ", printable(line)) for line in lines)
        if len(block) > longest:
            block = block[:longest].rpartition("\n")[0] + "\n    (and more)"
        blocks += [title, block] if block else [title]
    return "\n\n".join(blocks) + "\n"
