"""The matrix's variants with their parents folded in."""

from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from llamaship.config.cpu_flags import with_implied
from llamaship.config.cuda import Cuda
from llamaship.config.document import Document, Place, suggestion
from llamaship.config.fields import Emulator
from llamaship.config.mistakes import Mistakes
from llamaship.config.narrowing import Narrowing
from llamaship.config.recipes import (
    MOST_ANCESTORS,
    Recipes,
    ResolvedRecipe,
    Setting,
    cycle,
    settings,
)
from llamaship.config.rocm import Rocm
from llamaship.config.schema import GpuVariantEntry, KnownFault, Platform, VariantEntry
from llamaship.loader._find.system import version
from llamaship.tables.architectures import ARCHITECTURES

# The components that are no variant.
CORE = "core"
TOOLS = "tools"


# What a module holds that is compiled for some cards only.
DeviceCode = Cuda | Rocm


@dataclass(frozen=True)
class Gpu:
    entry: GpuVariantEntry
    # By platform. It is empty if the module serves every card.
    code: Mapping[str, DeviceCode]
    document: Document
    place: Place


@dataclass(frozen=True)
class Variant:
    name: str
    arch: str
    rank: int
    needs: tuple[str, ...]
    # The module must hold an instruction from each of these groups of flags.
    signature: tuple[tuple[str, ...], ...]
    quick: bool
    recipe: ResolvedRecipe
    own_cmake: ChainMap[str, Setting]
    emulate: Mapping[Emulator, tuple[str, ...]]
    known_faults: tuple[KnownFault, ...]
    ancestors: int
    least_status: str
    gpu: Gpu | None = None
    # Of the platform that it is being built for.
    os: str = "linux"
    platform: str = ""
    slower_on: tuple[str, ...] = ()

    @property
    def backend(self) -> str:
        return self.gpu.entry.backend if self.gpu else "cpu"

    @property
    def known_limits(self) -> Mapping[str, str]:
        return self.gpu.entry.known_limits if self.gpu else {}

    @property
    def code(self) -> DeviceCode | None:
        if not self.gpu or not self.gpu.code:
            return None
        return self.gpu.code.get(self.platform) or next(iter(self.gpu.code.values()))

    @property
    def cuda(self) -> Cuda | None:
        return self.code if isinstance(self.code, Cuda) else None

    @property
    def rocm(self) -> Rocm | None:
        return self.code if isinstance(self.code, Rocm) else None

    def for_platform(self, platform: Platform) -> "Variant":
        arch = platform.arch if self.gpu else self.arch
        return replace(self, os=platform.os, platform=platform.name, arch=arch)

    def narrow(self, narrowing: Narrowing) -> "Variant":
        if not self.gpu:
            return self
        code = {platform: each.narrow(narrowing) for platform, each in self.gpu.code.items()}
        return replace(self, gpu=replace(self.gpu, code=code))

    def built_for(self, platform: Platform) -> bool:
        return not self.gpu or platform.name in self.gpu.entry.platforms

    def on(self, platform: Platform) -> Platform:
        """The part of the platform on which this variant runs."""
        if self.gpu and self.gpu.entry.libc and platform.libc:
            libc = max(platform.libc, self.gpu.entry.libc, key=version)
            return platform.model_copy(update={"libc": libc})
        return platform

    @property
    def cmake(self) -> dict[str, Setting]:
        flags = self.recipe.recipe.instruction_options
        switches = {
            name: replace(setting, value="ON" if set(flags[name]) <= set(self.needs) else "OFF")
            for name, setting in self.recipe.switches.items()
        }
        options = switches | self.recipe.cmake | dict(self.own_cmake)
        if self.gpu and (code := self.code):
            own = options.get(f"CMAKE_{code.language}_FLAGS")
            for name, value in code.options(own.value if own else "").items():
                options[name] = Setting(value, self.gpu.document, (*self.gpu.place, code.section))
        return options


def resolve_variants(
    entries: Sequence[VariantEntry], recipes: Recipes, mistakes: Mistakes
) -> dict[str, Variant]:
    """Without those that a mistake, of their own or of an ancestor, leaves undefined."""
    rows = {entry.name: row for row, entry in enumerate(entries)}
    done: dict[str, Variant | None] = {}
    for entry in entries:
        for link in reversed(_unresolved_line(entry, entries, rows, done, mistakes)):
            parent = done.get(link.extends) if link.extends else None
            done[link.name] = _resolve(link, rows[link.name], parent, recipes, mistakes)
    return {name: variant for name in rows if (variant := done[name])}


