"""What this machine can run. A flag means usable: the CPU has it and the OS has enabled it."""

from __future__ import annotations

import ctypes
import os
import sys

from ._errors import LoadError
from ._libraries import has_function, open_library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ._types import Host

    Cpuid = Callable[[int, int], tuple[int, ...]]

_EAX, _EBX, _ECX, _EDX = range(4)
_EXTENDED = 0x8000_0000
# The bits of XCR0 that the OS must have set.
_ANY = 0
_YMM = 0b110
_ZMM = 0b1110_0110
_TILES = 0b11 << 17

# (leaf, subleaf, register, state): each flag's bit
X86: dict[tuple[int, int, int, int], dict[str, int]] = {
    (1, 0, _EDX, _ANY): {"sse": 25, "sse2": 26},
    (1, 0, _ECX, _ANY): {
        "pni": 0,
        "pclmulqdq": 1,
        "ssse3": 9,
        "cx16": 13,
        "sse4_1": 19,
        "sse4_2": 20,
        "movbe": 22,
        "popcnt": 23,
        "aes": 25,
    },
    (1, 0, _ECX, _YMM): {"fma": 12, "avx": 28, "f16c": 29},
    (7, 0, _EBX, _ANY): {"bmi1": 3, "bmi2": 8, "adx": 19},
    (7, 0, _EBX, _YMM): {"avx2": 5},
    (7, 0, _EBX, _ZMM): {
        "avx512f": 16,
        "avx512dq": 17,
        "avx512ifma": 21,
        "avx512cd": 28,
        "avx512bw": 30,
        "avx512vl": 31,
    },
    (7, 0, _ECX, _ANY): {"gfni": 8},
    (7, 0, _ECX, _ZMM): {
        "avx512vbmi": 1,
        "avx512_vbmi2": 6,
        "avx512_vnni": 11,
        "avx512_bitalg": 12,
        "avx512_vpopcntdq": 14,
    },
    (7, 0, _EDX, _ZMM): {"avx512_fp16": 23},
    (7, 0, _EDX, _TILES): {"amx_bf16": 22, "amx_tile": 24, "amx_int8": 25},
    (7, 1, _EAX, _YMM): {"avx_vnni": 4},
    (7, 1, _EAX, _ZMM): {"avx512_bf16": 5},
    (_EXTENDED + 1, 0, _ECX, _ANY): {"abm": 5, "sse4a": 6},
}
# Each flag's bit in Linux's AT_HWCAP, and in AT_HWCAP2.
HWCAP = {
    "fp": 0,
    "asimd": 1,
    "atomics": 8,
    "fphp": 9,
    "asimdhp": 10,
    "asimdrdm": 12,
    "asimddp": 20,
    "sve": 22,
    "asimdfhm": 23,
}
HWCAP2 = {"sve2": 1, "svei8mm": 9, "svebf16": 12, "i8mm": 13, "bf16": 14, "sme": 23, "sme2": 37}
# Each flag's FEAT_ name in macOS's sysctl.
APPLE = {
    "atomics": "LSE",
    "fphp": "FP16",
    "asimdhp": "FP16",
    "asimdrdm": "RDM",
    "asimddp": "DotProd",
    "asimdfhm": "FHM",
    "i8mm": "I8MM",
    "bf16": "BF16",
    "sme": "SME",
    "sme2": "SME2",
}
APPLE_PREFIX = "hw.optional.arm.FEAT_"
EVERY_MAC = ("fp", "asimd")

X86_LEAVES = ((0, 0), (1, 0), (7, 0), (7, 1), *((_EXTENDED + n, 0) for n in range(5)))
KNOWN_FLAGS = {
    "x86_64": frozenset(flag for bits in X86.values() for flag in bits),
    "aarch64": frozenset([*HWCAP, *HWCAP2]),
}


def x86_flags(cpuid: Cpuid, xcr0: int, request_amx: Callable[[], bool]) -> list[str]:
    highest = {base: cpuid(base, 0)[_EAX] for base in (0, _EXTENDED)}
    seen: dict[tuple[int, int], tuple[int, ...]] = {}
    flags = []
    for (leaf, subleaf, register, state), bits in X86.items():
        # Past its last leaf, an Intel CPU answers with another leaf's data.
        if leaf > highest[leaf & _EXTENDED] or (subleaf and subleaf > seen[leaf, 0][_EAX]):
            continue
        if (leaf, subleaf) not in seen:
            seen[leaf, subleaf] = cpuid(leaf, subleaf)
        present = [flag for flag, bit in bits.items() if seen[leaf, subleaf][register] >> bit & 1]
        if present and xcr0 & state == state and (state != _TILES or request_amx()):
            flags += present
    return flags


