"""Asks a tree what it has. No compiler is needed, and nothing depends on which commit it is."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from llamaship.builder.tree.features import FEATURES, GENERATOR, OPERATION_TESTS, Sign
from llamaship.config.recipes import built_in_options
from llamaship.errors import InputError

# A string is matched too, so that what looks like a comment inside it stays.
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.S)
_C_SUFFIXES = (".h", ".c", ".cpp", ".cu")


@dataclass(frozen=True)
class TreeFacts:
    # Names of features.
    has: frozenset[str]
    # Those of ggml's that a built-in recipe turns on, and that no CMake file reads.
    unknown_options: tuple[str, ...] = ()

    @property
    def tests(self) -> set[str]:
        """Those of upstream's that the gate can use."""
        names = {"operation_tests": OPERATION_TESTS, "generator": GENERATOR}
        return {test for feature, test in names.items() if feature in self.has}

    @property
    def losses(self) -> list[str]:
        """What a release of this tree goes without."""
        lacking = [row.loss for row in FEATURES if row.loss and row.name not in self.has]
        return lacking + [f"the option {name}" for name in self.unknown_options]


def shows(tree: Path, sign: Sign) -> bool:
    files = (file for file in tree.glob(sign.files) if file.is_file())
    return any(not sign.pattern or re.search(sign.pattern, _code(file)) for file in files)


def _code(file: Path) -> str:
    text = file.read_text("utf-8", "replace")
    return _STRING_OR_COMMENT.sub(r"\1", text) if file.suffix in _C_SUFFIXES else text


@functools.lru_cache(maxsize=8)
def ask_tree(tree: Path) -> TreeFacts:
    """Raises if the tree lacks something that no release can go without."""
    if not (tree / "include" / "llama.h").is_file():
        raise InputError("this tree has no include/llama.h, so it is not llama.cpp")
    has = frozenset(row.name for row in FEATURES if all(shows(tree, sign) for sign in row.signs))
    if lacking := [row.necessary for row in FEATURES if row.necessary and row.name not in has]:
        lines = ["this llama.cpp is too old, or is a fork without what llamaship needs. It lacks:"]
        lines += [f"  {what}" for what in lacking]
        lines.append("The oldest that is supported is the commit of llama-cpp-python 0.3.16.")
        raise InputError("\n".join(lines))
    files = tree.glob("ggml/**/CMakeLists.txt")
    read = {name for file in files for name in re.findall(r"\bGGML_\w+", _code(file))}
    wanted = {name for name, value in built_in_options() if value == "ON" and "GGML_" in name}
    return TreeFacts(has, tuple(sorted(wanted - read)))
