"""The pools in a third of their size, for the test bundle.

Most of a pool is its values. Those that the installed `gguf` gives from the blocks, bit for bit,
travel as their hash, so they are still the ones that the pinned tree gave.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from llamaship.errors import InputError


def pack(pools: Path, packed: Path) -> None:
    arrays = _read(pools)
    for name, number in _types(arrays).items():
        sha256 = _hash(arrays[f"{name}.values"])
        if _hash(_dequantise(arrays[f"{name}.blocks"], number)) == sha256:
            del arrays[f"{name}.values"]
            arrays[f"{name}.sha256"] = sha256
    np.savez_compressed(packed, **arrays)


def unpack(packed: Path, pools: Path) -> None:
    arrays = _read(packed)
    for name, number in _types(arrays).items():
        if f"{name}.values" in arrays:
            continue
        values = _dequantise(arrays[f"{name}.blocks"], number)
        if _hash(values) != arrays.pop(f"{name}.sha256"):
            raise InputError(
                f"this gguf package reads {name} differently from the one that made the release; "
                "install that version, or use `llamaship kit`"
            )
        arrays[f"{name}.values"] = values
    np.savez(pools, **arrays)


def _read(file: Path) -> dict[str, Any]:
    with np.load(file) as stored:
        return dict(stored)


def _types(arrays: dict[str, Any]) -> dict[str, int]:
    """The number of each type that has a pool."""
    types = json.loads(arrays["types"].item())
    return {kind["name"]: kind["number"] for kind in types if f"{kind['name']}.blocks" in arrays}


def _dequantise(blocks: NDArray[np.uint8], number: int) -> NDArray[np.float32]:
    """Empty for a type that this `gguf` cannot read."""
    try:
        values = gguf.dequantize(blocks, gguf.GGMLQuantizationType(number))
    except (NotImplementedError, ValueError):
        return np.empty(0, np.float32)
    return np.reshape(values, (len(blocks), -1))


def _hash(values: NDArray[np.floating]) -> str:
    return hashlib.sha256(values.tobytes()).hexdigest()
