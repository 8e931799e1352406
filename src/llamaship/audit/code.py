"""Holds a file's instructions to a variant's flags, whatever its format and architecture."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from llamaship.config.schema import AllowedInstruction

UNKNOWN = "an instruction set that the audit does not know"


class FormatError(Exception):
    """The file is damaged, or not of the kind that the platform loads."""


class UnreadableError(Exception):
    """A GPU's module has no device code, or that is damaged."""


@dataclass(frozen=True)
class Code:
    # (address, bytes) of each run of instructions.
    runs: list[tuple[int, bytes]]
    # (start, end, name), sorted.
    functions: list[tuple[int, int, str]]
    # In Mach-O and PE files, a function may be followed by its tables and by zeros. Each run
    # then starts where the file says that a function does.
    holds_data: bool = False

    def function_at(self, address: int) -> str:
        index = bisect.bisect_right(self.functions, address, key=lambda entry: entry[0]) - 1
        if index >= 0 and address < self.functions[index][1]:
            return self.functions[index][2]
        return "a function without a symbol"


def function_spans(starts: dict[int, str], end: int) -> list[tuple[int, int, str]]:
    """For a format whose symbols have no size: each function ends where the next one starts."""
    order = sorted(starts)
    return [(a, b, starts[a]) for a, b in zip(order, [*order[1:], end], strict=False)]


def split_at(start: int, data: bytes, addresses: Iterable[int]) -> list[tuple[int, bytes]]:
    """A section as runs, with a new one at each of the addresses."""
    offsets = sorted({0, *(a - start for a in addresses if start < a < start + len(data))})
    return [(start + a, data[a:b]) for a, b in itertools.pairwise([*offsets, len(data)])]


@dataclass(frozen=True)
class Use:
    """One encoding of one instruction, and each address at which it stands."""

    mnemonic: str
    # Beyond what every CPU of the architecture has.
    flags: frozenset[str]
    addresses: list[int]


def foreign_instructions(
    code: Code, uses: Sequence[Use], needs: Sequence[str], allowed: Sequence[AllowedInstruction]
) -> Iterator[str]:
    """One line for each function and set of missing flags."""
    found: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
    for use in uses:
        if not (missing := ", ".join(sorted(use.flags.difference(needs, ("sse2", "asimd"))))):
            continue
        patterns = [e.function for e in allowed if e.instruction in (use.mnemonic, missing)]
        for address in use.addresses:
            function = code.function_at(address)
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