def _unresolved_line(
    entry: VariantEntry,
    entries: Sequence[VariantEntry],
    rows: Mapping[str, int],
    done: Collection[str],
    mistakes: Mistakes,
) -> list[VariantEntry]:
    """The way up to the first ancestor that is resolved."""
    chain: dict[str, VariantEntry] = {}
    link = entries[rows[entry.name]]
    while link.name not in done:
        chain[link.name] = link
        place = ("variants", rows[link.name], "extends")
        if link.extends in chain:
            names = [*islice(chain, list(chain).index(link.extends), None), link.extends]
            mistakes.add(place, cycle(names))
            break
        if not link.extends or not mistakes.refer(place, "variant", link.extends, rows):
            break
        link = entries[rows[link.extends]]
    return list(chain.values())


def _resolve(
    entry: VariantEntry, row: int, parent: Variant | None, recipes: Recipes, mistakes: Mistakes
) -> Variant | None:
    place = ("variants", row)
    arch = parent.arch if parent else entry.arch
    _check_entry(entry, arch, mistakes, place)
    own_cmake: dict[str, Setting] = {}
    with mistakes.caught():
        own_cmake = settings(entry.cmake, mistakes.document, (*place, "cmake"))
    recipe = _recipe(entry, parent, recipes, mistakes, place)
    if parent and parent.ancestors == MOST_ANCESTORS:
        mistakes.add((*place, "extends"), f"has more than {MOST_ANCESTORS} ancestors")
        return None
    if arch is None or recipe is None or (entry.extends and parent is None):
        return None

    inherited = parent.needs if parent else ()
    needs = with_implied(inherited + entry.needs)
    added = tuple(flag for flag in dict.fromkeys(entry.needs) if flag not in inherited)
    if stray := sorted(set(entry.named_for or ()) - set(needs)):
        mistakes.add((*place, "named_for"), f"{stray[0]} is not among its needs")
    # A variant that adds no flag is its parent, configured differently.
    twin = parent if not added else None
    signature = twin.signature if twin else (added,) if added else ()
    faults = (parent.known_faults if parent else ()) + entry.known_faults
    return Variant(
        name=entry.name,
        arch=arch,
        rank=row,
        needs=needs,
        signature=signature if entry.named_for is None else tuple((f,) for f in entry.named_for),
        quick=entry.quick,
        recipe=recipe,
        own_cmake=parent.own_cmake.new_child(own_cmake) if parent else ChainMap(own_cmake),
        emulate=entry.emulate if entry.emulate is not None else twin.emulate if twin else {},
        known_faults=tuple(dict.fromkeys(faults)),
        least_status=entry.least_status,
        slower_on=tuple(entry.slower_on),
        ancestors=parent.ancestors + 1 if parent else 0,
    )


def _recipe(
    entry: VariantEntry, parent: Variant | None, recipes: Recipes, mistakes: Mistakes, place: Place
) -> ResolvedRecipe | None:
    if parent and not entry.recipe:
        return parent.recipe
    name = entry.recipe or "cpu"
    with mistakes.caught():
        recipe = recipes.named(name, mistakes.document, (*place, "recipe"))
        if recipe.recipe.target:
            return recipe
        if entry.recipe or not entry.extends:
            cause = f"the recipe {name} has no target; give it `extends: cpu`"
            mistakes.add((*place, "recipe") if entry.recipe else place, cause)
    return None


def _check_entry(entry: VariantEntry, arch: str | None, mistakes: Mistakes, place: Place) -> None:
    if arch is None and not entry.extends:
        mistakes.add(place, "needs an arch, or a variant that it extends")
    if entry.arch not in (None, arch):
        mistakes.add((*place, "arch"), f"differs from its parent's, {arch}")
    if entry.name == CORE:
        mistakes.add((*place, "name"), "'core' is the name of the core")
    lists: dict[Place, Sequence[str]] = {("needs",): entry.needs}
    for index, fault in enumerate(entry.known_faults):
        lists["known_faults", index, "with_flags"] = fault.with_flags
        lists["known_faults", index, "without_flags"] = fault.without_flags
    known = {
        flag for row in ARCHITECTURES.values() if arch in (None, row.name) for flag in row.flags
    }
    for key, flags in lists.items():
        for index, flag in enumerate(flags):
            if flag not in known:
                cause = f"{flag!r} is no CPU flag of {arch or 'any architecture'}"
                mistakes.add((*place, *key, index), cause + suggestion(flag, known))
