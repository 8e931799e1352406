"""Raises the version in a matrix, and changes no other byte of the file."""

import yaml
from packaging.version import Version

from llamaship.errors import InputError


def next_version(version: Version) -> Version:
    """Its last number goes up, so a pre-release stays one."""
    start = version.public.rstrip("0123456789")
    if version.is_prerelease:
        return Version(f"{start}{int(version.public.removeprefix(start)) + 1}")
    *first, last = version.release
    return Version(f"{version.epoch}!" + ".".join(map(str, (*first, last + 1))))


def version_in(matrix: bytes) -> Version:
    return _find(matrix)[0]


def with_version(matrix: bytes, version: Version) -> bytes:
    _, before, after = _find(matrix)
    return f"{before}{version}{after}".encode()


def _find(matrix: bytes) -> tuple[Version, str, str]:
    """The version, and the text on each side of it."""
    try:
        text = matrix.decode()
        root = yaml.compose(text, Loader=yaml.BaseLoader)
        pairs = root.value if root else []
        (node,) = (value for key, value in pairs if key.value == "version")
        start = text.rindex(node.value, node.start_mark.index, node.end_mark.index)
        return Version(node.value), text[:start], text[start + len(node.value) :]
    except (yaml.YAMLError, ValueError, TypeError, AttributeError):
        raise InputError("the matrix must be UTF-8, with a line such as `version: 1.2.0`") from None
