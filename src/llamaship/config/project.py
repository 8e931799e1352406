"""A matrix with its recipes and pins, checked as a whole."""

import keyword
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import canonicalize_name
from pydantic import TypeAdapter, ValidationError

from llamaship.config.cuda import Narrowing
from llamaship.config.defaults import DEFAULTS, MATRIX_FILE
from llamaship.config.document import Document, Place, suggestion
from llamaship.config.fields import Name
from llamaship.config.gpu_variants import resolve_gpu_variants
from llamaship.config.pins import ModelPin, SourcePin, ToolchainPin
from llamaship.config.recipes import Recipes, ResolvedRecipe, combine
from llamaship.config.schema import Matrix, Platform, Recipe
from llamaship.config.variants import CORE, TOOLS, Variant, resolve_variants
from llamaship.errors import InputError
from llamaship.loader._host import describe_system

# What a compiler's triple holds, by the platform's system.
_TRIPLES = {
    "glibc": "linux-gnu",
    "musl": "musl",
    "windows": "mingw|windows",
    "macos": "apple|macos",
}


@dataclass(frozen=True)
class Project:
    file: Path
    pins: Path
    matrix: Matrix
    variants: dict[str, Variant]
    core_recipes: dict[str, ResolvedRecipe]
    toolchains: dict[str, ToolchainPin]
    source: SourcePin
    model: ModelPin
    # By platform: what its `adds` names.
    added_recipes: dict[str, ResolvedRecipe]
    recipes: Recipes
    # Set by for_platform, with the project as it was before.
    target: Platform | None = None
    plain: "Project | None" = None

    @property
    def root(self) -> Path:
        return self.file.parent

    @property
    def own_pins(self) -> Path:
        """For writing, which the built-in pins are not."""
        if self.pins != self.root / "pins":
            raise InputError(f"there is no pins/ beside {self.file}; see `llamaship init`")
        return self.pins

    @property
    def name(self) -> str:
        return canonicalize_name(self.matrix.name)

    @property
    def package(self) -> str:
        return self.name.replace("-", "_")

    def variants_of(self, platform: Platform) -> list[Variant]:
        """Those for its CPUs."""
        without = set(platform.without)
        return [
            variant
            for variant in self.variants.values()
            if not variant.gpu and variant.arch == platform.arch and variant.name not in without
        ]

    def gpu_variants_of(self, platform: Platform) -> list[Variant]:
        return [
            variant
            for variant in self.variants.values()
            if variant.gpu
            and platform.name in variant.gpu.entry.platforms
            and variant.name not in platform.without
        ]

    def buildable(self, platform: Platform) -> list[Variant]:
        variants = [*self.variants_of(platform), *self.gpu_variants_of(platform)]
        return [variant for variant in variants if toolchain_name(platform, variant)]

    def tools_recipe(self, platform: Platform) -> ResolvedRecipe:
        return combine(self.core_recipes[platform.name], self.recipes.tools())

    def narrow(self, narrowing: Narrowing, names: Sequence[str]) -> "Project":
        """With the CUDA variants among `names` changed for a local build."""
        variants = dict(self.variants)
        for name in names:
            if (variant := self.variants.get(name)) and variant.gpu and variant.cuda:
                gpu = replace(variant.gpu, cuda=variant.cuda.narrow(narrowing))
                variants[name] = replace(variant, gpu=gpu)
        return replace(self, variants=variants)

    def local_platform(self) -> Platform:
        """The platform that this machine both builds and runs."""
        host = describe_system()
        system = (host["libc"] or host["os"]).partition(" ")[0]
        for platform in self.matrix.platforms:
            if platform.toolchain and platform.system == system and platform.arch == host["arch"]:
                return platform
        raise InputError(
            f"no platform of the matrix has a toolchain for {host['os']} on {host['arch']}"
        )

    @property
    def platform(self) -> Platform:
        """The one that is being built."""
        return self.target or self.local_platform()

    def for_platform(self, name: str | None = None) -> "Project":
        """With each variant as that platform builds it. The default is this machine's."""
        platforms = {platform.name: platform for platform in self.matrix.platforms}
        if name is not None and name not in platforms:
            hint = suggestion(name, platforms) or f"; it has {', '.join(platforms)}"
            raise InputError(f"the matrix has no platform {name[:100]!r}{hint}")
        platform = self.local_platform() if name is None else platforms[name]
        if not platform.toolchain:
            raise InputError(f"{platform.name} has no `toolchain` in the matrix, and is not built")
        plain = self.plain or self
        added = self.added_recipes.get(platform.name, ResolvedRecipe(Recipe(), {}, {}))
        variants = {
            name: replace(variant, os=platform.os, recipe=combine(variant.recipe, added))
            for name, variant in plain.variants.items()
        }
        return replace(plain, variants=variants, target=platform, plain=plain)

    def select(self, names: Sequence[str] = (), *, every: bool = False) -> list[Variant]:
        """The platform's variants: those named, all for its CPUs, or the quick set."""
        platform = self.platform
        local = {variant.name: variant for variant in self.buildable(platform)}
        for name in names:
            if name not in local and name in self.variants and self.variants[name].gpu:
                raise InputError(
                    f"{name} has no toolchain for {platform.name}, and is not built here"
                )
            if name not in local:
                hint = suggestion(name, local) or f"; it has {', '.join(local)}"
                raise InputError(f"{platform.name} has no variant {name!r}{hint}")
        unasked = [] if names and not every else self.variants_of(platform)
        wanted = {*names, *(variant.name for variant in unasked if every or variant.quick)}
        chosen = [variant for variant in local.values() if variant.name in wanted]
        if not chosen:
            raise InputError(f"no variant of {platform.name} is marked quick; pass --all")
        return chosen


