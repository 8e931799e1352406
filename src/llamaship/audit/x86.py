"""Which CPU flags x86-64 code needs, judged by each instruction's encoding."""

from collections import defaultdict
from collections.abc import Iterator

import iced_x86

from llamaship.audit.code import UNKNOWN, Code, Use
from llamaship.audit.x86_decoding import instructions
from llamaship.tables.architectures import ARCHITECTURES

# iced-x86's names for what every x86-64 CPU has.
_BASELINE = {
    *("INTEL8086", "INTEL186", "INTEL286", "INTEL386", "INTEL486", "X64", "MULTIBYTENOP"),
    *("FPU", "FPU287", "FPU387", "FXSR", "MMX", "SSE", "CMOV", "CX8", "CLFSH", "SYSCALL", "TSC"),
}
_RENAMED = {
    "pni": "SSE3",
    "cx16": "CMPXCHG16B",
    "abm": "LZCNT",
    "avx512ifma": "AVX512_IFMA",
    "avx512vbmi": "AVX512_VBMI",
}
FLAG_OF_FEATURE = {_RENAMED.get(flag, flag.upper()): flag for flag in ARCHITECTURES["x86_64"].flags}


def _names(enumeration: object) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if isinstance(value, int)}


_FEATURES = _names(iced_x86.CpuidFeature)
_MNEMONICS = _names(iced_x86.Mnemonic)
_ALIGNED_MOVES = {n for n, name in _MNEMONICS.items() if name.startswith(("VMOVAP", "VMOVDQA"))}


def scan(code: Code) -> list[Use]:
    addresses: dict[int, list[int]] = defaultdict(list)
    for instruction in instructions(code):
        addresses[instruction.code].append(instruction.ip)
    uses = []
    for encoding, places in addresses.items():
        instruction = iced_x86.Instruction()
        instruction.code = encoding  # type: ignore[assignment]
        features = {_FEATURES[feature] for feature in instruction.cpuid_features()} - _BASELINE
        flags = {FLAG_OF_FEATURE.get(feature, feature.lower()) for feature in features}
        if instruction.is_invalid:
            flags = {UNKNOWN}
        uses.append(Use(_MNEMONICS[instruction.mnemonic].lower(), frozenset(flags), places))
    return uses


def misaligned_moves(code: Code) -> Iterator[str]:
    """Windows aligns the stack to 16 bytes, and GCC does not align it further (its bug 54412).

    Any register may point into the stack, so only a constant's address counts as aligned.
    """
    found: dict[str, list[iced_x86.Instruction]] = defaultdict(list)
    for instruction in instructions(code):
        if (
            instruction.mnemonic in _ALIGNED_MOVES
            and iced_x86.OpKind.MEMORY in (instruction.op0_kind, instruction.op1_kind)
            and not instruction.is_ip_rel_memory_operand
            and iced_x86.MemorySizeExt.size(instruction.memory_size) > 16
        ):
            found[code.function_at(instruction.ip)].append(instruction)
    for function, (first, *_) in sorted(found.items()):
        yield (
            f"{function} uses {_MNEMONICS[first.mnemonic].lower()} at {first.ip:#x}, which crashes "
            "on a stack aligned to 16 bytes; assemble with -muse-unaligned-vector-move"
        )
