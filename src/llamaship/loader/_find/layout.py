"""The release's names, and where each file of a runtime lies in either layout."""

from __future__ import annotations

import os

from .._release import NAME

PREFIX = NAME.upper().replace("-", "_")
PACKAGE = NAME.replace("-", "_")
CORE = "components/core.json"
# The loader's, into which the wheels install the runtime.
OWN_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def setting(name: str) -> str | None:
    return os.environ.get(f"{PREFIX}_{name}", "").strip() or None


def forced(name: str) -> str | None:
    return (setting(name) or "").lower() or None


def named_folder() -> str | None:
    """The folder that is in use in place of the wheels."""
    named = setting("DIR")
    # Not as given: it may be relative, and the program may change folder.
    return os.path.abspath(os.path.expanduser(named)) if named else None


def flat_name(name: str, package: str = PACKAGE) -> str:
    """Where the flat layout has a file of the tree. The libraries follow the same rule."""
    folder, _, rest = name.partition("/")
    if folder == "lib":
        return rest
    if folder in ("components", "share") and rest and "/" not in rest:
        return f"{package}.{rest}"
    return name


def is_flat(root: str) -> bool:
    return os.path.isfile(os.path.join(root, flat_name(CORE)))


def place(root: str, name: str, *, flat: bool) -> str:
    """The path of a file, or of lib, given by its name in the tree."""
    name = flat_name(name) if flat else name
    return os.path.join(root, *name.split("/")) if name else root


def locate(root: str, name: str) -> str:
    """The same, in the layout that the folder has."""
    return place(root, name, flat=is_flat(root))


def descriptors(root: str, *, flat: bool) -> list[str]:
    """The tree's names of the descriptors that are there."""
    folder = root if flat else os.path.join(root, "components")
    files = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    files = [file for file in files if file.endswith(".json") and not file.startswith(".")]
    if not flat:
        return [f"components/{file}" for file in files]
    # Here they lie among the runtime's other data, and the user's.
    names = {file: f"components/{file.partition('.')[2]}" for file in files}
    return [name for file, name in names.items() if flat_name(name) == file and is_descriptor(name)]


def is_descriptor(name: str) -> bool:
    """Whether a file in components/ is named as a known kind of component."""
    part = name.removeprefix("components/").removesuffix(".json")
    return part in ("core", "tools") or part.startswith(("cpu-", "gpu-"))