def toolchain_name(platform: Platform, variant: Variant | None) -> str | None:
    """For a variant's module or, given none, for the core."""
    if variant and variant.gpu:
        return variant.gpu.entry.toolchains.get(platform.name)
    return platform.toolchain


def toolchain_file(pins: Path, name: str) -> Path:
    return pins / f"toolchain-{name}.yaml"


def load_project(path: Path) -> Project:
    if path == Path(MATRIX_FILE) and not path.exists():
        raise InputError(
            f"there is no {MATRIX_FILE} here; `llamaship init` writes one, and --matrix names one"
        )
    document = Document(path)
    matrix = document.validate(Matrix)
    _check_names(matrix, document)
    recipes = Recipes(path.parent / "recipes")
    variants = resolve_variants(matrix.variants, recipes, document)
    variants |= {v.name: v for v in resolve_gpu_variants(matrix, recipes, document)}
    _check_references(matrix, variants, document)

    # A matrix on its own, with no pins beside it, takes the built-in ones.
    pins = path.parent / "pins" if (path.parent / "pins").is_dir() else DEFAULTS / "pins"
    toolchains = {}
    for place, name in _toolchain_names(matrix).items():
        if not (file := toolchain_file(pins, name)).exists():
            raise document.error(place, f"there is no {file}")
        if name not in toolchains:
            toolchains[name] = Document(file).validate(ToolchainPin)
    _check_toolchains(matrix, toolchains, document)
    source = Document(pins / "source.yaml").validate(SourcePin)
    cores = {}
    added = {}
    for row, platform in enumerate(matrix.platforms):
        name = platform.name
        cores[name] = recipes.named(platform.recipe, document, ("platforms", row, "recipe"))
        if platform.adds:
            added[name] = recipes.named(platform.adds, document, ("platforms", row, "adds"))
            cores[name] = combine(cores[name], added[name])
        if source.llama_common:
            cores[name] = combine(cores[name], recipes.llama_common())
    return Project(
        file=path,
        pins=pins,
        matrix=matrix,
        variants=variants,
        core_recipes=cores,
        added_recipes=added,
        recipes=recipes,
        toolchains=toolchains,
        source=source,
        model=Document(pins / "model.yaml").validate(ModelPin),
    )


