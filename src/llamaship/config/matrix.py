"""Reads a matrix, or as much of one as is sound, so that the rest of it can be checked too."""

import yaml
from pydantic import ValidationError

from llamaship.config.document import Node
from llamaship.config.fields import FORMAT_VERSION
from llamaship.config.inheritance import inherit
from llamaship.config.mistakes import Mistakes
from llamaship.config.schema import Matrix
from llamaship.errors import InputError

_LISTS = "platforms", "variants", "gpu_variants", "wheels"
_EMPTY = {"format_version": FORMAT_VERSION, "version": "0", **dict.fromkeys(_LISTS, ())}


def read_matrix(mistakes: Mistakes) -> Matrix:
    """From here on, `mistakes` is about the whole matrix, with all that it inherits."""
    mistakes.document = document = inherit(mistakes)
    try:
        return document.validate(Matrix)
    except InputError as error:
        stated = document.root.child("format_version")
        is_newer = stated and stated.text != str(FORMAT_VERSION)
        if is_newer or not all(_is_list(document.root, key) for key in _LISTS):
            raise
        mistakes.keep(error)
    return _sound_part(mistakes)


def _is_list(root: Node, key: str) -> bool:
    node = root.child(key)
    return isinstance(node.value, list) if node else key == "gpu_variants"


def _sound_part(mistakes: Mistakes) -> Matrix:
    root = mistakes.document.root
    sound: dict[str, Node] = {}
    for key, node in root.children.items():
        if key in _LISTS:
            entries = []
            for row, entry in enumerate(node.items):
                if _is_sound(key, [entry.plain()]):
                    entries.append(entry.numbered(row))
                elif name := entry.child("name"):
                    mistakes.unread_names.add(name.text)
            sound[key] = node.holding(entries)
        elif key in Matrix.model_fields and _is_sound(key, node.plain()):
            sound[key] = node
    mistakes.document = mistakes.document.with_root(root.holding(sound))
    return Matrix.model_validate(_EMPTY | {key: node.plain() for key, node in sound.items()})


def _is_sound(key: str, value: object) -> bool:
    try:
        Matrix.model_validate(_EMPTY | {key: value})
    except ValidationError:
        return False
    return True


def whole_text(matrix: Matrix) -> str:
    """A matrix that means the same, and inherits nothing."""
    stored = matrix.model_dump(mode="json", exclude_defaults=True, exclude={"extends"})
    head = {"format_version": matrix.format_version, "name": matrix.name}
    return yaml.safe_dump(head | stored, sort_keys=False, default_flow_style=None, width=100)
