"""Models with random weights, in shapes that the gate's real model lacks."""

from pathlib import Path

import numpy as np

from llamaship.smoke.canaries import weights
from llamaship.smoke.canaries.catalogue import EPSILON, Canary

SHAPES = {
    # The layers of a model of a billion weights. K-quants need rows that are a multiple of 256, and
    # where they are not, as in SmolLM2, Q4_K_M falls back to other types.
    "wide": Canary("llama", "f16", layers=4, width=2048, kv_heads=8, hidden=8192, vocabulary=8192),
    "experts": Canary(
        "experts", "f16", layers=6, width=1024, kv_heads=8, hidden=512, vocabulary=8192, experts=32
    ),
}
_EXPERTS_A_TOKEN = 8


def write_model(path: Path, shape: Canary) -> None:
    writer = weights.new_writer(path, shape)
    writer.add_layer_norm_rms_eps(EPSILON)
    if shape.experts:
        writer.add_expert_count(shape.experts)
        writer.add_expert_used_count(_EXPERTS_A_TOKEN)
    for name, values in weights.plain_tensors(shape).items():
        writer.add_tensor(name, values)
    # Speed does not depend on the values, so each matrix is a view of the same ones.
    matrices = weights.matrix_shapes(shape)
    largest = max(int(np.prod(sizes)) for sizes in matrices.values())
    pool = weights.generator("wide").normal(0, 1 / 32, largest).astype(np.float16)
    for name, sizes in matrices.items():
        matrix = pool[: np.prod(sizes)].reshape(sizes)
        if name == "token_embd.weight":
            # Louder than what the layers add, so that each token picks experts of its own.
            matrix = matrix * np.float16(32)
        writer.add_tensor(name, matrix)
    weights.finish(writer)
