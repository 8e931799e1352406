"""Which canaries there are."""

from dataclasses import dataclass
from typing import Literal

# By ggml's names.
WEIGHT_TYPES = (
    *("f32", "f16", "bf16", "f8_e4m3"),
    *("q1_0", "q2_0", "q4_0", "q4_1", "q5_0", "q5_1", "q8_0"),
    *("q2_K", "q3_K", "q4_K", "q5_K", "q6_K"),
    *("iq1_s", "iq1_m", "iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s", "iq4_nl", "iq4_xs"),
    *("tq1_0", "tq2_0", "mxfp4", "nvfp4"),
)
# The types whose products take their activations unrounded.
EXACT_TYPES = ("f32", "f16", "f8_e4m3")
# Every GPU backend has kernels for these. For another type, ggml may turn to the CPU.
GPU_TYPES = ("f32", "f16", "q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q4_K", "q5_K", "q6_K")
# Indices, and the forms that activations take inside a product.
OTHER_TYPES = ("i8", "i16", "i32", "i64", "f64", "q8_1", "q8_K")

# Raise it when the canaries' weights or the NumPy pass change what is expected of a module. Only
# that, or another threshold, lets a later pass clear recorded wrong output.
REFERENCE_VERSION = 2
HEAD_SIZE = 64
LONGEST = 320
EPSILON = 1e-5
ROPE_BASE = 10_000.0


@dataclass(frozen=True)
class WeightType:
    name: str
    number: int
    block_values: int
    block_bytes: int


@dataclass(frozen=True)
class Canary:
    family: Literal["llama", "experts", "deep", "qwen2", "bloom", "loud", "selftest"]
    weight_type: str
    layers: int = 1
    width: int = 256
    kv_heads: int = 2
    hidden: int = 768
    vocabulary: int = 512
    experts: int = 0

    @property
    def name(self) -> str:
        return f"{self.family}-{self.weight_type}"

    @property
    def architecture(self) -> str:
        return self.family if self.family in ("bloom", "qwen2") else "llama"

    @property
    def gains(self) -> dict[str, float]:
        """Of the norm before each branch."""
        if self.family == "loud":
            # Lifts the feed-forward activations past 65504.
            return {"attn": 1, "ffn": 150}
        # Rounding noise compounds along a branch, and a kernel's fault does not need one to show.
        # So rounded types keep their branches level with the embedding, and exact ones test them.
        quiet = self.weight_type not in EXACT_TYPES and self.family != "bloom"
        return dict.fromkeys(("attn", "ffn"), 0.2 if quiet else 1)

    @property
    def heads(self) -> int:
        return self.width // HEAD_SIZE


def _longest_row(kind: WeightType) -> int:
    """An odd number of blocks reaches the tail of an unrolled loop."""
    # Our kernel for these takes four blocks at a time, and adds the rest to that.
    if kind.name in ("q4_K", "q5_K", "q6_K", "iq4_xs"):
        return 5 * kind.block_values
    return 768 + kind.block_values % 256


def canaries(types: dict[str, WeightType]) -> list[Canary]:
    found = []
    for name in WEIGHT_TYPES:
        if name in types:
            found.append(Canary("llama", name, hidden=_longest_row(types[name])))
            found.append(Canary("experts", name, hidden=256, experts=4))
    found.append(Canary("deep", "f32", layers=3, hidden=256))
    # Its RoPE pairs a head's two halves, as that of most recent models does.
    found.append(Canary("qwen2", "f32", hidden=256))
    # ALiBi's slopes follow another rule past the last power of two, hence 12 heads.
    found.append(Canary("bloom", "f32", width=768, kv_heads=12, hidden=256))
    found.append(Canary("bloom", "q4_K", kv_heads=4))
    return found + [Canary("loud", name) for name in ("f16", "bf16", "q8_0", "q4_0", "q4_K")]
