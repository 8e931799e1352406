"""Recent NVIDIA cards round activations as coarsely as FP8 and FP4 weights are rounded. No device
here does, so NumPy simulates it. Each threshold must leave that noise room, and not much more.

The gate gives only the weights. The number formats, the forward pass and the distances are written
again here, from their definitions. `-s` prints the noise.
"""

import numpy as np
import pytest

from llamaship.smoke.canaries.catalogue import EPSILON, HEAD_SIZE, ROPE_BASE, Canary, canaries
from llamaship.smoke.canaries.forward import forward
from llamaship.smoke.canaries.models import sequence
from llamaship.smoke.canaries.weights import Pool, generator, write_canary
from llamaship.smoke.thresholds import CUDA, GPU_SELFTEST

# Each format's values from zero up. E4M3's last code stands for NaN.
E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
E4M3 = np.array(
    [m / 8 * 2**-6 for m in range(8)]
    + [(1 + m / 8) * 2 ** (e - 7) for e in range(1, 16) for m in range(8)]
)[:-1]


def nearest(x, values):
    """A tie goes to the even code."""
    middles = (values[1:] + values[:-1]) / 2
    below = np.searchsorted(middles, np.abs(x), "left")
    above = np.searchsorted(middles, np.abs(x), "right")
    return np.sign(x) * values[np.where(below % 2, above, below)]


def fp8(x):
    scale = np.abs(x).max() / 448
    return nearest(x / scale, E4M3) * scale


def fp4(x, block, scale_of):
    blocks = x.reshape(-1, block)
    scale = scale_of(np.abs(blocks).max(1, keepdims=True))
    return (nearest(blocks / scale, E2M1) * scale).reshape(x.shape)


ROUNDING = {
    "f8_e4m3": fp8,
    "mxfp4": lambda x: fp4(x, 32, lambda peak: 2 ** (np.round(np.log2(peak)) - 2)),
    "nvfp4": lambda x: fp4(x, 16, lambda peak: peak / 6),
}


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def attention(queries, keys, values):
    count = len(queries)
    angles = np.outer(range(count), ROPE_BASE ** (-np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE))
    future = np.triu(np.full((count, count), -np.inf), 1)

    def heads(x):
        return np.split(x, x.shape[1] // HEAD_SIZE, axis=1)

    def rotated(head):
        even = head[:, ::2] * np.cos(angles) - head[:, 1::2] * np.sin(angles)
        odd = head[:, ::2] * np.sin(angles) + head[:, 1::2] * np.cos(angles)
        return np.hstack([even, odd])

    mixed = []
    for number, query in enumerate(heads(queries)):
        shared = number * keys.shape[1] // queries.shape[1]
        scores = rotated(query) @ rotated(heads(keys)[shared]).T / HEAD_SIZE**0.5
        mixed.append(softmax(scores + future) @ heads(values)[shared])
    return np.hstack(mixed)


def llama(canary, tensors, tokens, rounding=lambda x: x):
    """The logits. What is multiplied with quantised weights is rounded first."""
    weights = {name.removesuffix(".weight"): values for name, values in tensors.items()}

    def norm(x, name):
        return x / np.sqrt(np.square(x).mean(1, keepdims=True) + EPSILON) * weights[name]

    def product(x, matrix):
        return rounding(x) @ matrix.T

    def feed_forward(x, gate, up, down):
        gated = product(x, gate)
        return product(gated / (1 + np.exp(-gated)) * product(x, up), down)

    x = weights["token_embd"][tokens].astype(np.float64)
    for layer in (f"blk.{number}" for number in range(canary.layers)):
        normed = norm(x, f"{layer}.attn_norm")
        mixed = attention(*(product(normed, weights[f"{layer}.attn_{part}"]) for part in "qkv"))
        x += product(mixed, weights[f"{layer}.attn_output"])
        normed = norm(x, f"{layer}.ffn_norm")
        names = [f"{layer}.ffn_{part}" for part in ("gate", "up", "down")]
        if not canary.experts:
            x += feed_forward(normed, *(weights[name] for name in names))
            continue
        scores = normed @ weights[f"{layer}.ffn_gate_inp"].T
        np.put_along_axis(scores, scores.argsort()[:, :-2], -np.inf, axis=1)
        for expert, share in enumerate(softmax(scores).T):
            matrices = [weights[f"{name}_exps"][expert] for name in names]
            x += share[:, None] * feed_forward(normed, *matrices)
    return product(norm(x, "output_norm"), weights["output"])


@pytest.fixture
def simulate(pipeline, tmp_path):
    models = pipeline.gate.materials.models

    def run(canary, tokens):
        """The rounded and the exact logits, of the tokens that the gate judges."""
        kind = canary.weight_type
        random = generator(f"{canary.name} blocks")
        with np.load(models.pools) as stored:
            pool = Pool(models.types[kind], stored[f"{kind}.blocks"], stored[f"{kind}.values"])
        tensors = write_canary(
            tmp_path / "model",
            canary,
            pool,
            lambda count: random.randint(0, len(pool.blocks), count),
        )
        exact = llama(canary, tensors, tokens)
        rounded = llama(canary, tensors, tokens, ROUNDING[kind])
        reference = forward(canary, tensors, tokens)
        np.testing.assert_allclose(reference.logits, exact, atol=1e-9)
        return rounded[reference.clear], exact[reference.clear]

    return run


def noise_of(rounded, exact):
    """By the gate's three measures. Its shortest batch, over which a gain is fitted, is three."""
    size = np.sqrt(np.square(exact).mean(1, keepdims=True))
    difference = (rounded - exact) / size
    gains = (rounded * exact).sum(1) / np.square(exact).sum(1)
    return {
        "error": np.square(difference).mean(1).max(),
        "scale": max(abs(gains[at : at + 3].mean() - 1) for at in range(0, len(gains), 3)),
        "spike": np.abs(difference).max(),
    }


@pytest.mark.parametrize("kind", ROUNDING)
def test_the_gate_leaves_room_but_not_much(simulate, pipeline, kind):
    by_name = {canary.name: canary for canary in canaries(pipeline.gate.materials.models.types)}
    noises = [
        noise_of(*simulate(by_name[f"{family}-{kind}"], sequence("main")[:count]))
        for family, count in (("llama", 220), ("experts", 77))
    ]
    for measure in ("error", "scale", "spike"):
        noise = max(one[measure] for one in noises)
        print(kind, measure, noise)
        assert 2 * noise < getattr(CUDA.by_type[kind], measure) < 3 * noise


@pytest.mark.parametrize("kind", ROUNDING)
def test_the_self_test_leaves_room_but_not_much(simulate, kind):
    canary = Canary("selftest", kind, width=512, hidden=256, vocabulary=64)
    rounded, exact = simulate(canary, np.arange(38))
    noise = np.square(rounded - exact).sum() / np.square(exact).sum()
    print(kind, noise)
    assert 2 * noise < GPU_SELFTEST[kind] < 8 * noise
