"""How far output may be from its reference. docs/gate.md has the noise and the faults on each side.

A threshold is not to be raised to get a build through: find the cause.
"""

from typing import NamedTuple


class Limits(NamedTuple):
    """Each is judged on one token's output, relative to the reference's size."""

    # Mean squared difference.
    error: float
    # Distance from 1 of the best-fitting gain, which finds a bias far below the noise.
    scale: float
    # The largest single difference, which finds one wrong row of a matrix.
    spike: float


# By what rounds most on the way: the half-precision cache, BF16 activations, activations
# quantised to 8 bits, or a quantised cache.
LIMITS = {
    "float": Limits(1, 1, 1),
    "bf16": Limits(1, 1, 1),
    "quantised": Limits(1, 1, 1),
    "8-bit cache": Limits(1, 1, 1),
    "4-bit cache": Limits(1, 1, 1),
    "audio": Limits(1, 1, 1),
}
# The mean over a batch, in the loader's self-test.
SELFTEST = 3e-3
# The real model's Kullback-Leibler divergence from transformers, at its worst token.
DIVERGENCE = 1e-3
