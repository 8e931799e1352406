"""What a CUDA module is to hold, and the CMake options that put it there."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from llamaship.config.narrowing import Narrowing
from llamaship.errors import InputError
from llamaship.evaluator.cuda import capability
from llamaship.loader._find.system import version

# Each major version's oldest and newest compute capability, within what llama.cpp supports.
_CAPABILITIES = {11: ((5, 0), (9, 0)), 12: ((5, 0), (12, 1)), 13: ((7, 5), (12, 1))}
_REFUSED = {
    "13.2": "it miscompiles the IQ1_S, IQ2_S and IQ3_S kernels (llama.cpp issue 28784); use 13.0"
}
_HAS_COMPRESS_MODE = (12, 8)
_COMPRESS_MODES = {"none": "none", "lz4": "speed", "zstd": "size"}
# The matrix sets these.
OWN_OPTIONS = ("CMAKE_CUDA_ARCHITECTURES", "GGML_CUDA_COMPRESSION_MODE")


@dataclass(frozen=True)
class Cuda:
    section: ClassVar = "cuda"
    language: ClassVar = "CUDA"

    toolkit: str
    # As nvcc numbers them: 86, 120a.
    native: tuple[str, ...]
    ptx: tuple[str, ...]
    compression: str
    flash_attention: bool = True
    narrowed: bool = False
    # The user's toolkit, in place of the pinned one.
    folder: Path | None = None

    @property
    def architectures(self) -> list[str]:
        return [f"sm_{arch}" for arch in self.native] + [f"compute_{arch}" for arch in self.ptx]

    def libraries(self, os: str) -> tuple[str, ...]:
        """NVIDIA's, each after those that it needs."""
        major = version(self.toolkit)[0]
        if os == "windows":
            runtime = f"cudart64_{110 if major == 11 else major}.dll"
            return runtime, f"cublasLt64_{major}.dll", f"cublas64_{major}.dll"
        runtime = "11.0" if major == 11 else str(major)
        return f"libcudart.so.{runtime}", f"libcublasLt.so.{major}", f"libcublas.so.{major}"

    def options(self, flags: str) -> dict[str, str]:
        """`flags` is what the recipe has for CMAKE_CUDA_FLAGS."""
        targets = [f"{arch}-real" for arch in self.native]
        targets += [f"{arch}-virtual" for arch in self.ptx]
        # Left to itself, nvcc compresses PTX but not native code.
        packing = "--no-compress" if self.compression == "none" else "-Xfatbin=-compress-all"
        options = {
            "CMAKE_CUDA_ARCHITECTURES": ";".join(targets),
            "CMAKE_CUDA_FLAGS": f"{flags} {packing}".strip(),
        }
        if version(self.toolkit) >= _HAS_COMPRESS_MODE:
            options["GGML_CUDA_COMPRESSION_MODE"] = _COMPRESS_MODES[self.compression]
        return options | ({} if self.flash_attention else {"GGML_CUDA_FA": "OFF"})

    def narrow(self, narrowing: Narrowing) -> "Cuda":
        native = self.native
        ptx = self.ptx
        if narrowing.architectures is not None:
            try:
                native, ptx = architectures([narrowing.architectures], self.toolkit)
            except ValueError as error:
                raise InputError(f"--cuda-archs: {error}") from None
        flash_attention = self.flash_attention and narrowing.flash_attention
        new = replace(self, native=native, ptx=ptx, flash_attention=flash_attention)
        return replace(new, narrowed=self.narrowed or new != self, folder=narrowing.toolkit)


def refusal(toolkit: str) -> str | None:
    if toolkit in _REFUSED:
        return f"nvcc {toolkit} is refused: {_REFUSED[toolkit]}"
    if version(toolkit)[0] not in _CAPABILITIES:
        return f"llamaship knows CUDA {', '.join(map(str, _CAPABILITIES))}, not {toolkit}"
    return None


def check_compression(compression: str, toolkit: str) -> None:
    if compression == "zstd" and version(toolkit) < _HAS_COMPRESS_MODE:
        raise ValueError(f"nvcc {toolkit} cannot write zstd; use lz4")


def architectures(lists: Iterable[str], toolkit: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """(native, PTX), from nvcc's, CMake's or PyTorch's spelling."""
    oldest, newest = _CAPABILITIES[version(toolkit)[0]]
    native = set()
    ptx = set()
    for word in re.findall(r"[^\s,;]+", " ".join(lists)):
        match = re.fullmatch(
            r"(?a)(sm_?|compute_)?([1-9]\d?)\.?(\d)(a?)(-real|-virtual|\+ptx)?", word.lower()
        )
        if not match or (match[1] and match[5]):
            raise ValueError(
                f"{word[:40]!r} is not an architecture, such as sm_86, or compute_90 for PTX"
            )
        prefix, major, minor, suffix, form = match.groups()
        # llama.cpp itself turns 120 into 120a.
        arch = major + minor + ("a" if major == "12" else suffix)
        if not oldest <= capability(arch) <= newest:
            span = " to ".join(f"sm_{a}{b}" for a, b in (oldest, newest))
            raise ValueError(f"{word} is outside what CUDA {toolkit} builds, {span}")
        only_ptx = prefix == "compute_" or form == "-virtual"
        if only_ptx or form == "+ptx":
            ptx.add(arch)
        if not only_ptx:
            native.add(arch)
    if not native | ptx:
        raise ValueError("give at least one architecture")
    return in_order(native), in_order(ptx)


def in_order(archs: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(archs, key=lambda arch: (capability(arch), arch)))
