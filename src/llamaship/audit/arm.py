"""Which CPU flags arm64 code needs, by the features that capstone gives each encoding."""

from collections import defaultdict

import capstone

from llamaship.audit.code import UNKNOWN, Code, Use

# Any other feature is named as capstone names it, and no variant can have it.
_FLAGS = {
    "FPARMv8": None,
    "NEON": "asimd",
    "NEONorSME": "asimd",
    "LSE": "atomics",
    "RDM": "asimdrdm",
    "DotProd": "asimddp",
    "FullFP16": "fphp",
    "FP16FML": "asimdfhm",
    "MatMulInt8": "i8mm",
    "SVEorSME": "sve",
    "SVE2orSME": "sve2",
    "RCPC": "lrcpc",
    "RCPC_IMMO": "ilrcpc",
}
# capstone gives these no feature: to it they are writes of a system register.
_STREAMING = ("smstart", "smstop")
# The last byte of an offset in a switch statement's table. No instruction ends in either.
_OFFSETS = (0x00, 0xFF)


def scan(code: Code) -> list[Use]:
    words: dict[bytes, list[int]] = defaultdict(list)
    for start, data in code.runs:
        for offset in range(0, len(data) - 3, 4):
            words[data[offset : offset + 4]].append(start + offset)
    decoder = capstone.Cs(capstone.CS_ARCH_AARCH64, capstone.CS_MODE_ARM)
    decoder.detail = True
    addresses: dict[tuple[str, frozenset[str]], list[int]] = defaultdict(list)
    for word, places in words.items():
        if code.holds_data and word[3] in _OFFSETS:
            continue
        if instruction := next(decoder.disasm(word, 0), None):
            addresses[instruction.mnemonic, _flags(instruction)] += places
        else:
            addresses[f"{int.from_bytes(word, 'little'):#010x}", frozenset([UNKNOWN])] += places
    return [Use(mnemonic, flags, places) for (mnemonic, flags), places in addresses.items()]


def _flags(instruction: capstone.CsInsn) -> frozenset[str]:
    groups = map(instruction.group_name, instruction.groups)
    features = [group.removeprefix("Has") for group in groups if group.startswith("Has")]
    flags = {flag for name in features if (flag := _FLAGS.get(name, name.lower()))}
    if {"asimd", "fphp"} <= flags:
        flags = flags - {"fphp"} | {"asimdhp"}
    return frozenset(flags | ({"sme"} if instruction.mnemonic in _STREAMING else set()))
