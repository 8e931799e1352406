"""The rules that tie a matrix's entries to each other, and to their toolchains."""

import keyword
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name
from pydantic import TypeAdapter, ValidationError

from llamaship.config.defaults import DEFAULTS
from llamaship.config.document import Document, Place
from llamaship.config.fields import Name
from llamaship.config.mistakes import Mistakes
from llamaship.config.pins import ToolchainPin
from llamaship.config.schema import Matrix
from llamaship.config.variants import CORE, TOOLS
from llamaship.errors import InputError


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


def check_names(matrix: Matrix, mistakes: Mistakes) -> None:
    try:
        check_release_name(matrix.name)
    except InputError as error:
        mistakes.add(("name",), str(error))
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
                owner = mistakes.document.label((*place, other))
                mistakes.add((*place, row, "name"), f"duplicate name {name!r}: {owner} has it too")


def check_references(matrix: Matrix, mistakes: Mistakes) -> None:
    is_gpu = {entry.name: False for entry in matrix.variants}
    is_gpu |= {entry.name: True for entry in matrix.gpu_variants}
    references: dict[Place, Sequence[str]] = {("without",): matrix.without}
    for row, platform in enumerate(matrix.platforms):
        references["platforms", row, "without"] = platform.without
        if platform.toolchain and platform.os not in platform.architecture.detections:
            cause = f"llamaship cannot build for {platform.arch} on {platform.os}"
            mistakes.add(("platforms", row, "toolchain"), cause)
        floor = platform.system.floor
        if platform.toolchain and floor and not getattr(platform, floor):
            cause = f"a platform that is built needs `{floor}`, the oldest version that it claims"
            mistakes.add(("platforms", row, "toolchain"), cause)
    for row, wheel in enumerate(matrix.wheels):
        references["wheels", row, "variants"] = wheel.variants or ()
        if wheel.name in (CORE, TOOLS):
            cause = f"{wheel.name!r} is the name of the wheel that holds the {wheel.name}"
            mistakes.add(("wheels", row, "name"), cause)
        if len({is_gpu[name] for name in wheel.variants or () if name in is_gpu}) > 1:
            cause = "mixes CPU and GPU variants; give each kind a wheel of its own"
            mistakes.add(("wheels", row, "variants"), cause)
    for place, names in references.items():
        for index, name in enumerate(names):
            mistakes.refer((*place, index), "variant", name, is_gpu)


def check_recipes_inherit(folder: Path, mistakes: Mistakes) -> None:
    """A file with one option would otherwise drop all of the built-in recipe's."""
    for built_in in sorted((DEFAULTS / "recipes").glob("*.yaml")):
        for path in filter(Path.exists, (folder / built_in.name, folder / f"{built_in.stem}.yml")):
            recipe = Document(path)
            if recipe.root.child("extends") is None:
                cause = f"would replace the whole built-in recipe; add `extends: {path.stem}`"
                mistakes.keep(recipe.error((), cause))


def toolchain_names(matrix: Matrix) -> dict[Place, str]:
    names: dict[Place, str | None] = {}
    for row, platform in enumerate(matrix.platforms):
        names["platforms", row, "toolchain"] = platform.toolchain
        names["platforms", row, "qemu"] = platform.qemu
    for row, entry in enumerate(matrix.gpu_variants):
        names["gpu_variants", row, "lavapipe"] = entry.lavapipe
        names |= {("gpu_variants", row, "toolchains", p): n for p, n in entry.toolchains.items()}
    return {place: name for place, name in names.items() if name}


def check_toolchains(matrix: Matrix, pins: dict[str, ToolchainPin], mistakes: Mistakes) -> None:
    platforms = {platform.name: platform for platform in matrix.platforms}
    for place, name in toolchain_names(matrix).items():
        core = place[0] == "platforms"
        platform = matrix.platforms[int(place[1])] if core else platforms.get(str(place[-1]))
        if place[2] in ("lavapipe", "qemu") or platform is None or name not in pins:
            continue
        triple = pins[name].triple.replace("arm64", "aarch64")
        if not triple.startswith(platform.arch) or not re.search(platform.system.triple, triple):
            mistakes.add(place, f"{name} compiles for {triple}, not for {platform.name}")
        elif core and pins[name].compiler == "msvc":
            mistakes.add(place, "MSVC builds only GPU modules; the core needs MinGW")
