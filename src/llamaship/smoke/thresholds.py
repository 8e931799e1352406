"""How far output may be from its reference. docs/reference/gate.md has the noise and the faults.

A threshold is not to be raised to get a build through: find the cause.
"""

from collections.abc import Mapping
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
    # The real model's Kullback-Leibler divergence from transformers, at its worst token.
    divergence: float
    # The mean squared difference of one operation, from a plainer module's with the same inputs.
    operation: float
    # For weight types whose batches have kernels of their own kind.
    by_type: Mapping[str, Limits] = {}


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
    "architectures": Limits(1e-4, 1e-3, 5e-2),
}
CPU = Thresholds(_ON_CPU, divergence=1e-4, operation=5e-4)
# Each GPU threshold is the CPU's, or else some times the noise in an emulation of that backend's
# arithmetic: see tests/smoke/test_gpu_thresholds.py.
# Metal rounds the inputs of a product to half precision, but not its sum.
_HALF_INPUTS = _ON_CPU | {"audio": Limits(3e-6, 4e-4, 1e-2), "exact": Limits(2.5e-4, 5e-4, 0.1)}
METAL = Thresholds(_HALF_INPUTS, divergence=1e-4, operation=5e-4)
# Others sum in half precision too. CUDA cuts F32 inputs to TF32, and a Vulkan driver may cut them
# to halves, which makes every product a little too small.
_HALF_SUMS = _ON_CPU | {
    "audio": Limits(2e-5, 4e-3, 2e-2),
    "exact": Limits(4e-4, 2e-3, 0.12),
    "bf16": Limits(2.5e-4, 1.5e-3, 0.12),
    "8-bit by 32": Limits(1e-3, 4e-3, 0.2),
    "8-bit cache": Limits(1.5e-3, 3e-3, 0.25),
    "architectures": Limits(1e-4, 3e-3, 5e-2),
}
GPU = Thresholds(_HALF_SUMS, divergence=2e-2, operation=5e-4)
# In a batch, CUDA rounds the activations for FP8 weights to FP8 from Ada on, and those for FP4
# weights to FP4 from Blackwell on. tests/smoke/test_rounding.py emulates that.
CUDA = GPU._replace(
    by_type={
        "f8_e4m3": Limits(4e-2, 2.5e-2, 1.1),
        "mxfp4": Limits(0.12, 9e-2, 2.0),
        "nvfp4": Limits(8e-2, 6e-2, 1.5),
    }
)


def for_gpu(backend: str) -> Thresholds:
    return {"cuda": CUDA, "hip": GPU, "metal": METAL, "vulkan": GPU}[backend]


# The mean squared difference over a batch, in the loader's self-test, and the types for which a GPU
# gets another.
SELFTEST = 2e-3
GPU_SELFTEST = {"f8_e4m3": 2e-2, "mxfp4": 0.1, "nvfp4": 0.1}
