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


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    steps: Sequence[bytes]
    judge: Callable[["Case", Sequence[bytes]], Iterable[Result]]
    weight_type: str | None = None
    # The batch size of each step that has one, by its index.
    batches: dict[int, int] | None = None
    # Natively, many times what it takes.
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

    def compare(
        self, pairs: Sequence[tuple[int | None, Floats, Floats]], limits: Limits, reference: str
    ) -> Iterator[Result]:
        """Judges (batch, found, expected), a batch size at a time. Yields each metric's worst."""
        measures = []
        for size in dict.fromkeys(batch for batch, _, _ in pairs):
            _, found, expected = zip(*(pair for pair in pairs if pair[0] == size), strict=True)
            measures.append((size, distances(np.concatenate(found), np.concatenate(expected))))
        for index, metric in enumerate(Limits._fields):
            batch, worst = max(measures, key=lambda measure: measure[1][index])
            yield self.measured(metric, worst[index], limits[index], reference, batch)


def short_digest(*values: object) -> str:
    return digest(*values)[:12]


def floats(reply: bytes, width: int) -> Floats:
    return np.frombuffer(reply, "<f4").reshape(-1, width)


def distances(found: Floats, expected: Floats) -> Limits:
    if found.shape != expected.shape or not np.isfinite(found).all():
        return Limits(math.inf, math.inf, math.inf)
    difference = found.astype(np.float64) - expected
    power = np.square(expected, dtype=np.float64).mean(-1)
    return Limits(
        error=float((np.square(difference).mean(-1) / power).max()),
        scale=abs(float(((difference * expected).mean(-1) / power).mean())),
        spike=float((np.abs(difference).max(-1) / np.sqrt(power)).max()),
    )
