"""The data from which the loader's self-test assembles its models."""

import io
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from llamaship.artifacts.archives import write_zip
from llamaship.loader._selftest.cases import draw
from llamaship.smoke.canaries.catalogue import GPU_TYPES, Canary
from llamaship.smoke.canaries.forward import forward
from llamaship.smoke.canaries.weights import Pool, matrix_shapes, write_canary
from llamaship.smoke.thresholds import GPU_SELFTEST, SELFTEST

_BATCHES = ([3], [41], [59, 26, 5, 35, 8, 9, 7, 32, 38])
# Large enough for a GPU's tiled kernels, and no multiple of a tile.
_GPU_BATCHES = (list(range(11, 64, 2)),)
_UNSTORED = slice(sum(map(len, _BATCHES)), -9)
_POOL_VALUES = 8192


def write_selftest(path: Path, pools: Mapping[str, Pool]) -> None:
    members = {}
    types = {}
    scratch = path.with_suffix(".gguf")
    for name, whole in pools.items():
        canary = Canary("selftest", name, width=512, hidden=256, vocabulary=64)
        # A byte picks a block, so single values are grouped.
        size = max(whole.type.block_values, 32)
        count = _POOL_VALUES // size
        pool = Pool(
            whole.type,
            whole.blocks.reshape(whole.values.size // size, -1)[:count],
            whole.values.reshape(-1, size)[:count],
        )
        blocks = sum(int(np.prod(shape)) for shape in matrix_shapes(canary).values()) // size
        order = io.BytesIO(draw(name, count, blocks))
        tensors = write_canary(
            scratch,
            canary,
            pool,
            lambda n, order=order: np.frombuffer(order.read(n), np.uint8),  # type: ignore[misc]
        )
        expected = forward(canary, tensors, np.concatenate(_BATCHES + _GPU_BATCHES))
        types[name] = {"blocks": blocks, "block_bytes": pool.blocks.shape[1]}
        # The matrices come last in the file, and need no padding.
        members[f"{name}.header"] = scratch.read_bytes()[: -blocks * pool.blocks.shape[1]]
        members[f"{name}.blocks"] = pool.blocks.tobytes()
        members[f"{name}.logits"] = np.delete(expected.logits, _UNSTORED, 0).astype("<f2").tobytes()
    scratch.unlink()
    plan = {"batches": _BATCHES, "threshold": SELFTEST, "types": types}
    plan |= {"gpu_thresholds": GPU_SELFTEST, "gpu_types": GPU_TYPES, "gpu_batches": _GPU_BATCHES}
    write_zip(path, members | {"plan.json": json.dumps(plan).encode()})
