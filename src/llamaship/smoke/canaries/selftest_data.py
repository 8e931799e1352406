"""The data from which the runner assembles the self-test's models.

The file is one line of JSON, bytes that the JSON names by offset and length, and a CRC of both.
Each type has a GGUF header, a pool of quantised blocks, and the logits that NumPy computed.
A model's weights are the pool's blocks, in the order of the bytes under `order`.
"""

import hashlib
import io
import json
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from llamaship.smoke.canaries.catalogue import GPU_TYPES, Canary
from llamaship.smoke.canaries.forward import forward
from llamaship.smoke.canaries.weights import Pool, matrix_shapes, write_canary
from llamaship.smoke.thresholds import GPU_SELFTEST, SELFTEST

_BATCHES = ([3], [41], [59, 26, 5, 35, 8, 9, 7, 32, 38])
# Large enough for a GPU's tiled kernels, and no multiple of a tile.
_GPU_BATCHES = (list(range(11, 64, 2)),)
_UNSTORED = slice(sum(map(len, _BATCHES)), -9)
_POOL_VALUES = 8192
# A byte picks a block, so single values are grouped.
_SMALLEST_BLOCK = 32


def _canary(weight_type: str) -> Canary:
    return Canary("selftest", weight_type, width=512, hidden=256, vocabulary=64)


def write_selftest(path: Path, pools: Mapping[str, Pool]) -> None:
    body = bytearray()
    places: dict[bytes, tuple[int, int]] = {}

    def place(data: bytes) -> tuple[int, int]:
        if data not in places:
            places[data] = len(body), len(data)
            body.extend(data)
        return places[data]

    weights = sum(int(np.prod(shape)) for shape in matrix_shapes(_canary("f32")).values())
    # Unlike `random`, SHAKE never changes.
    order = hashlib.shake_128(b"order").digest(weights // _SMALLEST_BLOCK)
    types = []
    for name, whole in pools.items():
        size = max(whole.type.block_values, _SMALLEST_BLOCK)
        count = _POOL_VALUES // size
        blocks = whole.blocks.reshape(whole.values.size // size, -1)[:count]
        pool = Pool(whole.type, blocks, whole.values.reshape(-1, size)[:count])
        model, logits = _model(path, name, pool, io.BytesIO(order))
        types.append(
            {
                "name": name,
                "blocks": weights // size,
                "block_bytes": blocks.shape[1],
                # The matrices come last in the file, and need no padding.
                "header": place(model[: -(weights // size) * blocks.shape[1]]),
                "pool": place(blocks.tobytes()),
                "logits": place(logits),
                "threshold": SELFTEST,
                "gpu_threshold": GPU_SELFTEST.get(name, SELFTEST),
            }
        )
    plan = {
        "batches": _BATCHES,
        "gpu_batches": _GPU_BATCHES,
        "gpu_types": GPU_TYPES,
        "types": types,
        "order": place(order),
    }
    data = json.dumps(plan).encode() + b"\n" + body
    path.write_bytes(data + zlib.crc32(data).to_bytes(4, "little"))


def _model(scratch: Path, name: str, pool: Pool, order: io.BytesIO) -> tuple[bytes, bytes]:
    """Its file, and its logits in half precision."""
    tensors = write_canary(
        scratch,
        _canary(name),
        pool,
        lambda count: np.frombuffer(order.read(count), np.uint8).astype(int) % len(pool.blocks),
    )
    expected = forward(_canary(name), tensors, np.concatenate(_BATCHES + _GPU_BATCHES))
    return scratch.read_bytes(), np.delete(expected.logits, _UNSTORED, 0).astype("<f2").tobytes()
