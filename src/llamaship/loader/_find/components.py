"""The descriptors of the runtime in use, as far as Python must know them."""

from __future__ import annotations

import json
import os
import sys

from .._errors import LoadError
from .._release import NAME, VERSION
from .layout import (
    CORE,
    OWN_FOLDER,
    PACKAGE,
    PREFIX,
    descriptors,
    flat_name,
    is_descriptor,
    is_flat,
    locate,
    named_folder,
    place,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMAT_VERSION = 1


class Component:
    """One descriptor, and the folder that holds its files."""

    def __init__(self, root: str, name: str, *, flat: bool) -> None:
        self.root = root
        self._flat = flat
        path = self.path(name)
        try:
            with open(path, "rb", buffering=0) as file:
                self.descriptor: dict[str, Any] = json.loads(file.readall())
            if (found := self.descriptor["format_version"]) != FORMAT_VERSION:
                raise LoadError(f"{path} has format {found}; upgrade {NAME} to read it")
            self.version = str(self.descriptor["version"])
            self.files: dict[str, str] = dict(self.descriptor["files"].items())
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise LoadError(f"{path} is damaged ({error}). Reinstall the runtime.") from None

    def path(self, name: str) -> str:
        return place(self.root, name, flat=self._flat)


def package_folders() -> list[str]:
    # A relative entry leads into the current directory.
    return [folder for folder in sys.path if isinstance(folder, str) and os.path.isabs(folder)]


def _wheel_folders() -> list[str]:
    """pex, Bazel and Nix give each wheel a folder of its own."""
    return [os.path.join(folder, PACKAGE) for folder in package_folders()]


def find_core() -> Component:
    if root := named_folder():
        if not os.path.exists(locate(root, CORE)):
            raise LoadError(
                f"{PREFIX}_DIR names {root}, which has no {CORE} and no {flat_name(CORE)}"
            )
        return Component(root, CORE, flat=is_flat(root))
    for root in (OWN_FOLDER, *_wheel_folders()):
        if os.path.exists(locate(root, CORE)):
            core = Component(root, CORE, flat=is_flat(root))
            # Another folder may hold a wheel of another release.
            if root == OWN_FOLDER or core.version == VERSION:
                return core
    from .installing import offer

    raise LoadError(f"no runtime is installed. Install {offer('cpu')}.")


def find_components() -> dict[str, Component]:
    """By the name of the part, such as core or cpu-avx2."""
    core = find_core()
    found = _components_in(core.root)
    # libggml follows the same rule.
    if not named_folder() and not any(part.startswith("cpu-") for part in found):
        for root in _wheel_folders():
            more = _components_in(root).items()
            found = {part: other for part, other in more if other.version == core.version} | found
    return found


def _components_in(root: str) -> dict[str, Component]:
    flat = is_flat(root)
    names = filter(is_descriptor, descriptors(root, flat=flat))
    return {part_of(name): Component(root, name, flat=flat) for name in names}


def part_of(descriptor: str) -> str:
    return descriptor.removeprefix("components/").removesuffix(".json")
