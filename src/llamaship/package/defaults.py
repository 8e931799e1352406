"""What an install gets when nobody names a GPU."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from llamaship.artifacts.release_dir import WHEEL_PREFIX
from llamaship.config.project import Project
from llamaship.config.schema import Platform
from llamaship.config.variants import Variant
from llamaship.config.wheels import widest_cpu_wheel
from llamaship.evaluator.records import GpuModule
from llamaship.package.amending import amend
from llamaship.package.release import PlatformRelease
from llamaship.package.wheel_variants import CudaWheel, write_variants
from llamaship.package.wheels import platform_tag
from llamaship.tables.backends import BACKENDS

_APPLE_SILICON = 'sys_platform == "darwin" and platform_machine == "arm64"'


def add_defaults(project: Project, releases: Sequence[PlatformRelease], folder: Path) -> None:
    """For the loader's and the binding's wheels in that folder."""

    def exactly(wheel: str) -> str:
        return f"{project.name}-{wheel}=={project.matrix.version}"

    packed = [project.variants[c.entry.variant] for release in releases for c in release.variants]
    cpu = widest_cpu_wheel(project.matrix.wheels, packed)
    metal = []
    cuda = []
    for release, module in _gpu_modules(releases):
        if BACKENDS[module["backend"]].is_default:
            metal.append(f"{exactly(module['extra'])}; {_APPLE_SILICON}")
        if code := module["cuda"]:
            variant = project.variants[module["name"]]
            tag = platform_tag(variant.on(release.platform))
            distinction = _distinction(variant, release.platform)
            cuda.append(CudaWheel(variant.name, distinction, exactly(module["extra"]), tag, code))
    for wheel in folder.glob("*-py3-none-any.whl"):
        if metal and wheel.name.startswith(WHEEL_PREFIX):
            amend(wheel, wheel, metal[-1:])
        elif metal:
            # The loader alone stays what a binding's `fetch` needs, with no binary.
            amend(wheel, wheel, [f'{metal[-1]} and extra == "{extra}"' for extra in cpu])
        if cuda:
            write_variants(wheel, [*map(exactly, cpu), *metal[-1:]], cuda)


def _distinction(variant: Variant, platform: Platform) -> str:
    section = variant.gpu.entry.cuda if variant.gpu else None
    if not section or platform.name not in section.architectures_on:
        return ""
    return f"{platform.os[:3]}{platform.architecture.short_name}"


def _gpu_modules(
    releases: Sequence[PlatformRelease],
) -> Iterator[tuple[PlatformRelease, GpuModule]]:
    for release in releases:
        for checked in release.variants:
            if checked.entry.backend != "cpu":
                yield release, json.loads(checked.files[f"components/{checked.entry.part}.json"])
