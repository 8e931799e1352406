"""Reads YAML in which every scalar stays the text that was typed, and remembers where it stood."""

from __future__ import annotations

import copy
import difflib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import pydantic
import yaml

from llamaship.errors import InputError

MOST_BYTES = 1_000_000
MOST_DEPTH = 32
# Characters after aliases are expanded, each value counting as at least one.
MOST_EXPANDED = 2 * MOST_BYTES
MOST_PROBLEMS = 50

_PASTING_TRAPS = {
    rb" *\t\s*[^\s#]": "is indented with a tab, and YAML needs spaces",
    rb"[^#]*\xc2\xa0": "has a no-break space, and YAML needs a plain one",
    rb"```": "is a Markdown fence",
}

Place = tuple[str | int, ...]
Model = TypeVar("Model", bound=pydantic.BaseModel)


@dataclass
class Node:
    value: str | list[Node] | dict[str, Node] | None
    path: Path
    line: int
    column: int
    size: int = 1
    depth: int = 1
    keys: dict[str, Node] = field(default_factory=dict)
    # Its index in the list where it was typed, if it has been moved to another.
    row: int | None = None

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def items(self) -> list[Node]:
        return self.value if isinstance(self.value, list) else []

    @property
    def children(self) -> dict[str, Node]:
        return self.value if isinstance(self.value, dict) else {}

    def child(self, key: str) -> Node | None:
        """A key with no value counts as absent."""
        node = self.children.get(key)
        return None if node is None or node.value is None else node

    def holding(self, value: list[Node] | dict[str, Node]) -> Node:
        return replace(self, value=value)

    def numbered(self, row: int) -> Node:
        return replace(self, row=row) if self.row is None else self

    def plain(self) -> object:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value


def read_limited(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > MOST_BYTES:
        raise InputError(f"{path}: is larger than the limit of 1 MB")
    return data


def closest(word: str, known: Iterable[str]) -> str | None:
    return next(iter(difflib.get_close_matches(word[:100].lower(), list(known), n=1)), None)


def suggestion(word: str, known: Iterable[str]) -> str:
    close = closest(word, known)
    return f"; did you mean {close!r}?" if close else ""


class Document:
    """One YAML file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._anchors: dict[str, Node] = {}
        data = read_limited(path)
        try:
            self.root = self._read(iter(yaml.parse(data, Loader=yaml.CBaseLoader)))
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            assert mark is not None
            cause = " ".join(filter(None, (error.problem, error.context)))
            if error.context_mark and error.context_mark.line != mark.line:
                cause += f" that starts on line {error.context_mark.line + 1}"
            cause += _invisible_cause(data, mark.line + 1)
            raise InputError(f"{path}:{mark.line + 1}:{mark.column + 1}: {cause}") from None
        except yaml.reader.ReaderError as error:
            line = data.count(b"\n", 0, error.position) + 1
            raise InputError(f"{path}:{line}: {error.reason}; save it as UTF-8 text") from None

    def validate(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.root.plain())
        except pydantic.ValidationError as failure:
            errors = failure.errors(include_url=False, include_input=False)
        # A newer format explains every other problem.
        errors = [e for e in errors if e["loc"] == ("format_version",)] or errors
        lines = [
            str(self.error(error["loc"], _cause(error["type"], error["msg"])))
            for error in errors[:MOST_PROBLEMS]
        ]
        if len(errors) > MOST_PROBLEMS:
            lines.append(f"{self.path}: has more mistakes")
        raise InputError("\n".join(lines))

    def with_root(self, root: Node) -> Document:
        """Its nodes may come from other files too."""
        other = copy.copy(self)
        other.root = root
        return other

    def error(self, place: Place, cause: str) -> InputError:
        marker, label = self._find(place)
        return self._at(marker, f"{label}: {cause}" if label else cause)

    def label(self, place: Place) -> str:
        marker, label = self._find(place)
        return label if marker.path == self.path else f"{label} of {marker.path}"

    def _find(self, place: Place) -> tuple[Node, str]:
        node = marker = self.root
        label = ""
        for step in place:
            if step == "[key]":
                break
            if isinstance(step, str):
                label += f".{step[:100]}"
                if step in node.children:
                    node, marker = node.children[step], node.keys[step]
            elif node.items:
                node = marker = node.items[step]
                label += f"[{step if node.row is None else node.row}]"
            else:
                label += f"[{step}]"
        return marker, label.lstrip(".")

    def _at(self, node: Node, cause: str) -> InputError:
        return InputError(f"{node.path}:{node.line}:{node.column}: {cause}")

    def _read(self, events: Iterator[yaml.Event]) -> Node:
        root = None
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, events, 1)
                if root is not None and node.value is not None:
                    raise self._at(node, "a second YAML document starts here; keep to one")
                root = root or node
        if root is None or root.value is None:
            raise InputError(f"{self.path}: is empty")
        return root

    def _node(self, event: yaml.NodeEvent, events: Iterator[yaml.Event], depth: int) -> Node:
        assert event.start_mark is not None
        node = Node(None, self.path, event.start_mark.line + 1, event.start_mark.column + 1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._at(node, f"*{event.anchor} refers to no anchor that is complete here")
            target = self._anchors[event.anchor]
            self._check_depth(node, depth + target.depth - 1)
            return target
        self._check_depth(node, depth)
        if (tag := getattr(event, "tag", None)) not in (None, "tag:yaml.org,2002:str"):
            raise self._at(node, f"the YAML tag {tag} is not supported; write the plain value")
        if isinstance(event, yaml.ScalarEvent):
            node.value = event.value if event.value or event.style else None
            node.size = max(1, len(event.value))
        else:
            children = []
            while isinstance(child := next(events), yaml.NodeEvent):
                children.append(self._node(child, events, depth + 1))
                node.size += children[-1].size
                node.depth = max(node.depth, children[-1].depth + 1)
                if node.size > MOST_EXPANDED:
                    raise self._at(node, "aliases expand this past the limit of 2 MB")
            if isinstance(event, yaml.MappingStartEvent):
                self._fill_mapping(node, children)
            else:
                node.value = children
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _check_depth(self, node: Node, depth: int) -> None:
        if depth > MOST_DEPTH:
            raise self._at(node, f"nested deeper than the limit of {MOST_DEPTH}")

    def _fill_mapping(self, node: Node, children: list[Node]) -> None:
        node.value = values = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                raise self._at(key, "a key must be text")
            if first := node.keys.get(key.value):
                raise self._at(key, f"duplicate key {key.value!r}, first on line {first.line}")
            values[key.value] = value
            node.keys[key.value] = key
        if merged := values.pop("<<", None):
            for parent in merged.value if isinstance(merged.value, list) else [merged]:
                if not isinstance(parent.value, dict):
                    raise self._at(node.keys["<<"], "<< merges mappings only")
                for name, value in parent.value.items():
                    values.setdefault(name, value)
                    node.keys.setdefault(name, parent.keys[name])


def _invisible_cause(data: bytes, last_line: int) -> str:
    """The parser's own words do not name these, and it may stumble some lines later."""
    for number, line in reversed(list(enumerate(data.splitlines()[:last_line], 1))):
        for pattern, cause in _PASTING_TRAPS.items():
            if re.match(pattern, line):
                return f"; line {number} {cause}"
    return ""


def _cause(kind: str, message: str) -> str:
    return {
        "missing": "is required",
        "model_type": "must be a mapping of keys to values",
        "dict_type": "must be a mapping of keys to values",
        "tuple_type": "must be a list, such as [a, b]",
        "string_type": "must be a single value",
    }.get(kind, message.removeprefix("Value error, ").replace("Input should", "must"))
