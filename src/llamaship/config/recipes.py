"""Recipes with their parents folded in."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from llamaship.config.defaults import DEFAULTS
from llamaship.config.document import Document, Place, suggestion
from llamaship.config.schema import Recipe
from llamaship.errors import InputError

MOST_ANCESTORS = 64
# They would swap the pinned compiler, or the wrapper's own settings, behind the cache key's back.
_RESERVED = (
    *("SHIP_", "CMAKE_TOOLCHAIN_FILE"),
    *(f"CMAKE_{language}_COMPILER" for language in ("C", "CXX", "CUDA", "CUDA_HOST", "HIP")),
)


@dataclass(frozen=True)
class Setting:
    """A CMake option's value, and where the user wrote it."""

    value: str
    document: Document
    place: Place

    @property
    def is_on(self) -> bool:
        return self.value.upper() in ("1", "ON", "YES", "TRUE", "Y")

    def error(self, cause: str) -> InputError:
        return self.document.error(self.place, cause)


@dataclass(frozen=True)
class ResolvedRecipe:
    recipe: Recipe
    cmake: dict[str, Setting]
    # Where each instruction option stands; its value depends on the variant.
    switches: dict[str, Setting]


def settings(options: dict[str, str], document: Document, place: Place) -> dict[str, Setting]:
    found = {name: Setting(value, document, (*place, name)) for name, value in options.items()}
    for name, setting in found.items():
        if name.startswith(_RESERVED):
            raise setting.error("is set by llamaship; the compiler comes from the toolchain pin")
    return found


class Recipes:
    """A project's recipes over the built-in ones."""

    def __init__(self, folder: Path) -> None:
        self._built_in = _files(DEFAULTS / "recipes")
        self._own = _files(folder)
        self._resolved: dict[Path, tuple[ResolvedRecipe, int]] = {}
        for path in self._own.values():
            self._resolve(path, ())

    def named(self, name: str, document: Document, place: Place) -> ResolvedRecipe:
        path = self._own.get(name) or self._built_in.get(name)
        if path is None:
            raise document.error(place, self._missing(name))
        return self._resolve(path, ())[0]

    def tools(self) -> ResolvedRecipe:
        return self._addition("tools")

    def reference(self) -> ResolvedRecipe:
        return self._addition("reference")

    def llama_common(self) -> ResolvedRecipe:
        return self._addition("llama-common")

    def bundled(self) -> ResolvedRecipe:
        return self._addition("bundled")

    def _addition(self, name: str) -> ResolvedRecipe:
        return self._resolve(self._own.get(name) or self._built_in[name], ())[0]

    def _missing(self, name: str) -> str:
        hint = suggestion(name, self._own | self._built_in)
        return f"there is no recipe {name!r}, in recipes/ or built in{hint}"

    def _resolve(self, path: Path, children: tuple[Path, ...]) -> tuple[ResolvedRecipe, int]:
        if path in self._resolved:
            return self._resolved[path]
        document = Document(path)
        own = document.validate(Recipe)
        parent = ResolvedRecipe(Recipe(), cmake={}, switches={})
        depth = 0
        if own.extends:
            # A recipe that extends its own name means the built-in one.
            built_in = self._built_in.get(own.extends)
            itself = own.extends == path.stem
            parent_path = (built_in or path) if itself else self._own.get(own.extends, built_in)
            if parent_path is None:
                raise document.error(("extends",), self._missing(own.extends))
            chain = (*children, path)
            if parent_path in chain:
                names = (link.stem for link in (*chain[chain.index(parent_path) :], parent_path))
                raise document.error(("extends",), cycle(names))
            if len(chain) <= MOST_ANCESTORS:
                parent, depth = self._resolve(parent_path, chain)
            if max(len(chain), depth + 1) > MOST_ANCESTORS:
                raise document.error(("extends",), f"has more than {MOST_ANCESTORS} ancestors")
        merged = _merge(parent, own, document)
        if self._own.get(path.stem) != path:
            # What the user set in an ancestor, such as common, beats a built-in default.
            merged.cmake.update(
                (name, setting)
                for name, setting in parent.cmake.items()
                if self._own.get(setting.document.path.stem) == setting.document.path
            )
        self._resolved[path] = merged, depth + bool(own.extends)
        return self._resolved[path]


@functools.cache
def built_in_options() -> frozenset[tuple[str, str]]:
    """Each name and value that a built-in recipe gives. They are meant for a range of commits."""
    recipes = [Document(path).validate(Recipe) for path in _files(DEFAULTS / "recipes").values()]
    plain = [option for recipe in recipes for option in recipe.cmake.items()]
    switches = [name for recipe in recipes for name in recipe.instruction_options]
    return frozenset([*plain, *((name, "OFF") for name in switches)])


def cycle(names: Iterable[str]) -> str:
    return f"forms a cycle: {' -> '.join(names)}"


def _files(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted([*folder.glob("[!.]*.yaml"), *folder.glob("[!.]*.yml")]):
        if files.setdefault(path.stem, path) != path:
            raise InputError(f"{path}: {files[path.stem].name} has the same name; keep one")
    return files


def _merge(parent: ResolvedRecipe, own: Recipe, document: Document) -> ResolvedRecipe:
    cmake = settings(own.cmake, document, ("cmake",))
    off = dict.fromkeys(own.instruction_options, "OFF")
    switches = settings(off, document, ("instruction_options",))
    return combine(parent, ResolvedRecipe(own, cmake, switches))


def combine(parent: ResolvedRecipe, child: ResolvedRecipe) -> ResolvedRecipe:
    base = parent.recipe
    own = child.recipe
    recipe = Recipe(
        target=own.target or base.target,
        instruction_options=base.instruction_options | own.instruction_options,
        licenses=base.licenses | own.licenses,
        system_libraries=base.system_libraries + own.system_libraries,
        driver_libraries=base.driver_libraries + own.driver_libraries,
        allowed_instructions=base.allowed_instructions + own.allowed_instructions,
    )
    return ResolvedRecipe(recipe, parent.cmake | child.cmake, parent.switches | child.switches)
