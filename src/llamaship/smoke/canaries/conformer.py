"""A one-layer conformer audio encoder in libmtmd's LFM2 layout, and a sound for it."""

from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

from llamaship.smoke.canaries.weights import finish, generator

# The text canary's width, into which the encoder projects.
OUTPUT_WIDTH = 256
# libmtmd fixes the width of the position code at 512.
_WIDTH = 512
_HEADS = 8
_HIDDEN = 128
_CHANNELS = 8
_MELS = 128
_RATE = 16_000


def sound() -> NDArray[np.float32]:
    """Half a second of a rising tone over a pulsing one, in noise."""
    time = np.arange(_RATE // 2) / _RATE
    rising = np.sin(2 * np.pi * (200 * time + 5000 * time**2))
    pulsing = np.sin(2 * np.pi * 440 * time) * np.sin(2 * np.pi * 7 * time)
    noise = generator("sound").standard_normal(len(time))
    samples: NDArray[np.float32] = (0.4 * rising + 0.3 * pulsing + 0.05 * noise).astype("<f4")
    return samples


def write_conformer(path: Path) -> None:
    writer = gguf.GGUFWriter(path, "clip")
    random = generator("conformer")
    writer.add_bool("clip.has_audio_encoder", True)
    writer.add_string("clip.projector_type", "lfm2a")
    writer.add_float32("clip.audio.attention.layer_norm_epsilon", 1e-5)
    for key, value in {
        "embedding_length": _WIDTH,
        "feed_forward_length": _HIDDEN,
        "block_count": 1,
        "projection_dim": OUTPUT_WIDTH,
        "attention.head_count": _HEADS,
        "num_mel_bins": _MELS,
    }.items():
        writer.add_uint32(f"clip.audio.{key}", value)

    def add(name: str, shape: tuple[int, ...], spread: float, mean: float = 0) -> None:
        writer.add_tensor(name, random.normal(mean, spread, shape).astype(np.float32))

    def linear(name: str, outputs: int, inputs: int) -> None:
        add(f"{name}.weight", (outputs, inputs), inputs**-0.5)
        add(f"{name}.bias", (outputs,), 0.1)

    for index, inputs, side in (
        (0, 1, 3),
        (2, 1, 3),
        (3, _CHANNELS, 1),
        (5, 1, 3),
        (6, _CHANNELS, 1),
    ):
        add(f"a.conv1d.{index}.weight", (_CHANNELS, inputs, side, side), 1.4 / side / inputs**0.5)
        add(f"a.conv1d.{index}.bias", (_CHANNELS, 1, 1), 0.1)
    linear("a.pre_encode.out", _WIDTH, _CHANNELS * _MELS // 8)
    # Only its shape is read, for the width of the output.
    add("a.position_embd.weight", (64, OUTPUT_WIDTH), 1)

    layer = "a.blk.0"
    norms = ("ln1", "ln2", "ffn_norm", "ffn_norm_1", "norm_conv", "conv_norm")
    for norm in (*(f"{layer}.{name}" for name in norms), "mm.a.mlp.0"):
        add(f"{norm}.weight", (_WIDTH,), 0.1, mean=1)
        add(f"{norm}.bias", (_WIDTH,), 0.1)
    for name in ("attn_q", "attn_k", "attn_v", "attn_out", "conv_pw2"):
        linear(f"{layer}.{name}", _WIDTH, _WIDTH)
    for suffix in ("", "_1"):
        linear(f"{layer}.ffn_up{suffix}", _HIDDEN, _WIDTH)
        linear(f"{layer}.ffn_down{suffix}", _WIDTH, _HIDDEN)
    linear(f"{layer}.conv_pw1", 2 * _WIDTH, _WIDTH)
    linear(f"{layer}.conv_dw", _WIDTH, 9)
    add(f"{layer}.linear_pos.weight", (_WIDTH, _WIDTH), _WIDTH**-0.5)
    for name in ("pos_bias_u", "pos_bias_v"):
        add(f"{layer}.{name}", (_HEADS, _WIDTH // _HEADS), 0.3)
    linear("mm.a.mlp.1", _HIDDEN, _WIDTH)
    linear("mm.a.mlp.3", OUTPUT_WIDTH, _HIDDEN)
    finish(writer)