def _toolchain_names(matrix: Matrix) -> dict[Place, str]:
    names: dict[Place, str | None] = {}
    for row, platform in enumerate(matrix.platforms):
        names["platforms", row, "toolchain"] = platform.toolchain
        names["platforms", row, "qemu"] = platform.qemu
    for row, entry in enumerate(matrix.gpu_variants):
        names["gpu_variants", row, "lavapipe"] = entry.lavapipe
        names |= {("gpu_variants", row, "toolchains", p): n for p, n in entry.toolchains.items()}
    return {place: name for place, name in names.items() if name}


def _check_toolchains(matrix: Matrix, pins: dict[str, ToolchainPin], document: Document) -> None:
    platforms = {platform.name: platform for platform in matrix.platforms}
    for place, name in _toolchain_names(matrix).items():
        if place[2] in ("lavapipe", "qemu"):
            continue
        core = place[0] == "platforms"
        platform = matrix.platforms[int(place[1])] if core else platforms[str(place[-1])]
        triple = pins[name].triple.replace("arm64", "aarch64")
        if not triple.startswith(platform.arch) or not re.search(_TRIPLES[platform.system], triple):
            raise document.error(place, f"{name} compiles for {triple}, not for {platform.name}")
        if core and pins[name].compiler == "msvc":
            raise document.error(place, "MSVC builds only GPU modules; the core needs MinGW")


def check_release_name(name: str) -> None:
    try:
        package = TypeAdapter(Name).validate_python(name).replace("-", "_")
    except ValidationError as error:
        raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    if not package.isidentifier() or keyword.iskeyword(package):
        raise InputError(f"Python cannot import a package named {package}")
    if package in ("llama_cpp", "llama_cpp_python"):
        raise InputError(f"{name} clashes with llama-cpp-python, whose package is llama_cpp")
    if package in sys.stdlib_module_names or package == "llamaship":
        raise InputError(f"another package is already named {package}")


def _check_names(matrix: Matrix, document: Document) -> None:
    try:
        check_release_name(matrix.name)
    except InputError as error:
        raise document.error(("name",), str(error)) from None
    lists: dict[Place, list[str]] = {
        ("platforms",): [platform.name for platform in matrix.platforms],
        ("variants",): [variant.name for variant in matrix.variants],
        ("gpu_variants",): [variant.name for variant in matrix.gpu_variants],
        ("wheels",): [wheel.name for wheel in matrix.wheels],
        ("gate", "checks"): [check.name for check in matrix.gate.checks],
    }
    for place, names in lists.items():
        first: dict[str, int] = {}
        for row, name in enumerate(names):
            if (other := first.setdefault(canonicalize_name(name), row)) != row:
                cause = f"duplicate name {name!r}: {place[-1]}[{other}] has it too"
                raise document.error((*place, row, "name"), cause)


def _check_references(matrix: Matrix, variants: dict[str, Variant], document: Document) -> None:
    references: dict[Place, Sequence[str]] = {}
    for row, platform in enumerate(matrix.platforms):
        references["platforms", row, "without"] = platform.without
        floor = {"linux": "libc", "macos": "macos"}.get(platform.os)
        if platform.toolchain and floor and not getattr(platform, floor):
            cause = f"a platform that is built needs `{floor}`, the oldest version that it claims"
            raise document.error(("platforms", row, "toolchain"), cause)
    for row, wheel in enumerate(matrix.wheels):
        references["wheels", row, "variants"] = wheel.variants or ()
        if wheel.name in (CORE, TOOLS):
            cause = f"{wheel.name!r} is the name of the wheel that holds the {wheel.name}"
            raise document.error(("wheels", row, "name"), cause)
    for place, names in references.items():
        for index, name in enumerate(names):
            if name not in variants:
                cause = f"there is no variant {name!r}{suggestion(name, variants)}"
                raise document.error((*place, index), cause)
    for row, wheel in enumerate(matrix.wheels):
        if len({bool(variants[name].gpu) for name in wheel.variants or ()}) > 1:
            cause = "mixes CPU and GPU variants; give each kind a wheel of its own"
            raise document.error(("wheels", row, "variants"), cause)
