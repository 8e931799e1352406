"""A one-layer vision encoder in libmtmd's Gemma 3 layout, an image, and its output by NumPy."""

from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

from llamaship.smoke.canaries.catalogue import Canary
from llamaship.smoke.canaries.conformer import OUTPUT_WIDTH
from llamaship.smoke.canaries.weights import (
    Floats,
    finish,
    generator,
    matrix_shapes,
    new_writer,
    plain_tensors,
)

SIDE = 96
_PATCH = 8
_GRID = SIDE // _PATCH
# The projector averages squares of so many patches a side.
_POOL = 4
_WIDTH = 128
_HEADS = 2
_HIDDEN = 320
_EPSILON = 1e-6


def image() -> NDArray[np.uint8]:
    return generator("image").randint(0, 256, (SIDE, SIDE, 3)).astype(np.uint8)


def write_vision(path: Path) -> Floats:
    """Returns what the encoder must make of the image."""
    writer = gguf.GGUFWriter(path, "clip")
    writer.add_bool("clip.has_vision_encoder", True)
    writer.add_bool("clip.use_gelu", True)
    writer.add_string("clip.projector_type", "gemma3")
    writer.add_float32("clip.vision.attention.layer_norm_epsilon", _EPSILON)
    for key in ("image_mean", "image_std"):
        writer.add_array(f"clip.vision.{key}", [0.5] * 3)
    for key, value in {
        "image_size": SIDE,
        "patch_size": _PATCH,
        "embedding_length": _WIDTH,
        "feed_forward_length": _HIDDEN,
        "block_count": 1,
        "projection_dim": OUTPUT_WIDTH,
        "attention.head_count": _HEADS,
    }.items():
        writer.add_uint32(f"clip.vision.{key}", value)
    tensors = _tensors()
    for name, values in tensors.items():
        writer.add_tensor(name, values)
    finish(writer)
    return _forward({name: values.astype(np.float64) for name, values in tensors.items()})


def write_text_model(path: Path) -> None:
    """libmtmd puts words around an image, so its text model needs a tokeniser."""
    canary = Canary("llama", "f32", hidden=32, vocabulary=259)
    writer = new_writer(path, canary, tokeniser="llama")
    writer.add_layer_norm_rms_eps(_EPSILON)
    writer.add_token_list(["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))])
    writer.add_token_types([gguf.TokenType.CONTROL] * 3 + [gguf.TokenType.BYTE] * 256)
    zeros = {name: np.zeros(shape, np.float32) for name, shape in matrix_shapes(canary).items()}
    for name, values in (plain_tensors(canary) | zeros).items():
        writer.add_tensor(name, values)
    finish(writer)


def _tensors() -> dict[str, Floats]:
    random = generator("vision")
    tensors: dict[str, Floats] = {}

    def add(name: str, shape: tuple[int, ...], spread: float, mean: float = 0) -> None:
        tensors[name] = random.normal(mean, spread, shape).astype(np.float32)

    def linear(name: str, outputs: int, *inputs: int) -> None:
        add(f"{name}.weight", (outputs, *inputs), float(np.prod(inputs)) ** -0.5)
        add(f"{name}.bias", (outputs,), 0.1)

    linear("v.patch_embd", _WIDTH, 3, _PATCH, _PATCH)
    add("v.position_embd.weight", (_GRID**2, _WIDTH), 0.3)
    for name in ("q", "k", "v", "out"):
        linear(f"v.blk.0.attn_{name}", _WIDTH, _WIDTH)
    linear("v.blk.0.ffn_up", _HIDDEN, _WIDTH)
    linear("v.blk.0.ffn_down", _WIDTH, _HIDDEN)
    for name in ("v.blk.0.ln1", "v.blk.0.ln2", "v.post_ln"):
        add(f"{name}.weight", (_WIDTH,), 0.1, mean=1)
        add(f"{name}.bias", (_WIDTH,), 0.1)
    add("mm.soft_emb_norm.weight", (_WIDTH,), 0.1, mean=1)
    add("mm.input_projection.weight", (_WIDTH, OUTPUT_WIDTH), _WIDTH**-0.5)
    return tensors


def _forward(tensors: dict[str, Floats]) -> Floats:
    def linear(name: str, x: Floats) -> Floats:
        weight = tensors[f"{name}.weight"]
        return x @ weight.reshape(len(weight), -1).T + tensors[f"{name}.bias"]

    def norm(name: str, x: Floats) -> Floats:
        scaled = _unit(x - x.mean(-1, keepdims=True))
        return scaled * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    def heads(name: str, x: Floats) -> Floats:
        return linear(f"v.blk.0.attn_{name}", x).reshape(len(x), _HEADS, -1).swapaxes(0, 1)

    pixels = (image() / 127.5 - 1).reshape(_GRID, _PATCH, _GRID, _PATCH, 3)
    patches = pixels.transpose(0, 2, 4, 1, 3).reshape(_GRID**2, -1)
    x: Floats = linear("v.patch_embd", patches) + tensors["v.position_embd.weight"]

    queries, keys, values = (heads(name, norm("v.blk.0.ln1", x)) for name in "qkv")
    weights = np.exp(queries @ keys.swapaxes(1, 2) / np.sqrt(_WIDTH / _HEADS))
    attended = weights / weights.sum(-1, keepdims=True) @ values
    x = x + linear("v.blk.0.attn_out", attended.swapaxes(0, 1).reshape(x.shape))

    up = linear("v.blk.0.ffn_up", norm("v.blk.0.ln2", x))
    gelu = up / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (up + 0.044715 * up**3)))
    x = norm("v.post_ln", x + linear("v.blk.0.ffn_down", gelu))

    squares = x.reshape(_GRID // _POOL, _POOL, _GRID // _POOL, _POOL, _WIDTH)
    pooled = _unit(squares.mean((1, 3)).reshape(-1, _WIDTH)) * tensors["mm.soft_emb_norm.weight"]
    return pooled @ tensors["mm.input_projection.weight"]


def _unit(x: Floats) -> Floats:
    scaled: Floats = x / np.sqrt(np.square(x).mean(-1, keepdims=True) + _EPSILON)
    return scaled
