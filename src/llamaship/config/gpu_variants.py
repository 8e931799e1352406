"""The matrix's GPU variants."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from llamaship.config import cuda, rocm
from llamaship.config.document import Document, Place
from llamaship.config.mistakes import Mistakes
from llamaship.config.recipes import Recipes, Setting, settings
from llamaship.config.schema import CudaSection, GpuVariantEntry, Matrix, Platform, RocmSection
from llamaship.config.variants import CORE, DeviceCode, Gpu, Variant
from llamaship.loader._find.system import version
from llamaship.tables.backends import BACKENDS

DEPLOYMENT_TARGET = "CMAKE_OSX_DEPLOYMENT_TARGET"
_OWN_OPTIONS = {"cuda": cuda.OWN_OPTIONS, "rocm": rocm.OWN_OPTIONS}


def resolve_gpu_variants(matrix: Matrix, recipes: Recipes, mistakes: Mistakes) -> list[Variant]:
    """Without those that a mistake leaves undefined."""
    platforms = {platform.name: platform for platform in matrix.platforms}
    taken = {*(variant.name.replace("_", "-") for variant in matrix.variants), CORE}
    # The values of the loader's GPU setting.
    taken |= {"none", "require"}
    known = [entry.name for entry in matrix.gpu_variants]
    for row, name in enumerate(matrix.packages.gpu_variants or ()):
        mistakes.refer(("packages", "gpu_variants", row), "GPU variant", name, known)
    variants = []
    for row, entry in enumerate(matrix.gpu_variants):
        if entry.name.replace("_", "-") in taken:
            mistakes.add(("gpu_variants", row, "name"), f"the name {entry.name!r} is taken")
        with mistakes.caught():
            if variant := _resolve(entry, row, platforms, recipes, mistakes):
                variants.append(variant)
    return variants


def _resolve(
    entry: GpuVariantEntry,
    row: int,
    platforms: dict[str, Platform],
    recipes: Recipes,
    mistakes: Mistakes,
) -> Variant | None:
    document = mistakes.document
    place = ("gpu_variants", row)
    if entry.backend not in BACKENDS:
        raise document.error((*place, "backend"), f"must be one of {', '.join(BACKENDS)}")
    offered = _offered_on(entry, platforms, mistakes, place)
    code = _device_code(entry, mistakes, place)
    recipe = recipes.named(entry.recipe or entry.backend, document, (*place, "recipe"))
    if recipe.recipe.target != f"ggml-{entry.backend}":
        cause = f"does not build ggml-{entry.backend}; give it `extends: {entry.backend}`"
        mistakes.add((*place, "recipe"), cause)
    own = settings(entry.cmake, document, (*place, "cmake"))
    options = recipe.cmake | own
    _check_options(options, entry, offered, mistakes)
    if switch := options.get("GGML_CUDA_FA"):
        code = {name: replace(each, flash_attention=switch.is_on) for name, each in code.items()}
    if not offered:
        return None
    return Variant(
        name=entry.name,
        arch=offered[0].arch,
        rank=row,
        needs=(),
        signature=(),
        quick=False,
        recipe=recipe,
        own_cmake=ChainMap(own),
        emulate={},
        known_faults=(),
        ancestors=0,
        least_status=entry.least_status,
        gpu=Gpu(entry, code, document, place),
    )


def _offered_on(
    entry: GpuVariantEntry, platforms: dict[str, Platform], mistakes: Mistakes, place: Place
) -> list[Platform]:
    backend = BACKENDS[entry.backend]
    offered = []
    for index, name in enumerate(entry.platforms):
        here = (*place, "platforms", index)
        if mistakes.refer(here, "platform", name, platforms):
            offered.append(platform := platforms[name])
            if backend.only_on and backend.only_on != (platform.os, platform.arch):
                mistakes.add(here, f"{backend.title} runs only on {' '.join(backend.only_on)}")
    for name in entry.toolchains:
        if name not in entry.platforms or (name in platforms and not platforms[name].toolchain):
            cause = "is not among this variant's platforms, or has no toolchain for its core"
            mistakes.add((*place, "toolchains", name), cause)
    if entry.lavapipe and not backend.has_software_device:
        mistakes.add((*place, "lavapipe"), "runs only Vulkan")
    return offered


def _check_options(
    options: dict[str, Setting], entry: GpuVariantEntry, offered: list[Platform], mistakes: Mistakes
) -> None:
    for section, names in _OWN_OPTIONS.items():
        for name in names if getattr(entry, section) else ():
            if name in options:
                cause = f"is set from the variant's `{section}` section in the matrix"
                mistakes.keep(options[name].error(cause))
    if not (target := options.get(DEPLOYMENT_TARGET)):
        return
    for platform in offered:
        with mistakes.caught(), _blame(target.document, target.place):
            if not platform.macos:
                raise ValueError(f"needs `macos`, the oldest release that {platform.name} claims")
            if version(target.value) > version(platform.macos):
                claim = f"the macOS {platform.macos} that {platform.name} claims"
                raise ValueError(f"is newer than {claim}")


def _device_code(entry: GpuVariantEntry, mistakes: Mistakes, place: Place) -> dict[str, DeviceCode]:
    """By platform."""
    for backend in BACKENDS.values():
        section = backend.section
        if section and (backend.name == entry.backend) != (getattr(entry, section) is not None):
            cause = f"needs a `{section}` section if its backend is {backend.name}, and only then"
            mistakes.add(place, cause)
    with mistakes.caught():
        if entry.cuda:
            return _cuda(entry.cuda, entry.platforms, mistakes, (*place, "cuda"))
        if entry.rocm:
            code = _rocm(entry.rocm, mistakes.document, (*place, "rocm"))
            return dict.fromkeys(entry.platforms, code)
    return {}


def _cuda(
    section: CudaSection, platforms: Sequence[str], mistakes: Mistakes, place: Place
) -> dict[str, DeviceCode]:
    document = mistakes.document
    toolkit = section.toolkit
    if reason := cuda.refusal(toolkit):
        raise document.error((*place, "toolkit"), reason)
    with mistakes.caught(), _blame(document, (*place, "compression")):
        cuda.check_compression(section.compression, toolkit)

    def code_for(names: Sequence[str], *key: str) -> DeviceCode:
        with _blame(document, (*place, *key)):
            return cuda.Cuda(toolkit, *cuda.architectures(names, toolkit), section.compression)

    code = dict.fromkeys(platforms, code_for(section.architectures, "architectures"))
    for name, names in section.architectures_on.items():
        if mistakes.refer((*place, "architectures_on", name), "platform of its own", name, code):
            code[name] = code_for(names, "architectures_on", name)
    return code


def _rocm(section: RocmSection, document: Document, place: Place) -> DeviceCode:
    with _blame(document, (*place, "toolkit")):
        rocm.check_toolkit(section.toolkit)
    with _blame(document, (*place, "targets")):
        return rocm.Rocm(section.toolkit, rocm.targets(section.targets))


@contextmanager
def _blame(document: Document, place: Place) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise document.error(place, str(error)) from None
