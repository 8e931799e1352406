"""Asks a tree what it has. No compiler is needed, and nothing depends on which commit it is."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from llamaship.builder.tree.features import FEATURES, GENERATOR, OPERATION_TESTS, Sign
from llamaship.errors import InputError

# A string is matched too, so that what looks like a comment inside it stays.
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.S)
_C_SUFFIXES = (".h", ".c", ".cpp", ".cu")


@dataclass(frozen=True)
class TreeFacts:
    # Names of features.
    has: frozenset[str]

    @property
    def tests(self) -> set[str]:
        """Those of upstream's that the gate can use."""
        names = {"operation_tests": OPERATION_TESTS, "generator": GENERATOR}
        return {test for feature, test in names.items() if feature in self.has}

    @property
    def losses(self) -> list[str]:
        """What a release of this tree goes without."""
        return [row.loss for row in FEATURES if row.loss and row.name not in self.has]


@functools.lru_cache(maxsize=8)
def ask_tree(tree: Path) -> TreeFacts:
    """Raises if the tree lacks something that no release can go without."""

    @functools.cache
    def code(file: Path) -> str:
        text = file.read_text("utf-8", "replace")
        return _STRING_OR_COMMENT.sub(r"\1", text) if file.suffix in _C_SUFFIXES else text

    def shows(sign: Sign) -> bool:
        files = (file for file in tree.glob(sign.files) if file.is_file())
        return any(not sign.pattern or re.search(sign.pattern, code(file)) for file in files)

    if not (tree / "include" / "llama.h").is_file():
        raise InputError("this tree has no include/llama.h, so it is not llama.cpp")
    has = frozenset(row.name for row in FEATURES if all(map(shows, row.signs)))
    if lacking := [row.necessary for row in FEATURES if row.necessary and row.name not in has]:
        lines = ["this llama.cpp is too old, or is a fork without what llamaship needs. It lacks:"]
        lines += [f"  {what}" for what in lacking]
        lines.append("The oldest that is supported is the commit of llama-cpp-python 0.3.16.")
        raise InputError("\n".join(lines))
    return TreeFacts(has)