def x86_host(cpuid: Cpuid, xcr0: int, request_amx: Callable[[], bool]) -> Host:
    leaves = range(_EXTENDED + 2, _EXTENDED + 5) if cpuid(_EXTENDED, 0)[0] > _EXTENDED + 3 else ()
    brand = b"".join(word.to_bytes(4, "little") for leaf in leaves for word in cpuid(leaf, 0))
    name = brand.partition(b"\0")[0].decode("ascii", "replace").strip()
    model = f"{name} ({cpuid(1, 0)[_EAX]:#x})"
    flags = x86_flags(cpuid, xcr0, request_amx)
    return {"cpu_model": model, "cpu_id": x86_id(cpuid), "cpu_flags": flags}


def x86_id(cpuid: Cpuid) -> str:
    """The vendor, family and model, as /proc/cpuinfo has them: AuthenticAMD-25-17."""
    _, first, third, second = cpuid(0, 0)
    vendor = b"".join(word.to_bytes(4, "little") for word in (first, second, third))
    signature = cpuid(1, 0)[_EAX]
    family = signature >> 8 & 15
    family += signature >> 20 & 255 if family == 15 else 0
    model = signature >> 4 & 15 | (signature >> 12 & 0xF0 if family >= 6 else 0)
    return f"{vendor.decode('ascii', 'replace').strip()}-{family}-{model}"


def arm_host(hwcap: int, hwcap2: int, sve_bits: int) -> Host:
    flags = [flag for flag, bit in HWCAP.items() if hwcap >> bit & 1]
    flags += [flag for flag, bit in HWCAP2.items() if hwcap2 >> bit & 1]
    # Linux gives an arm64 CPU no name.
    model = f"arm64 ({hwcap:#x} {hwcap2:#x})" + (
        f" with SVE of {sve_bits} bits" if sve_bits else ""
    )
    return {"cpu_model": model, "cpu_flags": flags, "sve_bits": sve_bits or None}


def describe_system() -> Host:
    """All but the CPU, which takes the probe library."""
    system = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)
    libc = None
    if sys.platform == "win32":
        # The interpreter's own, which on an ARM machine may be emulated.
        arch = "aarch64" if "(ARM64)" in sys.version else "x86_64"
    else:
        arch = os.uname().machine.replace("arm64", "aarch64")
    if sys.platform == "linux":
        try:
            libc = os.confstr("CS_GNU_LIBC_VERSION") or "musl"
        except (OSError, ValueError):
            libc = "musl"
    arch += "" if sys.maxsize > 2**32 else " (32-bit Python)"
    return {"os": system, "arch": arch, "libc": libc, "cpu_flags": []}


def describe_cpu(probe_path: str) -> Host:
    try:
        probe = open_library(probe_path)
    except OSError as error:
        raise LoadError(f"cannot open the CPU probe: {error}. Reinstall the runtime.") from None
    return ask_probe(probe)


def ask_probe(probe: ctypes.CDLL) -> Host:
    """Each platform's probe has the functions that make sense there."""

    def cpuid(leaf: int, subleaf: int) -> tuple[int, ...]:
        registers = (ctypes.c_uint32 * 4)()
        probe.lrt_cpuid(ctypes.c_uint32(leaf), ctypes.c_uint32(subleaf), registers)
        return tuple(registers)

    def sysctl(name: str) -> bytes:
        value = ctypes.create_string_buffer(256)
        length = probe.lrt_sysctl(name.encode(), value, len(value))
        return value.raw[:length].rstrip(b"\0")

    if has_function(probe, "lrt_hwcap"):
        probe.lrt_hwcap(words := (ctypes.c_uint64 * 3)())
        return arm_host(*words)
    if not has_function(probe, "lrt_sysctl"):
        return x86_host(cpuid, probe.lrt_xcr0(), probe.lrt_request_amx)
    if not has_function(probe, "lrt_cpuid"):
        flags = [f for f, name in APPLE.items() if sysctl(APPLE_PREFIX + name)]
        model = sysctl("machdep.cpu.brand_string").decode(errors="replace")
        return {"cpu_model": model, "cpu_flags": [*EVERY_MAC, *flags]}
    # macOS enables AVX-512 for a thread when it first uses it, so XCR0 does not show it yet.
    xcr0 = probe.lrt_xcr0() | (_ZMM if sysctl("hw.optional.avx512f") else 0)
    host = x86_host(cpuid, xcr0, lambda: False)
    host["translated"] = bool(sysctl("sysctl.proc_translated"))
    return host
