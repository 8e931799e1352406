"""Quantises with the core, and dequantises with the pinned tree's Python, which shares no code."""

import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from llamaship.cache import digest
from llamaship.errors import ShipError
from llamaship.loader._load.steps import step
from llamaship.smoke.canaries.catalogue import WEIGHT_TYPES, WeightType
from llamaship.smoke.canaries.weights import Floats, Pool, raw_values
from llamaship.smoke.runner import run

_POOL_VALUES = 1 << 18
# One bit a weight still keeps about 0.7 of the correlation; a misread layout keeps none.
_LEAST_CORRELATION = 0.5
# Some commits have these types in C alone. A block is a scale in half precision, and then each
# weight's index into these levels, lowest bits first.
_LEVELS = {"q1_0": (-1, 1), "q2_0": (-1, 0, 1, 2)}


def ask(runner: Path, steps: Sequence[bytes]) -> list[bytes]:
    outcome = run(str(runner), steps, 600)
    if outcome.problem:
        raise ShipError(f"while making the canaries, the core {outcome.problem}")
    return outcome.replies


def list_types(runner: Path) -> dict[str, WeightType]:
    rows = (line.split() for line in ask(runner, [step("types")])[0].decode().splitlines())
    return {name: WeightType(name, *map(int, numbers)) for name, *numbers in rows}


def make_pools(runner: Path, types: dict[str, WeightType], source: Path) -> dict[str, Pool]:
    quants = _pinned_quants(source)
    original = raw_values(_POOL_VALUES)
    wanted = [types[name] for name in WEIGHT_TYPES if name in types]
    steps = [step("quantize", original.tobytes(), kind.number, 256) for kind in wanted]
    pools = {}
    for kind, reply in zip(wanted, ask(runner, steps), strict=True):
        rows = np.frombuffer(reply, np.uint8).reshape(_POOL_VALUES // 256, -1)
        values = _dequantise(rows, kind, quants)
        if not np.corrcoef(values.ravel(), original)[0, 1] > _LEAST_CORRELATION:
            raise ShipError(f"the core's {kind.name} blocks do not dequantise to their weights")
        blocks = rows.reshape(-1, kind.block_bytes)
        pools[kind.name] = Pool(kind, blocks, values.reshape(len(blocks), -1))
    return pools


def _dequantise(rows: NDArray[np.uint8], kind: WeightType, quants: ModuleType) -> Floats:
    try:
        return np.asarray(quants.dequantize(rows, quants.GGMLQuantizationType(kind.number)))
    except (NotImplementedError, ValueError):
        if kind.name not in _LEVELS:
            raise ShipError(
                f"this commit's gguf-py cannot dequantise {kind.name}, so the gate has no "
                "reference for it; pin a commit whose gguf-py can"
            ) from None
    return scaled_levels(rows, kind)


def scaled_levels(rows: NDArray[np.uint8], kind: WeightType) -> Floats:
    levels = np.array(_LEVELS[kind.name], np.float32)
    blocks = rows.reshape(-1, kind.block_bytes)
    codes = (blocks[:, 2:, None] >> np.arange(0, 8, len(levels).bit_length() - 1)) % len(levels)
    scales = blocks[:, :2].copy().view("<f2").astype(np.float32)
    return np.reshape(scales * levels[codes].reshape(len(blocks), -1), (len(rows), -1))


def _pinned_quants(source: Path) -> ModuleType:
    """The released `gguf` lags behind the pin's types. This copy gets a name of its own."""
    package = ModuleType(f"pinned_gguf_{digest(str(source))[:8]}")
    package.__path__ = [str(source / "gguf-py" / "gguf")]
    sys.modules[package.__name__] = package
    # A __pycache__ would change the pinned tree.
    before = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        return importlib.import_module(f"{package.__name__}.quants")
    finally:
        sys.dont_write_bytecode = before
