"""Finds the code that runs only after a look at the CPU, in a file that names no function.

Microsoft's runtime keeps what CPUID says in a few variables. Its own functions test those before
they use a newer instruction, and so do the loops that MSVC vectorises.
"""

import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import iced_x86

from llamaship.audit.code import Code, Use
from llamaship.audit.x86_decoding import instructions

# What wmemchr and wmemcmp of the Windows SDK use if _Avx2WmemEnabled is set.
_WIDE_SEARCH = {"vmovd", "vmovdqu", "vpbroadcastw", "vpcmpeqw", "vpmovmskb", "vzeroupper"}


def unguarded(code: Code, uses: Sequence[Use]) -> list[Use]:
    """Without what can be reached only through a function that asks the CPU or reads its answer."""
    runs = [start for start, _ in code.runs]
    # Each is an instruction's address, and the address that it names.
    branches = []
    reads = []
    writes = []
    switches = []
    asking = []
    for instruction in instructions(code):
        if instruction.op0_kind == iced_x86.OpKind.NEAR_BRANCH64:
            branches.append((instruction.ip, instruction.near_branch64))
        elif instruction.mnemonic == iced_x86.Mnemonic.CPUID:
            asking.append(instruction.ip)
        elif instruction.is_ip_rel_memory_operand:
            place = instruction.ip, instruction.ip_rel_memory_address
            reads.append(place)
            if _stores(instruction):
                writes.append(place)
            elif _reads_int(instruction):
                switches.append(place)
    # A function with no frame is not listed, but is called.
    called = {to for at, to in branches if bisect.bisect(runs, at) != bisect.bisect(runs, to)}
    starts = sorted({*runs, *called})

    def function(address: int) -> int:
        return bisect.bisect(starts, address)

    askers = set(map(function, asking))
    answers = {to for at, to in writes if function(at) in askers}
    guards = askers | {function(at) for at, to in reads if to in answers}
    calls = {(function(at), function(to)) for at, to in branches}
    exposed = _reached(set(range(1, len(starts) + 1)), calls, guards)
    # Where the runtime does not define that variable, the SDK's own stays 0: nothing writes it.
    written = {to for _, to in writes}
    switched_off = {function(at) for at, to in switches if to not in written}
    kept = []
    for use in uses:
        judged = exposed - switched_off if use.mnemonic in _WIDE_SEARCH else exposed
        if addresses := [at for at in use.addresses if function(at) in judged]:
            kept.append(replace(use, addresses=addresses))
    return kept


def _reads_int(instruction: iced_x86.Instruction) -> bool:
    reads = instruction.mnemonic in (iced_x86.Mnemonic.CMP, iced_x86.Mnemonic.MOV)
    return reads and iced_x86.MemorySizeExt.size(instruction.memory_size) == 4


def _stores(instruction: iced_x86.Instruction) -> bool:
    moves = instruction.mnemonic == iced_x86.Mnemonic.MOV
    return moves and instruction.op0_kind == iced_x86.OpKind.MEMORY


def _reached(functions: set[int], calls: set[tuple[int, int]], guards: set[int]) -> set[int]:
    """From each function that nothing calls, which must be exported or called through a pointer."""
    callees = defaultdict(set)
    for caller, callee in calls:
        callees[caller].add(callee)
    reached = functions - guards - {callee for caller, callee in calls if caller != callee}
    pending = list(reached)
    while pending:
        new = callees[pending.pop()] - reached - guards
        reached |= new
        pending += new
    return reached
