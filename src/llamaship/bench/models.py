"""The models that are timed: the gate's real one and a generated wide one, in three types."""

import sys
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np

from llamaship.bench.contestant import Contestant
from llamaship.cache import Cache, code_digest, digest, file_hash
from llamaship.smoke.canaries import weights
from llamaship.smoke.canaries.catalogue import EPSILON, Canary

TYPES = ("Q4_0", "Q4_K_M", "Q8_0")
# The layers of a model of a billion weights. K-quants need rows that are a multiple of 256, and
# where they are not, as in SmolLM2, Q4_K_M falls back to other types.
_WIDE = Canary("llama", "f16", layers=4, width=2048, kv_heads=8, hidden=8192, vocabulary=8192)


@dataclass(frozen=True)
class Model:
    name: str
    type: str
    path: Path

    @property
    def bytes_a_token(self) -> int:
        """The weights that generation reads: of the embedding only a row, unless it is tied."""
        sizes = {tensor.name: int(tensor.n_bytes) for tensor in gguf.GGUFReader(self.path).tensors}
        unread = sizes["token_embd.weight"] if "output.weight" in sizes else 0
        return sum(sizes.values()) - unread


def models(name: str, real: Path, quantiser: Contestant, tree: str, cache: Cache) -> list[Model]:
    def make(folder: Path) -> None:
        with cache.progress.task("make the models to time") as advance:
            _write_wide(wide := folder / "wide.gguf")
            jobs = [(which, kind) for which in ("real", "wide") for kind in TYPES]
            for number, (which, kind) in enumerate(jobs, 1):
                quantiser.do(
                    "quantise",
                    cache.log("bench"),
                    source=real if which == "real" else wide,
                    target=folder / f"{which}-{kind}.gguf",
                    file_type=gguf.LlamaFileType[f"MOSTLY_{kind}"].value,
                )
                advance(number, len(jobs))
            wide.unlink()

    key = digest(file_hash(real), tree, code_digest(sys.modules[__name__], weights))[:16]
    folder = cache.entry("bench", f"models-{key}", make)
    return [
        Model(label, kind, folder / f"{which}-{kind}.gguf")
        for which, label in (("real", name), ("wide", "wide"))
        for kind in TYPES
    ]


def _write_wide(path: Path) -> None:
    writer = weights.new_writer(path, _WIDE)
    writer.add_layer_norm_rms_eps(EPSILON)
    for name, values in weights.plain_tensors(_WIDE).items():
        writer.add_tensor(name, values)
    # Speed does not depend on the values, so each matrix is a view of the same ones.
    random = weights.generator("wide")
    pool = random.normal(0, 1 / 32, _WIDE.width * _WIDE.hidden).astype(np.float16)
    for name, shape in weights.matrix_shapes(_WIDE).items():
        writer.add_tensor(name, pool[: np.prod(shape)].reshape(shape))
    weights.finish(writer)
