"""Recent NVIDIA cards round activations as coarsely as FP8 and FP4 weights are rounded. No device
here does, so NumPy simulates it, and the thresholds must leave that noise room. `-s` prints it."""

import numpy as np
import pytest

from llamaship.smoke.canaries.catalogue import Canary, canaries
from llamaship.smoke.canaries.forward import forward
from llamaship.smoke.canaries.models import sequence
from llamaship.smoke.canaries.weights import Pool, generator, write_canary
from llamaship.smoke.case import distances
from llamaship.smoke.thresholds import CUDA, GPU_SELFTEST


def to_float(x, mantissa_bits, least_exponent, largest):
    exponent = np.floor(np.log2(np.abs(x) + 1e-30)).clip(least_exponent)
    unit = 2 ** (exponent - mantissa_bits)
    return (np.round(x / unit) * unit).clip(-largest, largest)


def fp8(x):
    scale = np.abs(x).max() / 448
    return to_float(x / scale, 3, -6, 448) * scale


def fp4(x, block, scale_of):
    blocks = x.reshape(-1, block)
    scale = scale_of(np.abs(blocks).max(1, keepdims=True))
    return (to_float(blocks / scale, 1, 0, 6) * scale).reshape(x.shape)


ROUNDING = {
    "f8_e4m3": fp8,
    "mxfp4": lambda x: fp4(x, 32, lambda peak: 2 ** (np.round(np.log2(peak)) - 2)),
    "nvfp4": lambda x: fp4(x, 16, lambda peak: peak / 6),
}


class Rounding:
    """A matrix, or a stack of them, that rounds what it is multiplied with."""

    __array_ufunc__ = None
    T = property(lambda self: self)

    def __init__(self, weights, rounding):
        self.weights, self.rounding = weights, rounding

    def __iter__(self):
        return (Rounding(matrix, self.rounding) for matrix in self.weights)

    def __rmatmul__(self, x):
        return self.rounding(x) @ self.weights.T


@pytest.fixture
def simulate(pipeline, tmp_path):
    models = pipeline.gate.models

    def run(canary, tokens):
        kind, random = canary.weight_type, generator(f"{canary.name} blocks")
        with np.load(models.pools) as stored:
            pool = Pool(models.types[kind], stored[f"{kind}.blocks"], stored[f"{kind}.values"])
        tensors = write_canary(
            tmp_path / "model",
            canary,
            pool,
            lambda count: random.randint(0, len(pool.blocks), count),
        )
        rounded = {
            name: Rounding(values, ROUNDING[kind])
            for name, values in tensors.items()
            if values.ndim > 1 and "token_embd" not in name and "gate_inp" not in name
        }
        exact, noisy = (forward(canary, t, tokens) for t in (tensors, tensors | rounded))
        return noisy.logits[exact.clear], exact.logits[exact.clear]

    return run


@pytest.mark.parametrize("family", ["llama", "experts"])
@pytest.mark.parametrize("kind", ROUNDING)
def test_the_gate_leaves_room(simulate, pipeline, family, kind):
    (canary,) = (c for c in canaries(pipeline.gate.models.types) if c.name == f"{family}-{kind}")
    found, expected = simulate(canary, sequence("main")[: 220 if family == "llama" else 77])
    parts = [slice(start, start + 3) for start in range(0, len(found), 3)]
    noise = np.max([distances(found[part], expected[part]) for part in parts], axis=0)
    print(canary.name, noise)
    assert (2 * noise < CUDA.by_type[kind]).all()


@pytest.mark.parametrize("kind", ROUNDING)
def test_the_self_test_leaves_room(simulate, kind):
    canary = Canary("selftest", kind, width=512, hidden=256, vocabulary=64)
    found, expected = simulate(canary, np.arange(38))
    noise = np.square(found - expected).sum() / np.square(expected).sum()
    print(canary.name, noise)
    assert 2 * noise < GPU_SELFTEST[kind]
