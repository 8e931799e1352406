"""The independent reference: a plain forward pass in float64, sharing no code with llama.cpp."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from llamaship.smoke.canaries.arithmetic import EXACT, Arithmetic, as_half, half_summed
from llamaship.smoke.canaries.catalogue import EPSILON, HEAD_SIZE, ROPE_BASE, Canary
from llamaship.smoke.canaries.weights import Floats

# Rounding moves a router's logit by about 0.01, and may then pick another expert.
_CLEAR_MARGIN = 0.08


class Expected(NamedTuple):
    logits: Floats
    # The final norm's output, whose mean is the embedding.
    states: Floats
    # The tokens whose choice of experts is beyond doubt.
    clear: NDArray[np.bool_]
    peak_activation: float


def forward(
    canary: Canary,
    tensors: Mapping[str, Floats],
    tokens: NDArray[np.integer],
    arithmetic: Arithmetic = EXACT,
    batches: Sequence[int] = (),
) -> Expected:
    """`batches` are the sizes in which the tokens are fed, for arithmetic that depends on them."""
    bloom = canary.architecture == "bloom"
    clear = np.ones(len(tokens), bool)
    peak = 0.0

    def linear(x: Floats, name: str) -> Floats:
        if arithmetic.half_activations and canary.weight_type == "f16":
            x = as_half(x)
        product: Floats = x @ tensors[f"{name}.weight"].T + tensors.get(f"{name}.bias", 0)
        return product

    def norm(x: Floats, name: str) -> Floats:
        x = x - x.mean(-1, keepdims=True) if bloom else x
        unit: Floats = x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON)
        return unit * tensors[f"{name}.weight"] + tensors.get(f"{name}.bias", 0)

    x: Floats = tensors["token_embd.weight"][tokens].astype(np.float64)
    x = norm(x, "token_embd_norm") if bloom else x
    for layer in (f"blk.{index}" for index in range(canary.layers)):
        h = norm(x, f"{layer}.attn_norm")
        if bloom:
            q, k, v = map(_split_heads, np.split(linear(h, f"{layer}.attn_qkv"), 3, axis=1))
        else:
            q, k, v = (_split_heads(linear(h, f"{layer}.attn_{part}")) for part in "qkv")
            q, k = (_rotate(part, halves=canary.architecture == "qwen2") for part in (q, k))
        attended = _attend(q, k, v, arithmetic, batches, alibi=bloom)
        x = x + linear(attended, f"{layer}.attn_output")

        h = norm(x, f"{layer}.ffn_norm")
        if canary.experts:
            scores = linear(h, f"{layer}.ffn_gate_inp")
            ranked = np.sort(scores)
            clear &= ranked[:, -2] - ranked[:, -3] > _CLEAR_MARGIN
            shares = _softmax(np.where(scores >= ranked[:, -2:-1], scores, -np.inf))
            parts = (tensors[f"{layer}.ffn_{p}_exps.weight"] for p in ("gate", "up", "down"))
            for share, gate, up, down in zip(shares.T, *parts, strict=True):
                x = x + share[:, None] * ((_silu(h @ gate.T) * (h @ up.T)) @ down.T)
        else:
            up = linear(h, f"{layer}.ffn_up")
            inner = _gelu(up) if bloom else _silu(linear(h, f"{layer}.ffn_gate")) * up
            peak = max(peak, float(np.abs(inner).max()))
            x = x + linear(inner, f"{layer}.ffn_down")
    states = norm(x, "output_norm")
    return Expected(linear(states, "output"), states, clear, peak)


def _split_heads(x: Floats) -> Floats:
    return x.reshape(len(x), -1, HEAD_SIZE).transpose(1, 0, 2)


def _rotate(x: Floats, *, halves: bool) -> Floats:
    """RoPE turns each pair, as one complex number, by an angle for its position.

    The order in which the pairs come back does not change the product of a query and a key.
    """
    real, imaginary = np.split(x, 2, -1) if halves else (x[..., ::2], x[..., 1::2])
    speeds = ROPE_BASE ** (-np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)
    turned = (real + 1j * imaginary) * np.exp(1j * np.outer(range(x.shape[1]), speeds))
    return np.concatenate([turned.real, turned.imag], -1)


def _attend(
    q: Floats, k: Floats, v: Floats, arithmetic: Arithmetic, batches: Sequence[int], *, alibi: bool
) -> Floats:
    heads, length, _ = q.shape
    if arithmetic.half_sums_below:
        # The sums round as the kernel's do only if their terms are the kernel's too.
        q, k, v = as_half(q), as_half(k), as_half(v)
    k, v = (np.repeat(part, heads // len(part), axis=0) for part in (k, v))
    scores = q @ k.transpose(0, 2, 1) / np.sqrt(HEAD_SIZE)
    distance = np.subtract.outer(np.arange(length), np.arange(length))
    if alibi:
        whole = 2 ** int(np.log2(heads))
        steps = [*range(2, 2 * whole + 1, 2), *range(1, 2 * (heads - whole), 2)]
        scores -= (2.0 ** (-4 * np.array(steps) / whole))[:, None, None] * distance
    scores = np.where(distance >= 0, scores, -np.inf)
    mixed: Floats = _softmax(scores) @ v
    for position, rounded in half_summed(scores, v, batches, arithmetic).items():
        mixed[:, position] = rounded
    return mixed.transpose(1, 0, 2).reshape(length, -1)


def _softmax(x: Floats) -> Floats:
    weights: Floats = np.exp(x - x.max(-1, keepdims=True))
    shares: Floats = weights / weights.sum(-1, keepdims=True)
    return shares


def _silu(x: Floats) -> Floats:
    result: Floats = x * (1 + np.tanh(x / 2)) / 2
    return result


def _gelu(x: Floats) -> Floats:
    result: Floats = x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2
    return result
