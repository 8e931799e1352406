"""The matrix's variants with their parents folded in."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from llamaship.config.cpu_flags import with_implied
from llamaship.config.cuda import Cuda
from llamaship.config.document import Document, Place, suggestion
from llamaship.config.fields import Emulator
from llamaship.config.recipes import (
    MOST_ANCESTORS,
    Recipes,
    ResolvedRecipe,
    Setting,
    cycle,
    settings,
)
from llamaship.config.schema import GpuVariantEntry, KnownFault, Platform, VariantEntry
from llamaship.loader._choice import version
from llamaship.loader._host import KNOWN_FLAGS

# The components that are no variant.
CORE = "core"
TOOLS = "tools"


@dataclass(frozen=True)
class Gpu:
    entry: GpuVariantEntry
    cuda: Cuda | None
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
    slower_on: tuple[str, ...] = ()

    @property
    def backend(self) -> str:
        return self.gpu.entry.backend if self.gpu else "cpu"

    @property
    def known_limits(self) -> Mapping[str, str]:
        return self.gpu.entry.known_limits if self.gpu else {}

    @property
    def cuda(self) -> Cuda | None:
        return self.gpu.cuda if self.gpu else None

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
        if self.gpu and self.cuda:
            own = options.get("CMAKE_CUDA_FLAGS")
            for name, value in self.cuda.options(own.value if own else "").items():
                options[name] = Setting(value, self.gpu.document, (*self.gpu.place, "cuda"))
        return options


def resolve_variants(
    entries: Sequence[VariantEntry], recipes: Recipes, document: Document
) -> dict[str, Variant]:
    rows = {entry.name: row for row, entry in enumerate(entries)}
    done: dict[str, Variant] = {}
    for entry in entries:
        # The way up to the first ancestor that is resolved.
        chain: dict[str, VariantEntry] = {}
        link: VariantEntry | None = entry
        while link and link.name not in done:
            chain[link.name] = link
            place = ("variants", rows[link.name], "extends")
            if link.extends in chain:
                names = [*islice(chain, list(chain).index(link.extends), None), link.extends]
                raise document.error(place, cycle(names))
            if link.extends and link.extends not in rows:
                hint = suggestion(link.extends, rows)
                raise document.error(place, f"there is no variant {link.extends!r}{hint}")
            link = entries[rows[link.extends]] if link.extends else None
        for link in reversed(chain.values()):
            parent = done[link.extends] if link.extends else None
            done[link.name] = _resolve(link, rows[link.name], parent, recipes, document)
    return {name: done[name] for name in rows}


def _resolve(
    entry: VariantEntry, row: int, parent: Variant | None, recipes: Recipes, document: Document
) -> Variant:
    place = ("variants", row)
    arch = parent.arch if parent else entry.arch
    if arch is None:
        raise document.error(place, "needs an arch, or a variant that it extends")
    if entry.arch not in (None, arch):
        raise document.error((*place, "arch"), f"differs from its parent's, {arch}")
    if entry.name == "core":
        raise document.error((*place, "name"), "'core' is the name of the core")
    if parent and parent.ancestors == MOST_ANCESTORS:
        raise document.error((*place, "extends"), f"has more than {MOST_ANCESTORS} ancestors")
    _check_flags(entry.needs, arch, document, (*place, "needs"))
    for index, fault in enumerate(entry.known_faults):
        for key in ("with_flags", "without_flags"):
            _check_flags(getattr(fault, key), arch, document, (*place, "known_faults", index, key))

    inherited = parent.needs if parent else ()
    needs = with_implied(inherited + entry.needs)
    added = tuple(flag for flag in dict.fromkeys(entry.needs) if flag not in inherited)
    if stray := sorted(set(entry.named_for or ()) - set(needs)):
        raise document.error((*place, "named_for"), f"{stray[0]} is not among its needs")
    # A variant that adds no flag is its parent, configured differently.
    twin = parent if not added else None
    signature = twin.signature if twin else (added,) if added else ()

    recipe = parent.recipe if parent else None
    if entry.recipe or recipe is None:
        recipe = recipes.named(entry.recipe or "cpu", document, (*place, "recipe"))
    if recipe.recipe.target is None:
        cause = f"the recipe {entry.recipe or 'cpu'} has no target; give it `extends: cpu`"
        raise document.error((*place, "recipe") if entry.recipe else place, cause)
    own_cmake = settings(entry.cmake, document, (*place, "cmake"))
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


def _check_flags(flags: Sequence[str], arch: str, document: Document, place: Place) -> None:
    for index, flag in enumerate(flags):
        if flag not in KNOWN_FLAGS[arch]:
            hint = suggestion(flag, KNOWN_FLAGS[arch])
            raise document.error((*place, index), f"{flag!r} is no CPU flag of {arch}{hint}")
