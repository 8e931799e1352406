"""Faults that nobody chose: one arithmetic instruction changed, at a seeded random place."""

import random
import re
import sys
from collections import Counter
from typing import NamedTuple

import iced_x86

from proof.bench import bench_for
from proof.coverage import kind_of

# Floating-point and vector arithmetic. Plain integer instructions, and lanes of 64 bits, compute
# addresses.
SWAPS = {
    r"ADD(?=[PS][SD])": "SUB",
    r"(SUB|MUL)(?=[PS][SD])": "ADD",
    r"DIV(?=[PS][SD])": "MUL",
    r"MAX(?=[PS][SD])": "MIN",
    r"MIN(?=[PS][SD])": "MAX",
    r"HADD": "HSUB",
    r"FM(?=ADD\d|SUB\d)": "FNM",
    r"FNM": "FM",
    r"PADD(?!Q)": "PSUB",
    r"PSUB(?!Q)": "PADD",
    r"PHADD": "PHSUB",
    r"PMULL(?=[WD])": "PADD",
    r"PMADD(WD|UBSW)": "PADDW",
    r"PDPBUSD": "PDPWSSD",
    r"PDPWSSD": "PDPBUSD",
}
CODES = {number: name for name, number in vars(iced_x86.Code).items() if isinstance(number, int)}
# The functions of batches.cpp and k_quants.cpp.
OUR_KERNELS = re.compile(r"\(anonymous namespace\)::(multiply_|Kernel<|round_activations|lay_out)")
NOP = b"\x90"
CAUGHT = "caught"
SAME = "run, and no figure of any case changes"
FAINT = "run, and below the thresholds"
NOT_RUN = "never run by the gate"


class Mutant(NamedTuple):
    function: str
    address: int
    code: bytes
    change: str


def swapped(instruction):
    """The other instruction's name and bytes, or None if there is none that fits its place."""
    # Such as VEX_VADDPS_YMM_YMM_YMMM256.
    name = CODES[instruction.code]
    for old, new in SWAPS.items():
        other, count = re.subn(rf"^(E?VEX_V)?{old}", rf"\g<1>{new}", name)
        if count and hasattr(iced_x86.Code, other):
            changed = instruction.copy()
            changed.code = getattr(iced_x86.Code, other)
            encoder = iced_x86.Encoder(64)
            if encoder.encode(changed, instruction.ip) <= instruction.len:
                return f"{changed:}".split()[0], encoder.take_buffer().ljust(instruction.len, NOP)
    return None


def every_mutant(functions):
    for function in sorted(functions, key=lambda function: function.address):
        for instruction in iced_x86.Decoder(64, function.code, ip=function.address):
            if other := swapped(instruction):
                change = f"{instruction} to {other[0]}"
                yield Mutant(function.name, instruction.ip, other[1], change)


def _outcome(bench, mutant, groups, good):
    bench.change({mutant.address: mutant.code})
    same = True
    for group in groups:
        results = bench.results(group)
        if any(result.problem for result in results):
            return CAUGHT
        same = same and results == good[group]
    return SAME if same else FAINT


def catch_random_faults(builder, variant, count, seed):
    """Returns the share that is caught, of those that run."""
    with bench_for(builder, variant) as bench:
        places = list(every_mutant(bench.functions()))
        mutants = random.Random(seed).sample(places, count)
        good = {group: bench.results(group) for group in bench.groups}
        # A case that never runs the instruction cannot notice it.
        groups = bench.reached([mutant.address for mutant in places])
        ours = [mutant for mutant in places if OUR_KERNELS.search(mutant.function)]
        assert ours or variant.name != "avx2", "our kernels have other names"
        unrun = Counter(mutant.function for mutant in ours if not groups[mutant.address])
        assert not unrun, f"the gate runs only a part of our kernels: {unrun}"
        outcomes = []
        for number, mutant in enumerate(mutants, 1):
            if groups[mutant.address]:
                outcomes.append(_outcome(bench, mutant, groups[mutant.address], good))
            else:
                kind = kind_of(mutant.function)
                outcomes.append(f"not for inference: {kind}" if kind else NOT_RUN)
            print(f"{variant.name} {number}: {outcomes[-1]}", file=sys.stderr)
    print(f"\n{variant.name}: {count} of {len(places)} arithmetic instructions, with seed {seed}")
    counts = Counter(outcomes)
    for outcome, times in counts.most_common():
        print(f"{times:4} {outcome}")
        for mutant, its in sorted(zip(mutants, outcomes, strict=True)):
            if its == outcome and outcome in (SAME, FAINT, NOT_RUN):
                print(f"       {mutant.address:#x} {mutant.change} in {mutant.function[:110]}")
    ran = counts[CAUGHT] + counts[SAME] + counts[FAINT]
    share = counts[CAUGHT] / (ran + counts[NOT_RUN])
    print(f"The gate catches {counts[CAUGHT] / ran:.1%} of those that it runs,")
    print(f"and {share:.1%} of those in functions that inference may reach.")
    return counts[CAUGHT] / ran
