"""Each CPU flag, and where the CPU or the OS tells of it. detect/cpu.cpp in libggml reads these."""

_EAX, _EBX, _ECX, _EDX = range(4)
_EXTENDED = 0x8000_0000
# The bits of XCR0 that the OS must have set.
_ANY = 0
_YMM = 0b110
_ZMM = 0b1110_0110
_TILES = 0b11 << 17

# (leaf, subleaf, register, state): each flag's bit
_X86: dict[tuple[int, int, int, int], dict[str, int]] = {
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
_HWCAP = {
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
_HWCAP2 = {"sve2": 1, "svei8mm": 9, "svebf16": 12, "i8mm": 13, "bf16": 14, "sme": 23, "sme2": 37}
# Each flag's FEAT_ name in macOS's sysctl.
_APPLE = {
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

# A flag's name, and the keys of libggml's Flag.
Rows = list[dict[str, object]]

BY_CPUID: Rows = [
    {"name": flag, "leaf": leaf, "subleaf": subleaf, "word": word, "bit": bit, "state": state}
    for (leaf, subleaf, word, state), bits in _X86.items()
    for flag, bit in bits.items()
]
BY_HWCAP: Rows = [
    {"name": flag, "word": word, "bit": bit}
    for word, bits in enumerate((_HWCAP, _HWCAP2))
    for flag, bit in bits.items()
]
BY_SYSCTL: Rows = [
    # Every Mac has these two.
    {"name": "fp"},
    {"name": "asimd"},
]
BY_SYSCTL += [
    {"name": flag, "sysctl": f"hw.optional.arm.FEAT_{name}"} for flag, name in _APPLE.items()
]

# Each flag's number for IsProcessorFeaturePresent. Windows has none for RDM, and one for half
# precision only from 24H2 on. Every CPU of its that has dot products has both.
_WINDOWS = {"atomics": 34, **dict.fromkeys(("asimddp", "asimdrdm", "fphp", "asimdhp"), 43)}
_WINDOWS |= {"i8mm": 66, "bf16": 68}
BY_FEATURE: Rows = [{"name": "fp"}, {"name": "asimd"}]
BY_FEATURE += [{"name": flag, "feature": number} for flag, number in _WINDOWS.items()]
