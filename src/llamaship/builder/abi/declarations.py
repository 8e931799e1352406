"""Finds the names of functions and integer macros in the preprocessor's output."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

# A line marker, a string, a word, or any other character.
_TOKEN = re.compile(r'^#[^\n]*|"(?:\\.|[^"\\\n])*"|\w+|\.\.\.|\S', re.M)
_MARKER = re.compile(r'#(?:line)? +\d+ +"(.*)"')
_DECORATIONS = ("__attribute__", "__declspec", "__asm__")
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]+|\d+)[uUlL]*")
OURS = re.compile(r"(?i)(llama|ggml|gguf|mtmd)_")


def functions(text: str, folder: str) -> dict[str, tuple[str, str]]:
    """Each function that a header below `folder` declares: that header, and the declaration."""
    found = {}
    for file, words in _statements(text):
        if folder not in file or "(" not in words or {"typedef", "static"} & set(words):
            continue
        name, _, following = words[max(words.index("(") - 1, 0) :][:3]
        if following != "*" and name.isidentifier() and not name.startswith("_"):
            spelled = " ".join(word for word in words if word != "extern")
            declaration = re.sub(r" (?=[,()\[\]])|(?<=[(\[]) ", "", spelled)
            found[name] = PurePosixPath(file).name, declaration
    return found


def _statements(text: str) -> Iterator[tuple[str, list[str]]]:
    """Those at the top level that have no body, without their attributes."""
    file = ""
    words = list[str]()
    braces = 0
    decoration = None
    body = False
    for token in _TOKEN.findall(text):
        if token.startswith("#"):
            file = marker[1].replace("\\\\", "/") if (marker := _MARKER.match(token)) else file
        elif token in _DECORATIONS:
            decoration = 0
        elif decoration is not None:
            decoration = decoration + (token == "(") - (token == ")") or None
        elif token in "{}":
            braces += 1 if token == "{" else -1
            # A function's body ends its statement; a struct's does not.
            if not braces:
                body = words[-1:] != [")"]
                words = words if body else []
        elif not braces and token == ";":
            if not body:
                yield file, words
            words = []
            body = False
        elif not braces:
            words.append(token)


def integer_macros(text: str) -> list[str]:
    """From the output of `-dM`."""
    bodies = dict(re.findall(r"^#define (\w+) (\S.*?)\s*$", text, re.M))
    pending = {
        name: [word for word in re.findall(r"\w+", body) if not _INTEGER.fullmatch(word)]
        for name, body in bodies.items()
        if OURS.match(name) and re.fullmatch(r"[-+*~|<() \w]*\w[) ]*", body)
    }
    found: set[str] = set()
    while ready := {name for name in pending.keys() - found if found.issuperset(pending[name])}:
        found |= ready
    return sorted(found)
