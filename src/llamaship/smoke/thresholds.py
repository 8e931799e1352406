"""How far output may be from its reference. docs/gate.md has the noise and the faults on each side.

A threshold is not to be raised to get a build through: find the cause.
"""

from typing import NamedTuple


class Limits(NamedTuple):
    """Each is relative to the size of the reference."""

    # The mean squared difference of the worst token's output.
    error: float
    # Distance from 1 of the best-fitting gain over all tokens, which finds a bias below the noise.
    scale: float
    # The largest single difference, which finds one wrong row of a matrix.
    spike: float


class Thresholds(NamedTuple):
    limits: dict[str, Limits]
    # The mean squared difference over a batch, in the loader's self-test.
    selftest: float
    # The real model's Kullback-Leibler divergence from transformers, at its worst token.
    divergence: float


# By what rounds most on the way: only the half-precision cache; activations, to BF16 or to 8 bits
# with one scale for so many values; or a quantised cache.
_ON_CPU = {
    "audio": Limits(1e-7, 5e-5, 1e-3),
    "exact": Limits(1e-5, 3e-4, 1.2e-2),
    "bf16": Limits(2e-4, 1e-3, 7e-2),
    "8-bit by 32": Limits(5e-4, 4e-3, 0.12),
    "8-bit by 256": Limits(3e-3, 5e-3, 0.35),
    "8-bit, full branches": Limits(6e-3, 6e-3, 0.4),
    "8-bit cache": Limits(1.2e-3, 3e-3, 0.2),
    "4-bit cache": Limits(0.2, 5e-2, 2.0),
}
CPU = Thresholds(_ON_CPU, selftest=2e-3, divergence=1e-4)
GPU = Thresholds(_ON_CPU, selftest=2e-3, divergence=1e-4)
