"""A matrix with its recipes and pins, checked as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import canonicalize_name

from llamaship.config import checks
from llamaship.config.defaults import MATRIX_FILE
from llamaship.config.document import Document, suggestion
from llamaship.config.gpu_variants import resolve_gpu_variants
from llamaship.config.matrix import read_matrix
from llamaship.config.mistakes import Mistakes, collecting
from llamaship.config.narrowing import Narrowing
from llamaship.config.pin_files import SOURCE_FILE, PinFiles
from llamaship.config.pins import ModelPin, SourcePin, ToolchainPin
from llamaship.config.recipes import Recipes, ResolvedRecipe, combine
from llamaship.config.schema import Matrix, Platform, Recipe
from llamaship.config.variants import Variant, resolve_variants
from llamaship.errors import InputError
from llamaship.loader._find.system import describe_system


@dataclass(frozen=True)
class Project:
    file: Path
    pins: PinFiles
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
        if not self.pins.own.is_dir():
            raise InputError(f"there is no pins/ beside {self.file}; see `llamaship init`")
        return self.pins.own

    @property
    def name(self) -> str:
        return canonicalize_name(self.matrix.name)

    @property
    def package(self) -> str:
        return self.name.replace("-", "_")

    def variants_of(self, platform: Platform) -> list[Variant]:
        """Those for its CPUs."""
        without = {*self.matrix.without, *platform.without}
        return [
            variant
            for variant in self.variants.values()
            if not variant.gpu and variant.arch == platform.arch and variant.name not in without
        ]

    def gpu_variants_of(self, platform: Platform) -> list[Variant]:
        return [
            variant.for_platform(platform)
            for variant in self.variants.values()
            if variant.gpu
            and platform.name in variant.gpu.entry.platforms
            and variant.name not in self.matrix.without + platform.without
        ]

    def buildable(self, platform: Platform) -> list[Variant]:
        variants = [*self.variants_of(platform), *self.gpu_variants_of(platform)]
        return [variant for variant in variants if toolchain_name(platform, variant)]

    def tools_recipe(self, platform: Platform) -> ResolvedRecipe:
        return combine(self.core_recipes[platform.name], self.recipes.tools())

    def narrow(self, narrowing: Narrowing, names: Sequence[str]) -> "Project":
        """With the GPU variants among `names` changed for a local build."""
        changed = {n: self.variants[n].narrow(narrowing) for n in names if n in self.variants}
        return replace(self, variants=self.variants | changed)

    def local_platform(self) -> Platform:
        """The platform that this machine both builds and runs."""
        host = describe_system()
        system = (host["libc"] or host["os"]).partition(" ")[0]
        for platform in self.matrix.platforms:
            if (
                platform.toolchain
                and platform.system.name == system
                and platform.arch == host["arch"]
            ):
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
            name: replace(variant.for_platform(platform), recipe=combine(variant.recipe, added))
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


def toolchain_file(pins: Path | PinFiles, name: str) -> Path:
    return pins / f"toolchain-{name}.yaml"


def load_project(path: Path) -> Project:
    if path == Path(MATRIX_FILE) and not path.exists():
        raise InputError(
            f"there is no {MATRIX_FILE} here; `llamaship init` writes one, and --matrix names one"
        )
    pins = PinFiles(path.parent / "pins")
    with collecting(Document(path)) as mistakes:
        matrix = read_matrix(mistakes)
        checks.check_names(matrix, mistakes)
        recipes = Recipes(path.parent / "recipes")
        if matrix.extends:
            checks.check_recipes_inherit(path.parent / "recipes", mistakes)
        variants = resolve_variants(matrix.variants, recipes, mistakes)
        variants |= {v.name: v for v in resolve_gpu_variants(matrix, recipes, mistakes)}
        checks.check_references(matrix, mistakes)
        toolchains = _read_toolchains(matrix, pins, mistakes)
        checks.check_toolchains(matrix, toolchains, mistakes)
        cores = _platform_recipes(matrix, "recipe", recipes, mistakes)
        added = _platform_recipes(matrix, "adds", recipes, mistakes)
        with mistakes.caught():
            source = Document(pins / SOURCE_FILE).validate(SourcePin)
        model = Document(pins / "model.yaml").validate(ModelPin)
    for name in cores:
        if name in added:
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
        model=model,
    )


def _read_toolchains(matrix: Matrix, pins: PinFiles, mistakes: Mistakes) -> dict[str, ToolchainPin]:
    toolchains = {}
    for place, name in checks.toolchain_names(matrix).items():
        with mistakes.caught():
            if not (file := toolchain_file(pins, name)).exists():
                mistakes.add(place, f"there is no {file}, and none is built in")
            elif name not in toolchains:
                toolchains[name] = Document(file).validate(ToolchainPin)
    return toolchains


def _platform_recipes(
    matrix: Matrix, key: str, recipes: Recipes, mistakes: Mistakes
) -> dict[str, ResolvedRecipe]:
    """By platform, the recipe that it names under that key."""
    found = {}
    for row, platform in enumerate(matrix.platforms):
        if name := getattr(platform, key):
            with mistakes.caught():
                place = "platforms", row, key
                found[platform.name] = recipes.named(name, mistakes.document, place)
    return found
