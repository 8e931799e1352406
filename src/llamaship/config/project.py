"""A matrix with its recipes and pins, checked as a whole."""

import keyword
import platform as this_machine
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from llamaship.config.defaults import DEFAULTS, MATRIX_FILE
from llamaship.config.document import Document, Place, suggestion
from llamaship.config.recipes import Recipes, ResolvedRecipe
from llamaship.config.schema import Matrix, ModelPin, Platform, SourcePin, ToolchainPin
from llamaship.config.variants import Variant, resolve_variants
from llamaship.errors import InputError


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

    @property
    def root(self) -> Path:
        return self.file.parent

    @property
    def name(self) -> str:
        return canonicalize_name(self.matrix.name)

    @property
    def package(self) -> str:
        return self.name.replace("-", "_")

    def variants_of(self, platform: Platform) -> list[Variant]:
        without = set(platform.without)
        return [
            variant
            for variant in self.variants.values()
            if variant.arch == platform.arch and variant.name not in without
        ]

    def local_platform(self) -> Platform:
        """The platform that this machine builds."""
        for platform in self.matrix.platforms:
            if platform.toolchain and (platform.os, platform.arch) == (
                sys.platform,
                this_machine.machine(),
            ):
                return platform
        raise InputError(
            f"no platform of the matrix has a toolchain for {sys.platform} on "
            f"{this_machine.machine()}; llamaship builds on Linux x86-64"
        )

    def select(self, names: Sequence[str] = (), *, every: bool = False) -> list[Variant]:
        """The local platform's variants: those named, all of them, or the quick set."""
        platform = self.local_platform()
        local = {variant.name: variant for variant in self.variants_of(platform)}
        for name in names:
            if name not in local:
                hint = suggestion(name, local) or f"; it has {', '.join(local)}"
                raise InputError(f"{platform.name} has no variant {name!r}{hint}")
        chosen = [v for v in local.values() if (v.name in names if names else every or v.quick)]
        if not chosen:
            raise InputError(f"no variant of {platform.name} is marked quick; pass --all")
        return chosen


def toolchain_file(pins: Path, name: str) -> Path:
    return pins / f"toolchain-{name}.yaml"


def load_project(path: Path) -> Project:
    if path == Path(MATRIX_FILE) and not path.exists():
        raise InputError(f"there is no {MATRIX_FILE} here; `llamaship init` writes one")
    document = Document(path)
    matrix = document.validate(Matrix)
    _check_names(matrix, document)
    recipes = Recipes(path.parent / "recipes")
    variants = resolve_variants(matrix.variants, recipes, document)
    _check_references(matrix, variants, document)

    # A matrix on its own, with no pins beside it, takes the built-in ones.
    pins = path.parent / "pins" if (path.parent / "pins").is_dir() else DEFAULTS / "pins"
    toolchains = {}
    for row, platform in enumerate(matrix.platforms):
        if platform.toolchain is None or platform.toolchain in toolchains:
            continue
        file, place = toolchain_file(pins, platform.toolchain), ("platforms", row, "toolchain")
        if not file.exists():
            raise document.error(place, f"there is no {file}")
        toolchains[platform.toolchain] = Document(file).validate(ToolchainPin)
    return Project(
        file=path,
        pins=pins,
        matrix=matrix,
        variants=variants,
        core_recipes={
            platform.name: recipes.named(platform.recipe, document, ("platforms", row, "recipe"))
            for row, platform in enumerate(matrix.platforms)
        },
        toolchains=toolchains,
        source=Document(pins / "source.yaml").validate(SourcePin),
        model=Document(pins / "model.yaml").validate(ModelPin),
    )


def _check_names(matrix: Matrix, document: Document) -> None:
    package = matrix.name.replace("-", "_")
    if not package.isidentifier() or keyword.iskeyword(package):
        raise document.error(("name",), f"Python cannot import a package named {package}")
    if package in sys.stdlib_module_names or package == "llamaship":
        raise document.error(("name",), f"another package is already named {package}")
    lists: dict[Place, list[str]] = {
        ("platforms",): [platform.name for platform in matrix.platforms],
        ("variants",): [variant.name for variant in matrix.variants],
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
        buildable = platform.arch == "x86_64" and (platform.libc or "").startswith("glibc")
        if platform.toolchain and not (buildable and platform.os == "linux"):
            cause = "only Linux x86-64 with a glibc version can be built"
            raise document.error(("platforms", row, "toolchain"), cause)
    for row, wheel in enumerate(matrix.wheels):
        references["wheels", row, "variants"] = wheel.variants or ()
        if wheel.name == "core":
            raise document.error(("wheels", row, "name"), "'core' is the name of the core's wheel")
    for place, names in references.items():
        for index, name in enumerate(names):
            if name not in variants:
                cause = f"there is no variant {name!r}{suggestion(name, variants)}"
                raise document.error((*place, index), cause)
