"""The CPU flags that come with others, so that a variant has them whichever parent it extends."""

from collections.abc import Iterable, Iterator

_AVX512 = "avx512f", "avx512cd", "avx512vl", "avx512dq", "avx512bw"

# What the CPUs with each flag have too. A missing one would switch off kernels, in silence.
_COMES_WITH: dict[str, tuple[str, ...]] = {
    "pni": ("sse2",),
    "ssse3": ("pni",),
    "sse4_1": ("ssse3",),
    "sse4_2": ("sse4_1",),
    "avx": ("sse4_2", "popcnt"),
    "f16c": ("avx",),
    "fma": ("f16c",),
    "avx2": ("fma",),
    "avx_vnni": ("avx2", "bmi2"),
    "avx512f": ("avx2", "bmi2"),
    "avx512_vnni": _AVX512,
    # But for Cannon Lake, which then gets a lower variant.
    "avx512vbmi": ("avx512_vnni",),
    "avx512_bf16": ("avx512_vnni",),
    "amx_tile": ("avx512vbmi", "avx512_bf16"),
    "atomics": ("asimd",),
    "i8mm": ("atomics", "asimdrdm", "asimddp", "fphp", "asimdhp"),
    "sve2": ("i8mm", "sve"),
}


def with_implied(flags: Iterable[str]) -> tuple[str, ...]:
    """Each flag once, after those that come with it."""
    return tuple(dict.fromkeys(_expanded(flags)))


def _expanded(flags: Iterable[str]) -> Iterator[str]:
    for flag in flags:
        yield from _expanded(_COMES_WITH.get(flag, ()))
        yield flag
