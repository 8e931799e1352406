"""The canaries' cases: each path that a kernel can take, judged against NumPy."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from llamaship.artifacts.evidence import Result, Skip
from llamaship.loader._load.steps import open_steps, step, token_bytes
from llamaship.smoke.canaries.arithmetic import EXACT, Arithmetic
from llamaship.smoke.canaries.catalogue import (
    EXACT_TYPES,
    OTHER_TYPES,
    REFERENCE_VERSION,
    WEIGHT_TYPES,
    Canary,
    canaries,
)
from llamaship.smoke.canaries.forward import Expected
from llamaship.smoke.canaries.models import SHIFT_DROP, SHIFT_KEEP, TestModels, sequence
from llamaship.smoke.canaries.weights import wrong_types
from llamaship.smoke.cases.case import (
    PLAIN_BUILD,
    Case,
    Pair,
    close_replies,
    floats,
    short_digest,
    unless_both_overflow,
)
from llamaship.smoke.thresholds import Thresholds

# Kernels switch at 8, 32 and 64 tokens, and have tails for what is left of 2 and of 4.
_STRADDLE = (1, 1, 1, 2, 7, 8, 9, 31, 32, 63, 64, 1)
_EACH_SIDE = (1, 1, 1, 7, 8, 9, 32, 64, 1)
_BRIEF = (1, 1, 9)
# Past 256 cells the cache grows, and flash attention splits it between threads.
_LONG = (256, 31, 1, 1, 9, 1)
_OVERFLOW = "with F16 weights, this commit's activations overflow half precision"
_GROUPS = {
    "llama": "types",
    "experts": "experts",
    "deep": "attention",
    "qwen2": "attention",
    "bloom": "ALiBi",
    "loud": "large activations",
}


@dataclass(frozen=True)
class Path:
    batches: tuple[int, ...]
    repack: bool = True
    threads: int = 2
    flash: bool = True
    cache_bits: int = 16
    then: Literal["shift", "second request", "embedding"] | None = None

    @property
    def name(self) -> str:
        words = [
            f"{sum(self.batches)}tokens",
            "repack" if self.repack else "plain",
            f"t{self.threads}",
            "flash" if self.flash else "",
            f"cache{self.cache_bits}" if self.cache_bits != 16 else "",
            *(self.then or "").split(),
        ]
        return "-".join(filter(None, words))


def _paths(canary: Canary) -> list[Path]:
    if canary.family == "llama":
        paths = [
            Path(_STRADDLE),
            Path(_EACH_SIDE, repack=False, threads=1, flash=False),
            Path(_BRIEF, threads=1, then="embedding"),
            Path(_BRIEF, repack=False, flash=False),
        ]
        if canary.weight_type == "f16":
            # Only in one layer is a shifted cache the same as that of the shortened text.
            paths += [Path((64, 8), flash=flash, then="shift") for flash in (True, False)]
            paths += [Path((64, 8), cache_bits=8, then="shift")]
            paths += [Path(_LONG, cache_bits=bits) for bits in (8, 4)]
        # Few, because they are slow where threads outnumber cores.
        uneven = canary.weight_type in ("f16", "q4_0", "q4_K", "q6_K")
        return [*paths, Path((1, 9), threads=3)] if uneven else paths
    if canary.family == "experts":
        # Each expert gets about half of a batch.
        return [Path((1, 1, 1, 1, 9, 64)), Path((1, 1, 1, 1, 24), repack=False, threads=1)]
    if canary.family == "loud":
        # Single tokens are also judged apart, as a GPU may be known to fail in a batch.
        return [Path(_BRIEF), Path(_BRIEF, repack=False, threads=1, flash=False), Path((1, 1, 1))]
    batches = _LONG if canary.name in ("deep-f32", "bloom-q4_K") else (1, 1, 9, 64, 1)
    return [
        Path(batches, then="second request"),
        Path(batches, threads=1, flash=False, then="embedding"),
    ]


def _short_paths(canary: Canary) -> list[Path]:
    if canary.family == "llama":
        paths = [Path((1, 9), threads=1), Path((1, 8), repack=False, threads=1, flash=False)]
        return [*paths, Path((64, 8), then="shift")] if canary.weight_type == "f16" else paths
    chosen = ("experts-q4_0", "experts-q4_K", "qwen2-f32", "bloom-q4_K", "loud-q8_0")
    return [Path((1, 1, 9), threads=1)] if canary.name in chosen else []


def kernel_cases(
    models: TestModels, thresholds: Thresholds, *, short: bool, arithmetic: Arithmetic = EXACT
) -> Iterator[Case]:
    """`short` is for emulators: every type, on few tokens."""
    for canary in canaries(models.types):
        for path in _short_paths(canary) if short else _paths(canary):
            yield _case(models, canary, path, thresholds, _showing(arithmetic, canary, path))


def _showing(arithmetic: Arithmetic, canary: Canary, path: Path) -> Arithmetic:
    """The part of it that shows in this case. Elsewhere other rounding is far larger."""
    if canary.weight_type not in EXACT_TYPES or path.cache_bits != 16 or path.then == "shift":
        return EXACT
    return Arithmetic(
        half_activations=arithmetic.half_activations and canary.weight_type == "f16",
        half_sums_below=arithmetic.half_sums_below if path.flash else 0,
        half_sums_in_parts=arithmetic.half_sums_in_parts and path.flash and path.threads > 1,
    )


def kernel_case_names(models: TestModels) -> list[str]:
    return [f"{c.name}/{path.name}" for c in canaries(models.types) for path in _paths(c)]


def coverage(models: TestModels, waivers: dict[str, str]) -> Iterator[Result]:
    lacking = [name for name in models.types if name not in OTHER_TYPES + WEIGHT_TYPES]
    basis = short_digest(OTHER_TYPES, WEIGHT_TYPES)
    if not lacking:
        yield Result(group="types", case="coverage", basis=basis)
    for name in lacking:
        problem = "this commit has a type that the gate lacks"
        yield Result(
            group="types",
            case="coverage",
            basis=basis,
            weight_type=name,
            problem=None if name in waivers else problem,
            skipped=f"{Skip.WAIVED}{waivers[name]}" if name in waivers else None,
        )


def _precision(models: TestModels, canary: Canary, path: Path) -> str:
    if path.cache_bits != 16:
        return f"{path.cache_bits}-bit cache"
    if canary.weight_type in EXACT_TYPES:
        return "exact"
    if canary.weight_type == "bf16":
        return "bf16"
    if canary.family in ("bloom", "loud"):
        return "8-bit, full branches"
    return "8-bit by 256" if models.types[canary.weight_type].block_values == 256 else "8-bit by 32"


def _case(
    models: TestModels, canary: Canary, path: Path, thresholds: Thresholds, arithmetic: Arithmetic
) -> Case:
    model = str(models.model(canary))
    steps = [step("tensors", model)]
    steps += open_steps(
        model,
        context=512 if sum(path.batches) > 256 else 256,
        batch=max(64, *path.batches),
        threads=path.threads,
        repack=int(path.repack),
        flash_attention=int(path.flash),
        cache_bits=path.cache_bits,
    )
    # For each step that computes: its sequence, and its part of it.
    parts: dict[int, tuple[str, int, int]] = {}

    def feed(name: str, start: int, batches: Sequence[int]) -> None:
        for size in batches:
            parts[len(steps)] = name, start, start + size
            steps.append(step("logits", token_bytes(sequence(name)[start:][:size].tolist()), 1))
            start += size

    feed("main", 0, path.batches)
    if path.then == "shift":
        steps.append(step("shift", b"", SHIFT_KEEP, SHIFT_DROP))
        feed("shifted", sum(path.batches) - SHIFT_DROP, (1, 9))
    elif path.then == "second request":
        steps.append(step("reset"))
        feed("second", 0, (32, 1))
    elif path.then == "embedding":
        steps.append(step("embed", token_bytes(sequence("main")[:9].tolist())))

    usual = thresholds.limits[_precision(models, canary, path)]
    limits = thresholds.by_type.get(canary.weight_type, usual)
    sequences = {name for name, _, _ in parts.values()}

    def reference(name: str) -> Expected:
        if arithmetic == EXACT:
            return models.expected(canary, name)
        batches = [end - start for own, start, end in parts.values() if own == name]
        return models.modelled(canary, name, batches, arithmetic)

    def pairs_of(
        replies: Sequence[bytes], expected: Mapping[str, Expected], plain: Sequence[bytes] = ()
    ) -> Iterator[Pair]:
        for index, (name, start, end) in parts.items():
            found = floats(replies[index], canary.vocabulary)
            wanted = expected[name].logits[start:end]
            wanted = floats(plain[index], canary.vocabulary) if plain else wanted
            # Another choice of experts excuses other numbers, but not NaN.
            clear = expected[name].clear[start:end] | ~np.isfinite(found).all(-1)
            if clear.any():
                yield end - start, found[clear], wanted[clear]

    def judge(case: Case, replies: Sequence[bytes]) -> Iterator[Result]:
        for tensor, kind in wrong_types(replies[0].decode(), canary).items():
            yield case.result(problem=f"the canary's {tensor} is {kind}")
        numpy = "NumPy" if arithmetic == EXACT else "NumPy's modelled"
        expected = {name: reference(name) for name in sequences}
        every = list(pairs_of(replies, expected))
        pairs = unless_both_overflow(every)
        if sum(len(pair[1]) for pair in pairs) < sum(len(pair[1]) for pair in every):
            yield case.result(skipped=f"{Skip.KNOWN_LIMIT}{_OVERFLOW}")
        yield from case.compare(pairs, limits, f"{numpy} logits")
        if limits != usual and (alone := list(itertools.takewhile(lambda p: p[0] == 1, pairs))):
            yield from case.compare(alone, usual, f"{numpy} logits, before any batch")
        if path.then == "embedding":
            mean = expected["main"].states[:9].mean(0, keepdims=True)
            pair = 9, floats(replies[-1], canary.width), mean
            yield from case.compare([pair], limits, f"{numpy} embedding")

    def versus(case: Case, replies: Sequence[bytes], plain: Sequence[bytes]) -> Iterator[Result]:
        expected = {name: models.expected(canary, name) for name in sequences}
        pairs = unless_both_overflow(pairs_of(replies, expected, plain))
        yield from case.compare(pairs, limits, PLAIN_BUILD)
        if path.then == "embedding":
            yield from close_replies(canary.width, limits)(case, replies[-1:], plain[-1:])

    special = {"shift": "context shift", "second request": "second request"}.get(path.then or "")
    return Case(
        group="quantised cache" if path.cache_bits != 16 else special or _GROUPS[canary.family],
        name=f"{canary.name}/{path.name}",
        steps=steps,
        judge=judge,
        weight_type=canary.weight_type,
        batches={index: end - start for index, (_, start, end) in parts.items()},
        basis=short_digest(asdict(canary), REFERENCE_VERSION),
        versus=versus,
    )
