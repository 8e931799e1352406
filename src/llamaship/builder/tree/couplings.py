"""Checks that each hook of ours took hold, by what `ship_expect` in CMake said of it."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Expectation(NamedTuple):
    # The option that turns it off, in capitals, or else a feature's name.
    coupling: str
    source: Path
    # symbol or flag
    kind: str
    text: str


class Compilation(NamedTuple):
    source: Path
    # From the build folder, as Ninja names it.
    output: str
    words: list[str]
    is_ours: bool
    # Those that its object file must have.
    symbols: list[str]


def _expectations(build: Path) -> list[Expectation]:
    rows = (line.split("\t") for line in (build / "couplings.txt").read_text("utf-8").splitlines())
    return [Expectation(name, Path(source), kind, text) for name, source, kind, text in rows]


def compilations(build: Path, ours: Path) -> list[Compilation]:
    expected = [each for each in _expectations(build) if each.kind == "symbol"]
    found = []
    for entry in json.loads((build / "compile_commands.json").read_bytes()):
        source = Path(os.path.normpath(entry["file"]))
        output = (build / entry["output"]).relative_to(build).as_posix()
        is_ours = source.is_relative_to(ours) or "CMakeFiles/ship-" in output
        symbols = [each.text for each in expected if each.source == source]
        found.append(Compilation(source, output, entry["command"].split(), is_ours, symbols))
    return found


def not_in_effect(build: Path, compiled: Sequence[Compilation]) -> list[str]:
    problems = []
    for expected in _expectations(build):
        own = [each for each in compiled if each.source == expected.source]
        if not own:
            cause = "is not compiled"
        elif expected.kind == "flag" and not all(_has_flag(c.words, expected.text) for c in own):
            cause = f"is compiled without {expected.text}"
        elif expected.kind == "symbol" and not all(
            _has_symbol(build / each.output, expected.text) for each in own
        ):
            cause = f"compiles to code without {expected.text}"
        else:
            continue
        problem = f"llamaship's hook {expected.coupling} does nothing at this commit: "
        problem += f"{expected.source.name} {cause}."
        if expected.coupling.isupper():
            problem += f" To go without it, set `{expected.coupling}: OFF` in your recipe."
        problems.append(problem)
    return problems


def _has_flag(words: Sequence[str], flag: str) -> bool:
    if flag.startswith("-O"):
        # The last level counts.
        words = [word for word in words if word.startswith("-O")][-1:]
    return flag in words


def _has_symbol(object_file: Path, name: str) -> bool:
    """Every format of object file has its symbols' names as plain text, also with LTO."""
    return name.encode() in object_file.read_bytes()
