"""Seeded weights of any type, and the GGUF file that holds them."""

import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

from llamaship.smoke.canaries.catalogue import EPSILON, HEAD_SIZE, ROPE_BASE, Canary, WeightType

Floats = NDArray[np.floating]


def generator(name: str) -> np.random.RandomState:
    """The legacy generator is the one whose stream NumPy has frozen."""
    return np.random.RandomState(zlib.crc32(name.encode()))


def raw_values(count: int) -> NDArray[np.float32]:
    """Groups of differing size and mean, so that a block's sub-scales and minimums all matter."""
    random = generator("weights")
    groups = random.standard_normal((count // 16, 16)) + random.normal(0, 0.2, (count // 16, 1))
    values = groups * random.lognormal(0, 0.25, (count // 16, 1))
    return np.asarray(values / values.std() / 16, np.float32).ravel()


@dataclass(frozen=True)
class Pool:
    """Blocks of one type, and their values as `gguf` dequantises them.

    Matrices are assembled from these, as quantising each anew would take minutes for the IQ types.
    """

    type: WeightType
    blocks: NDArray[np.uint8]
    values: Floats


def matrix_shapes(canary: Canary) -> dict[str, tuple[int, ...]]:
    width = canary.width
    hidden = canary.hidden
    kv = canary.kv_heads * HEAD_SIZE
    up = (hidden, width)
    down = (width, hidden)
    layer: dict[str, tuple[int, ...]] = {"attn_output": (width, width)}
    if canary.architecture == "bloom":
        layer |= {"attn_qkv": (3 * width, width), "ffn_up": up, "ffn_down": down}
    else:
        layer |= {"attn_q": (width, width), "attn_k": (kv, width), "attn_v": (kv, width)}
        for name, shape in (("ffn_gate", up), ("ffn_up", up), ("ffn_down", down)):
            layer |= {f"{name}_exps": (canary.experts, *shape)} if canary.experts else {name: shape}
    shapes = {f"blk.{i}.{name}": s for i in range(canary.layers) for name, s in layer.items()}
    shapes |= dict.fromkeys(("token_embd", "output"), (canary.vocabulary, width))
    return {f"{name}.weight": shape for name, shape in shapes.items()}


def plain_tensors(canary: Canary) -> dict[str, Floats]:
    """Norms, biases and routers, which stay in F32 in real models too."""
    random = generator(canary.name)
    bloom = canary.architecture == "bloom"
    norms = ["output_norm", *["token_embd_norm"] * bloom]
    norms += [f"blk.{i}.{part}_norm" for i in range(canary.layers) for part in ("attn", "ffn")]
    tensors: dict[str, Floats] = {}
    for norm in norms:
        # Keeps each product's output near 1, whatever the width.
        gain = (256 / canary.width) ** 0.5
        gain *= canary.gains.get(norm.split(".")[-1].removesuffix("_norm"), 1)
        tensors[f"{norm}.weight"] = gain * random.randint(6, 11, canary.width) / 8
        if bloom:
            tensors[f"{norm}.bias"] = random.normal(0, 0.1, canary.width)
    for name, shape in matrix_shapes(canary).items():
        # Older commits do not load a Qwen2 without them.
        of_qwen2 = canary.architecture == "qwen2" and re.search(r"attn_[qkv]\.", name)
        if of_qwen2 or (bloom and name.startswith("blk.")):
            tensors[name.replace("weight", "bias")] = random.normal(0, 0.1, shape[0])
        if "gate_exps" in name:
            router = random.normal(0, 1 / 16 / canary.gains["ffn"], (canary.experts, canary.width))
            tensors[name.replace("exps", "inp")] = router
    return {name: values.astype(np.float32) for name, values in tensors.items()}


def new_writer(path: Path, canary: Canary, tokeniser: str = "none") -> gguf.GGUFWriter:
    writer = gguf.GGUFWriter(path, canary.architecture)
    writer.add_tokenizer_model(tokeniser)
    writer.add_vocab_size(canary.vocabulary)
    writer.add_context_length(512)
    writer.add_embedding_length(canary.width)
    writer.add_feed_forward_length(canary.hidden)
    writer.add_block_count(canary.layers)
    writer.add_head_count(canary.heads)
    writer.add_head_count_kv(canary.kv_heads)
    return writer


Pick = Callable[[int], NDArray[np.integer]]


def pick_blocks(canary: Canary, pool: Pool, pick: Pick) -> dict[str, NDArray[np.integer]]:
    """Each matrix as indices into the pool. `pick` gives the next n of them."""
    shapes = matrix_shapes(canary).items()
    return {name: pick(int(np.prod(shape)) // pool.values.shape[1]) for name, shape in shapes}


def true_values(
    canary: Canary, pool: Pool, blocks: Mapping[str, NDArray[np.integer]]
) -> dict[str, Floats]:
    shapes = matrix_shapes(canary).items()
    return plain_tensors(canary) | {n: pool.values[blocks[n]].reshape(s) for n, s in shapes}


def write_canary(path: Path, canary: Canary, pool: Pool, pick: Pick) -> dict[str, Floats]:
    """Returns every tensor's true values."""
    writer = new_writer(path, canary)
    writer.add_layer_norm_eps(EPSILON)
    writer.add_layer_norm_rms_eps(EPSILON)
    writer.add_rope_freq_base(ROPE_BASE)
    if canary.experts:
        writer.add_expert_count(canary.experts)
        writer.add_expert_used_count(2)
    for name, values in plain_tensors(canary).items():
        writer.add_tensor(name, values)
    blocks = pick_blocks(canary, pool, pick)
    for name, shape in matrix_shapes(canary).items():
        # As int8, the writer takes shape and type on trust: the pin may have types that it lacks.
        data = pool.blocks[blocks[name]].view(np.int8)
        writer.add_tensor(name, data, shape, pool.type.number)  # type: ignore[arg-type]
    finish(writer)
    return true_values(canary, pool, blocks)


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def wrong_types(listing: str, canary: Canary) -> Mapping[str, str]:
    """The matrices that ggml does not find in the canary's type, given the runner's listing."""
    found = dict(line.split() for line in listing.splitlines())
    types = {name: found.get(name, "missing") for name in matrix_shapes(canary)}
    return {name: kind for name, kind in types.items() if kind != canary.weight_type}
