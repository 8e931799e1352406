"""The models in a form that is small enough to carry, with their expected output.

Upstream's files take 1.3 GB, nearly all of it normal noise. That is drawn anew where a model runs.
A file's header, and each tensor that upstream fills in a way of its own, are kept as they are.
"""

import functools
import json
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from numpy.typing import NDArray

from llamaship.smoke.canaries.weights import Floats, generator

_POOL_VALUES = 1 << 22
_FLOATS = {gguf.GGMLQuantizationType.F32: "<f4", gguf.GGMLQuantizationType.F16: "<f2"}
# Of fewer values, it cannot be told whether they are noise.
_FEWEST = 64


class Noise(NamedTuple):
    """Normal values that go into a file at an offset, between the bytes that are kept."""

    offset: int
    values: int
    dtype: str


class Model(NamedTuple):
    kept: bytes
    noise: list[Noise]
    deviation: float

    def write(self, path: Path) -> None:
        kept = memoryview(self.kept)
        with path.open("wb") as file:
            for offset, count, dtype in self.noise:
                kept = kept[file.write(kept[: offset - file.tell()]) :]
                pool = _pool(self.deviation, dtype)
                start = zlib.crc32(str(offset).encode()) % _POOL_VALUES
                left = count
                while left:
                    part = pool[start : start + left]
                    file.write(part.data)
                    left -= len(part)
                    start = 0
            file.write(kept)


@functools.cache
def _pool(deviation: float, dtype: str) -> NDArray[np.floating]:
    return generator("architectures").normal(0, deviation, _POOL_VALUES).astype(dtype)


def shrink(path: Path) -> Model:
    tensors = [t for t in gguf.GGUFReader(path).tensors if t.tensor_type in _FLOATS]
    tensors = [tensor for tensor in tensors if tensor.n_elements >= _FEWEST]
    samples = [tensor.data.reshape(-1)[:4096].astype(np.float32) for tensor in tensors]
    deviation = float(f"{np.median([sample.std() for sample in samples]):.1g}")
    data = path.read_bytes()
    kept = []
    noise = []
    end = 0
    for tensor, sample in sorted(
        zip(tensors, samples, strict=True), key=lambda p: p[0].data_offset
    ):
        if abs(sample.mean()) < deviation / 2 and 0.7 < sample.std() / deviation < 1.3:
            offset = int(tensor.data_offset)
            kept.append(data[end:offset])
            noise.append(Noise(offset, int(tensor.n_elements), _FLOATS[tensor.tensor_type]))
            end = offset + int(tensor.n_bytes)
    return Model(b"".join([*kept, data[end:]]), noise, deviation)


class Architecture(NamedTuple):
    model: Model
    # The runner's step that gives its output: logits or, for an encoder, embed.
    verb: str
    expected: Floats
    # Each operation that it runs, in each form.
    operations: Sequence[str]


class Architectures(NamedTuple):
    # By a name such as gemma3-dense.
    runnable: Mapping[str, Architecture] = {}
    # Why each other one has no case.
    left_out: Mapping[str, str] = {}

    def covering(self) -> list[str]:
        """Few models that together run every operation in every form. The first run the most."""
        left = {name: set(one.operations) for name, one in self.runnable.items()}
        chosen = []
        while any(left.values()):
            chosen.append(max(left, key=lambda name: len(left[name])))
            left = {name: operations - left[chosen[-1]] for name, operations in left.items()}
        return chosen

    def save(self, path: Path) -> None:
        index = {
            name: {
                "verb": one.verb,
                "operations": one.operations,
                "noise": one.model.noise,
                "deviation": one.model.deviation,
            }
            for name, one in self.runnable.items()
        }
        about = {"format_version": 1, "runnable": index, "left_out": self.left_out}
        arrays: dict[str, Any] = {"index": json.dumps(about).encode()}
        for name, one in self.runnable.items():
            arrays[f"{name}.kept"] = np.frombuffer(one.model.kept, np.uint8)
            arrays[f"{name}.expected"] = one.expected
        np.savez_compressed(path, **arrays)


def load(path: Path) -> Architectures:
    with np.load(path) as stored:
        about = json.loads(stored["index"].item())
        runnable = {}
        for name, row in about["runnable"].items():
            noise = [Noise(*part) for part in row["noise"]]
            model = Model(stored[f"{name}.kept"].tobytes(), noise, row["deviation"])
            expected = stored[f"{name}.expected"]
            runnable[name] = Architecture(model, row["verb"], expected, row["operations"])
    return Architectures(runnable, about["left_out"])
