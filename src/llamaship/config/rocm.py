"""What a ROCm module is to hold, and the CMake options that put it there."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

from llamaship.config.narrowing import Narrowing
from llamaship.errors import InputError
from llamaship.loader._find.system import version

# By major version, each after those that it needs.
_LIBRARIES = {7: ("libamdhip64.so.7", "libhipblas.so.3")}
# The matrix sets this.
OWN_OPTIONS = ("CMAKE_HIP_ARCHITECTURES", "GPU_TARGETS", "AMDGPU_TARGETS")


@dataclass(frozen=True)
class Rocm:
    section: ClassVar = "rocm"
    language: ClassVar = "HIP"
    compression: ClassVar = "zstd"
    # It is always the pinned toolkit.
    folder: ClassVar = None

    toolkit: str
    targets: tuple[str, ...]
    flash_attention: bool = True
    narrowed: bool = False

    @property
    def architectures(self) -> list[str]:
        return list(self.targets)

    def libraries(self, os: str) -> tuple[str, ...]:
        return _LIBRARIES[version(self.toolkit)[0]]

    def options(self, flags: str) -> dict[str, str]:
        """`flags` is what the recipe has for CMAKE_HIP_FLAGS."""
        options = {
            "CMAKE_HIP_ARCHITECTURES": ";".join(self.targets),
            "CMAKE_HIP_FLAGS": f"{flags} --offload-compress".strip(),
        }
        return options | ({} if self.flash_attention else {"GGML_CUDA_FA": "OFF"})

    def narrow(self, narrowing: Narrowing) -> "Rocm":
        try:
            wanted = self.targets if narrowing.targets is None else targets([narrowing.targets])
        except ValueError as error:
            raise InputError(f"--rocm-targets: {error}") from None
        flash_attention = self.flash_attention and narrowing.flash_attention
        new = replace(self, targets=wanted, flash_attention=flash_attention)
        return replace(new, narrowed=self.narrowed or new != self)


def check_toolkit(toolkit: str) -> None:
    if version(toolkit)[0] not in _LIBRARIES:
        raise ValueError(f"llamaship knows ROCm {', '.join(map(str, _LIBRARIES))}, not {toolkit}")


def targets(lists: Iterable[str]) -> tuple[str, ...]:
    words = re.findall(r"[^\s,;]+", " ".join(lists).lower())
    for word in words:
        # Without a feature such as xnack, the code runs whether that is on or off.
        if not re.fullmatch(r"(?a)gfx[1-9]\d{1,2}[0-9a-f]", word):
            raise ValueError(f"{word[:40]!r} is not a target, such as gfx1100")
    if not words:
        raise ValueError("give at least one target")
    return in_order(set(words))


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(names, key=lambda name: (len(name), name)))
