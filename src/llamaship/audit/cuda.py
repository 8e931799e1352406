"""What device code a CUDA module really holds."""

import re
import struct
import subprocess
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from llamaship.audit.code import UnreadableError
from llamaship.audit.elf import read_elf
from llamaship.config.cuda import Cuda, in_order
from llamaship.process import program

_FATBIN = struct.Struct("<IHHQ")
_FATBIN_MAGIC = 0xBA55ED50
# Of an image's header: its own size, the payload's size, and flags.
_IMAGE = struct.Struct("<4xIQ24xQ")
_LZ4 = 0x2000
_ZSTD = 0x8000
_DRIVER_FILE = re.compile(r"libcuda\.so|libnvidia-|nvcuda")


@dataclass(frozen=True)
class DeviceCode:
    # The number of images for each architecture: one a source file.
    native: Counter[str]
    ptx: Counter[str]
    methods: frozenset[str]

    @property
    def compression(self) -> str:
        """The method that asks most of the driver."""
        return next((method for method in ("zstd", "lz4") if method in self.methods), "none")

    def describe(self) -> dict[str, object]:
        archs = {"native": in_order(self.native), "ptx": in_order(self.ptx)}
        return {**archs, "compression": self.compression}


def read_device_code(module: Path, toolkit: Path) -> DeviceCode:
    cuobjdump = program(toolkit / "bin", "cuobjdump")
    command = cuobjdump, "--list-elf", "--list-ptx", module.absolute()
    done = subprocess.run(command, capture_output=True, errors="replace", check=False)
    if done.returncode != 0:
        raise UnreadableError(f"cuobjdump says: {done.stderr.strip()[-300:]}")
    images = re.findall(r"^(ELF|PTX) file .*\.sm_(\d+[af]?)\.(?:cubin|ptx)$", done.stdout, re.M)
    return DeviceCode(
        native=Counter(arch for kind, arch in images if kind == "ELF"),
        ptx=Counter(arch for kind, arch in images if kind == "PTX"),
        methods=frozenset(_methods(_fat_binaries(module), len(images))),
    )


def _fat_binaries(module: Path) -> bytes:
    if module.read_bytes().startswith(b"MZ"):
        from llamaship.audit.pe import read_pe

        return read_pe(module, module.parent).fat_binaries
    return read_elf(module, module.parent).fat_binaries


def _methods(data: bytes, images: int) -> list[str]:
    """cuobjdump says whether an image is compressed, and only its header says how."""
    start = 0
    methods = []
    try:
        while (start := data.find(_FATBIN_MAGIC.to_bytes(4, "little"), start)) >= 0:
            _, _, header, size = _FATBIN.unpack_from(data, start)
            end = start + header + size
            start += max(header, _FATBIN.size)
            while start < end:
                header, size, flags = _IMAGE.unpack_from(data, start)
                methods.append("zstd" if flags & _ZSTD else "lz4" if flags & _LZ4 else "none")
                start += max(header, _IMAGE.size) + size
    except struct.error:
        raise UnreadableError("a fat binary is cut short") from None
    if len(methods) != images:
        raise UnreadableError(f"cuobjdump lists {images} images, but it holds {len(methods)}")
    return methods


def differences(found: DeviceCode, asked: Cuda) -> Iterator[str]:
    files = max((*found.native.values(), *found.ptx.values()), default=0)
    kinds = {"native code for sm_": (found.native, asked.native)}
    kinds["PTX for compute_"] = found.ptx, asked.ptx
    for what, (images, wanted) in kinds.items():
        for arch in in_order({*images, *wanted}):
            if arch not in wanted:
                yield f"holds {what}{arch}, which was not asked for"
            elif not images[arch]:
                yield f"lacks {what}{arch}"
            elif images[arch] < files:
                yield f"has {what}{arch} for only {images[arch]} of its {files} source files"
    # nvcc leaves an image alone if compressing it gains nothing.
    if found.compression != asked.compression:
        yield f"has the compression {found.compression}, not {asked.compression}"


def driver_stubs(name: str, defined: Collection[str]) -> Iterator[str]:
    """A stub that ships would be found before the user's driver."""
    if _DRIVER_FILE.search(name) or "cuInit" in defined:
        yield "is or holds a copy of NVIDIA's driver library, or its stub"


def other_toolkit(needed: Collection[str], asked: Cuda, os: str) -> Iterator[str]:
    runtime, _, cublas = asked.libraries(os)
    # On Windows, a toolkit may link its runtime in whatever it is asked.
    if os == "windows" and cublas not in needed:
        yield f"does not use {cublas}, which is CUDA {asked.toolkit}'s"
    if os != "windows" and runtime not in needed:
        yield f"does not use {runtime}, the shared runtime of CUDA {asked.toolkit}"
