"""The ways of computing that the references can follow. smoke/commit/traits.py names them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from llamaship.smoke.canaries.weights import Floats

# llama.cpp's cache grows by so many cells, and two threads each take one such part of a longer one.
_CELLS = 256


@dataclass(frozen=True)
class Arithmetic:
    """The default is exact."""

    # A product with F16 weights takes its activations in half precision.
    half_activations: bool = False
    # Flash attention sums in half precision for a batch of fewer tokens than this.
    half_sums_below: int = 0
    # For a single token, each thread then sums its own part of the cache.
    half_sums_in_parts: bool = False
    # The conformer's spectrogram has a periodic window and another floor than NeMo's. This is the
    # type in which that commit unfolds a convolution's input.
    periodic_window: Literal["f32", "f16"] | None = None
    # Vector code computes x + scale * bias for ggml_scale_bias. No reference follows that.
    swapped_bias: bool = False


EXACT = Arithmetic()


def as_half(x: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return x.astype(np.float16).astype(np.float64)


def half_summed(
    scores: Floats, values: Floats, batches: Sequence[int], arithmetic: Arithmetic
) -> dict[int, Floats]:
    """By a token's position: its attention, for each token whose batch sums in half precision.

    `scores` is by head, query and key, with minus infinity where a key is masked.
    """
    found: dict[int, Floats] = {}
    for size, end in zip(batches, np.cumsum(batches), strict=True):
        if size >= arithmetic.half_sums_below:
            continue
        in_parts = arithmetic.half_sums_in_parts and size == 1
        step = _CELLS if in_parts else end
        rows = scores[:, end - size : end, :end]
        parts = [_running(rows[..., at : at + step], values[:, at:]) for at in range(0, end, step)]
        peak = rows.max(-1, keepdims=True)
        total = sum(part * np.exp(own_peak - peak) for part, own_peak in parts)
        mixed = total / np.exp(rows - peak).sum(-1, keepdims=True)
        found |= {int(end - size + row): mixed[:, row] for row in range(size)}
    return found


def _running(scores: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The weighted sum, a key at a time, and the highest score, to which it is scaled."""
    total = np.zeros((*scores.shape[:2], values.shape[-1]))
    peak = scores[..., :1]
    for key in range(scores.shape[-1]):
        score = scores[..., key : key + 1]
        new_peak = np.maximum(peak, score)
        total = as_half(total * np.exp(peak - new_peak))
        total = as_half(total + values[:, None, key] * np.exp(score - new_peak))
        peak = new_peak
    return total, peak
