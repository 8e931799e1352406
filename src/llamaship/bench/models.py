"""The models that are timed, each in one type, and the work that a token asks of them."""

import functools
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import gguf

from llamaship.bench import generated
from llamaship.bench.contestant import Contestant
from llamaship.cache import Cache, code_digest, digest, file_hash
from llamaship.errors import ShipError
from llamaship.smoke.canaries import weights

# The gate's model.
REAL = "real"
USUAL_TYPES = {
    REAL: ("Q4_0", "Q4_K_M", "Q8_0"),
    "wide": ("Q4_0", "Q4_K_M", "Q8_0", "IQ4_XS", "Q6_K"),
    "experts": ("Q4_K_M",),
}
# Those that llama.cpp can make without an importance matrix.
TYPES = (
    *("Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "IQ3_S", "IQ4_NL", "IQ4_XS", "MXFP4"),
    *("Q2_K", "Q3_K_S", "Q3_K_M", "Q3_K_L", "Q4_K_S", "Q4_K_M", "Q5_K_S", "Q5_K_M", "Q6_K"),
)


@dataclass(frozen=True)
class Matrix:
    name: str
    weights: int
    bytes: int
    # Below 1 for experts.
    share_used: float


@dataclass(frozen=True)
class Model:
    name: str
    type: str
    path: Path

    @property
    def label(self) -> str:
        return f"{self.name} {self.type}"

    @property
    def bytes_read(self) -> int:
        """By all the tokens of a generation together."""
        return sum(matrix.bytes for matrix in self._matrices)

    @property
    def bytes_a_token(self) -> int:
        return round(sum(matrix.bytes * matrix.share_used for matrix in self._matrices))

    def products_a_token(self, prompt: int) -> int:
        """With weights. Only a prompt's last token passes the last feed-forward and the output."""
        layers = {int(m.name.split(".")[1]) for m in self._matrices if m.name.startswith("blk.")}
        for_last_token = f"blk.{max(layers)}.ffn_", "output.", "token_embd."
        products = 0.0
        for matrix in self._matrices:
            tokens = 1 if matrix.name.startswith(for_last_token) else prompt
            products += tokens * matrix.weights * matrix.share_used
        return round(products / prompt)

    @functools.cached_property
    def _matrices(self) -> list[Matrix]:
        """Those that tokens are multiplied with, which the embedding is only if it is tied."""
        file = gguf.GGUFReader(self.path)
        tensors = {tensor.name: tensor for tensor in file.tensors if len(tensor.shape) > 1}
        if "output.weight" in tensors:
            del tensors["token_embd.weight"]
        matrices = []
        for name, tensor in tensors.items():
            share = 1.0
            if "_exps." in name:
                share = file.fields["llama.expert_used_count"].contents() / int(tensor.shape[2])
            matrices.append(Matrix(name, int(tensor.n_elements), int(tensor.n_bytes), share))
        return matrices


def choose(names: Sequence[str], types: Sequence[str], *, short: bool) -> list[tuple[str, str]]:
    """Each model's name, with a type."""
    if not names and types:
        names = ["wide"]
    elif not names:
        names = list(generated.SHAPES if short else USUAL_TYPES)
    pairs = ((name, kind) for name in names for kind in types or USUAL_TYPES[name])
    return list(dict.fromkeys(pairs))


def quantised(
    name: str, kind: str, real: Path, quantiser: Contestant, tree: str, cache: Cache
) -> Path:
    # llama.cpp's own mixture with MXFP4 has that type only in the experts.
    pure = kind == "MXFP4"
    file_type = gguf.LlamaFileType["MOSTLY_MXFP4_MOE" if pure else f"MOSTLY_{kind}"].value
    shape = generated.SHAPES.get(name)

    def make(entry: Path) -> None:
        target = entry / "model.gguf"
        with cache.progress.task(f"make the model {name} {kind}"), cache.workspace("bench") as work:
            source = real
            if shape:
                generated.write_model(source := work / "f16.gguf", shape)
            job = {"source": source, "target": target, "file_type": file_type, "pure": pure}
            quantiser.do("quantise", cache.log("bench"), **job)
        if pure and {t.tensor_type.name for t in gguf.GGUFReader(target).tensors} != {"F32", kind}:
            raise ShipError(f"this llama.cpp did not quantise each matrix to {kind}")

    origin = [asdict(shape), code_digest(generated, weights)] if shape else file_hash(real)
    key = digest(origin, tree, file_type, pure)[:16]
    return cache.entry("bench", f"{name}-{kind}-{key}", make) / "model.gguf"
