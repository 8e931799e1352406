"""Which CPU flags a file's code needs, judged by each instruction's encoding."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import iced_x86

from llamaship.audit.elf import Elf
from llamaship.config.schema import AllowedInstruction
from llamaship.loader._host import KNOWN_FLAGS

# iced-x86's names for what every x86-64 CPU has.
_BASELINE = {
    *("INTEL8086", "INTEL186", "INTEL286", "INTEL386", "INTEL486", "X64", "MULTIBYTENOP"),
    *("FPU", "FPU287", "FPU387", "FXSR", "MMX", "SSE", "CMOV", "CX8", "CLFSH", "SYSCALL", "TSC"),
}
BASELINE_FLAGS = ("sse2",)
_RENAMED = {
    "pni": "SSE3",
    "cx16": "CMPXCHG16B",
    "abm": "LZCNT",
    "avx512ifma": "AVX512_IFMA",
    "avx512vbmi": "AVX512_VBMI",
}
FLAG_OF_FEATURE = {_RENAMED.get(flag, flag.upper()): flag for flag in KNOWN_FLAGS["x86_64"]}


def _names(enumeration: object) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if isinstance(value, int)}


_FEATURES, _MNEMONICS = _names(iced_x86.CpuidFeature), _names(iced_x86.Mnemonic)


@dataclass(frozen=True)
class Use:
    """One encoding of one instruction, and each address at which it stands."""

    mnemonic: str
    flags: frozenset[str]
    addresses: list[int]


def scan(elf: Elf) -> list[Use]:
    addresses: dict[int, list[int]] = defaultdict(list)
    for start, code in elf.code:
        for instruction in iced_x86.Decoder(64, code, ip=start):
            addresses[instruction.code].append(instruction.ip)
    uses = []
    for encoding, places in addresses.items():
        instruction = iced_x86.Instruction()
        instruction.code = encoding  # type: ignore[assignment]
        features = {_FEATURES[feature] for feature in instruction.cpuid_features()} - _BASELINE
        flags = {FLAG_OF_FEATURE.get(feature, feature.lower()) for feature in features}
        if instruction.is_invalid:
            flags = {"an instruction set that the audit does not know"}
        uses.append(Use(_MNEMONICS[instruction.mnemonic].lower(), frozenset(flags), places))
    return uses


def foreign_instructions(
    elf: Elf, uses: Sequence[Use], needs: Sequence[str], allowed: Sequence[AllowedInstruction]
) -> Iterator[str]:
    """One line for each function and set of missing flags."""
    found: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
    for use in uses:
        if not (missing := ", ".join(sorted(use.flags.difference(needs, BASELINE_FLAGS)))):
            continue
        patterns = [entry.function for entry in allowed if entry.instruction == use.mnemonic]
        for address in use.addresses:
            function = elf.function_at(address)
            if not any(fnmatchcase(function, pattern) for pattern in patterns):
                found[function, missing].append((address, use.mnemonic))
    for (function, missing), places in sorted(found.items()):
        address, mnemonic = min(places)
        more = f" (and {len(places) - 1} more like it)" if len(places) > 1 else ""
        yield f"{function} uses {mnemonic} at {address:#x}, which needs {missing}{more}"


def missing_instructions(uses: Sequence[Use], signature: Sequence[Sequence[str]]) -> Iterator[str]:
    used = {flag for use in uses for flag in use.flags}
    for group in signature:
        if used.isdisjoint(group):
            yield f"holds no {' or '.join(group)} instruction, which the variant is named for"
