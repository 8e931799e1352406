"""The matrix's GPU variants."""

from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager

from llamaship.config import cuda
from llamaship.config.document import Document, Place, suggestion
from llamaship.config.recipes import Recipes, Setting, settings
from llamaship.config.schema import GpuVariantEntry, Matrix, Platform
from llamaship.config.variants import Gpu, Variant
from llamaship.loader._choice import version
from llamaship.loader._gpu.backends import BACKENDS

DEPLOYMENT_TARGET = "CMAKE_OSX_DEPLOYMENT_TARGET"


def resolve_gpu_variants(matrix: Matrix, recipes: Recipes, document: Document) -> Iterator[Variant]:
    platforms = {platform.name: platform for platform in matrix.platforms}
    taken = {"core", *(variant.name.replace("_", "-") for variant in matrix.variants)}
    for row, entry in enumerate(matrix.gpu_variants):
        place = ("gpu_variants", row)
        # The last two are values of the loader's GPU setting.
        if entry.name.replace("_", "-") in taken or entry.name in ("none", "require"):
            raise document.error((*place, "name"), f"the name {entry.name!r} is taken")
        if entry.backend not in BACKENDS:
            raise document.error((*place, "backend"), f"must be one of {', '.join(BACKENDS)}")
        recipe = recipes.named(entry.recipe or entry.backend, document, (*place, "recipe"))
        if recipe.recipe.target != f"ggml-{entry.backend}":
            cause = f"does not build ggml-{entry.backend}; give it `extends: {entry.backend}`"
            raise document.error((*place, "recipe"), cause)
        own = settings(entry.cmake, document, (*place, "cmake"))
        _check_platforms(entry, platforms, recipe.cmake | own, document, place)
        yield Variant(
            name=entry.name,
            arch=platforms[entry.platforms[0]].arch,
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
            gpu=Gpu(entry, _cuda(entry, recipe.cmake | own, document, place), document, place),
        )


def _check_platforms(
    entry: GpuVariantEntry,
    platforms: dict[str, Platform],
    options: dict[str, Setting],
    document: Document,
    place: Place,
) -> None:
    backend = BACKENDS[entry.backend]
    for index, name in enumerate(entry.platforms):
        here = (*place, "platforms", index)
        if not (platform := platforms.get(name)):
            raise document.error(
                here, f"there is no platform {name!r}{suggestion(name, platforms)}"
            )
        if backend.only_on and backend.only_on != (platform.os, platform.arch):
            raise document.error(here, f"{backend.title} runs only on {' '.join(backend.only_on)}")
        if target := options.get(DEPLOYMENT_TARGET):
            with _blame(target.document, target.place):
                if not platform.macos:
                    raise ValueError(f"needs `macos`, the oldest release that {name} claims")
                if version(target.value) > version(platform.macos):
                    raise ValueError(f"is newer than the macOS {platform.macos} that {name} claims")
    for name in entry.toolchains:
        if name not in entry.platforms or not platforms[name].toolchain:
            cause = "is not among this variant's platforms, or has no toolchain for its core"
            raise document.error((*place, "toolchains", name), cause)
    if entry.lavapipe and not backend.has_software_device:
        raise document.error((*place, "lavapipe"), "runs only Vulkan")


def _cuda(
    entry: GpuVariantEntry, options: dict[str, Setting], document: Document, place: Place
) -> cuda.Cuda | None:
    if (entry.backend == "cuda") != (entry.cuda is not None):
        raise document.error(place, "needs a `cuda` section if its backend is cuda, and only then")
    if entry.cuda is None:
        return None
    for name in cuda.OWN_OPTIONS:
        if name in options:
            raise options[name].error("is set from the variant's `cuda` section in the matrix")
    toolkit = entry.cuda.toolkit
    if reason := cuda.refusal(toolkit):
        raise document.error((*place, "cuda", "toolkit"), reason)
    with _blame(document, (*place, "cuda", "compression")):
        cuda.check_compression(entry.cuda.compression, toolkit)
    with _blame(document, (*place, "cuda", "architectures")):
        native, ptx = cuda.architectures(entry.cuda.architectures, toolkit)
    switch = options.get("GGML_CUDA_FA")
    return cuda.Cuda(toolkit, native, ptx, entry.cuda.compression, switch is None or switch.is_on)


@contextmanager
def _blame(document: Document, place: Place) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise document.error(place, str(error)) from None
