"""A case is some steps for the runner, and a judge of its replies."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from llamaship.artifacts.evidence import Result, Skip
from llamaship.cache import digest
from llamaship.smoke.canaries.weights import Floats
from llamaship.smoke.thresholds import Limits

# A batch's size, the output that was found, and the output that is expected.
Pair = tuple[int | None, Floats, Floats]


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    steps: Sequence[bytes]
    judge: Callable[["Case", Sequence[bytes]], Iterable[Result]]
    weight_type: str | None = None
    # The batch size of each step that has one, by its index.
    batches: dict[int, int] | None = None
    # For one step, in seconds that its process gets. Natively, many times what it takes.
    time_limit: float = 20
    # Whether it runs a model.
    computes: bool = True
    # How many of its matrix products upstream keeps on the CPU, whatever GPU there is.
    cpu_products: int = 0
    # A hash of its reference. Wrong output stands until this or a threshold changes.
    basis: str | None = None
    # What writes each file that exists only while the case runs.
    files: Mapping[Path, Callable[[Path], None]] = field(default_factory=dict)
    # A second CPU module that it opens, to compare with.
    plain: Path | None = None
    # For a case whose reference is not llama.cpp: judges its replies by another build's instead.
    versus: Callable[["Case", Sequence[bytes], Sequence[bytes]], Iterable[Result]] | None = None

    def result(self, **fields: object) -> Result:
        known = {"group": self.group, "case": self.name, "weight_type": self.weight_type}
        return Result.model_validate({**known, "basis": self.basis, **fields})

    def within(self, known_limits: Mapping[str, str]) -> "Case":
        """Wrong output within a known limit is no failure, and no pass either."""
        reasons = [why for name, why in known_limits.items() if fnmatchcase(self.name, name)]

        def judge(_: Case, replies: Sequence[bytes]) -> list[Result]:
            results = list(self.judge(self, replies))
            if wrong := next((result.problem for result in results if result.problem), None):
                return [self.result(skipped=f"{Skip.KNOWN_LIMIT}{reasons[0]} ({wrong})")]
            return results

        return replace(self, judge=judge) if reasons else self

    def or_else(self, other: "Case") -> "Case":
        """Output that misses this case's reference is judged by the other's too."""

        def judge(_: Case, replies: Sequence[bytes]) -> list[Result]:
            results = list(self.judge(self, replies))
            if not any(result.problem for result in results):
                return results
            return min(results, list(other.judge(other, replies)), key=worst_share)

        return replace(self, judge=judge)

    def measured(
        self, metric: str, error: float, threshold: float, reference: str, batch: int | None
    ) -> Result:
        finite = math.isfinite(error)
        amount = f"{metric} {error:.2e}" if finite else "NaN or infinity"
        problem = f"{amount} against {reference}, threshold {threshold:.1e}"
        return self.result(
            problem=None if error <= threshold else problem,
            metric=metric,
            error=error if finite else None,
            threshold=threshold,
            reference=reference,
            batch=batch,
        )

    def compare(self, pairs: Sequence[Pair], limits: Limits, reference: str) -> Iterator[Result]:
        """Judges a batch size at a time, and yields each metric's worst."""
        if not pairs:
            return
        measures = []
        for size in dict.fromkeys(batch for batch, _, _ in pairs):
            _, found, expected = zip(*(pair for pair in pairs if pair[0] == size), strict=True)
            measures.append((size, distances(np.concatenate(found), np.concatenate(expected))))
        for index, metric in enumerate(Limits._fields):
            batch, worst = max(measures, key=lambda measure: measure[1][index])
            yield self.measured(metric, worst[index], limits[index], reference, batch)


PLAIN_BUILD = "the unoptimised build"


def worst_share(results: Iterable[Result]) -> float:
    """The largest error as a share of its threshold. A problem with no figure is infinite."""

    def share(result: Result) -> float:
        if result.error is None or not result.threshold:
            return math.inf if result.problem else 0
        return result.error / result.threshold

    return max(map(share, results), default=0)


def unless_both_overflow(pairs: Iterable[Pair]) -> list[Pair]:
    """Without the rows that are NaN or infinite on both sides."""
    kept = []
    for batch, found, expected in pairs:
        if found.shape != expected.shape:
            kept.append((batch, found, expected))
        elif (rows := np.isfinite(found).all(-1) | np.isfinite(expected).all(-1)).any():
            kept.append((batch, found[rows], expected[rows]))
    return kept


def same_replies(case: Case, replies: Sequence[bytes], plain: Sequence[bytes]) -> Iterator[Result]:
    problem = None if list(replies) == list(plain) else f"differs from {PLAIN_BUILD}"
    yield case.result(problem=problem, reference=PLAIN_BUILD)


def close_replies(width: int, limits: Limits) -> Callable[..., Iterator[Result]]:
    """For a case whose one reply is rows of floats."""

    def versus(case: Case, replies: Sequence[bytes], plain: Sequence[bytes]) -> Iterator[Result]:
        pair = None, floats(replies[0], width), floats(plain[0], width)
        return case.compare(unless_both_overflow([pair]), limits, PLAIN_BUILD)

    return versus


def short_digest(*values: object) -> str:
    return digest(*values)[:12]


def floats(reply: bytes, width: int) -> Floats:
    return np.frombuffer(reply, "<f4").reshape(-1, width)


def distances(found: Floats, expected: Floats) -> Limits:
    if found.shape != expected.shape or not np.isfinite([found, expected]).all():
        return Limits(math.inf, math.inf, math.inf)
    difference = found.astype(np.float64) - expected
    power = np.square(expected, dtype=np.float64).mean(-1)
    return Limits(
        error=float((np.square(difference).mean(-1) / power).max()),
        scale=abs(float(((difference * expected).mean(-1) / power).mean())),
        spike=float((np.abs(difference).max(-1) / np.sqrt(power)).max()),
    )
