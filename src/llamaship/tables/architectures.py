"""The architectures.

A new one takes a row here, a module in audit/ that scans its instructions, and a folder in
native/core/choice/detect/.
"""

from collections.abc import Mapping
from typing import NamedTuple

from llamaship.tables import cpu_flags


class Detection(NamedTuple):
    # Of a function in native/core/choice/detect/cpu.cpp.
    name: str
    flags: cpu_flags.Rows


class Architecture(NamedTuple):
    name: str
    title: str
    # By OS. An architecture is not built for one that is absent.
    detections: Mapping[str, Detection]
    # By OS: Python's `platform.machine()` there.
    machines: Mapping[str, str]
    # What npm and NuGet call it.
    short_name: str
    elf_machine: str
    # As LIEF and as llvm-dlltool call it.
    pe_machine: str
    dlltool_machine: str
    # The module of audit/ that scans its instructions, and the package that it decodes them with.
    scanner: str
    disassembler: str
    # Of the largest page that a Linux kernel for it may use.
    page_bytes: int
    # macOS refuses its files unless they are signed.
    needs_signature: bool
    # How much longer the gate's cases take under an emulator.
    emulated_slowness: int

    @property
    def flags(self) -> frozenset[str]:
        return frozenset(str(row["name"]) for way in self.detections.values() for row in way.flags)


_ROWS = (
    Architecture(
        name="x86_64",
        title="x86-64",
        detections={
            "linux": Detection("cpuid", cpu_flags.BY_CPUID),
            "windows": Detection("cpuid", cpu_flags.BY_CPUID),
            "macos": Detection("cpuid on a Mac", cpu_flags.BY_CPUID),
        },
        machines={"linux": "x86_64", "windows": "AMD64", "macos": "x86_64"},
        short_name="x64",
        elf_machine="EM_X86_64",
        pe_machine="AMD64",
        dlltool_machine="i386:x86-64",
        scanner="x86",
        disassembler="iced-x86",
        page_bytes=4096,
        needs_signature=False,
        emulated_slowness=10,
    ),
    Architecture(
        name="aarch64",
        title="arm64",
        detections={
            "linux": Detection("hwcap", cpu_flags.BY_HWCAP),
            "windows": Detection("processor features", cpu_flags.BY_FEATURE),
            "macos": Detection("sysctl", cpu_flags.BY_SYSCTL),
        },
        machines={"linux": "aarch64", "windows": "ARM64", "macos": "arm64"},
        short_name="arm64",
        elf_machine="EM_AARCH64",
        pe_machine="ARM64",
        dlltool_machine="arm64",
        scanner="arm",
        disassembler="capstone",
        page_bytes=65536,
        needs_signature=True,
        emulated_slowness=40,
    ),
)
ARCHITECTURES = {row.name: row for row in _ROWS}
