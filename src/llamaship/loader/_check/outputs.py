"""What is measured of a model's output."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

# The logits after each batch, or one embedding.
Rows = Sequence[Sequence[float]]


def is_finite(rows: Rows) -> bool:
    """Some models mask tokens with minus infinity."""
    return all(math.isfinite(max(row)) and not any(map(math.isnan, row)) for row in rows)


def difference(found: Rows, expected: Rows) -> float:
    """Of the middle row: a tie between two experts may rightly change a single one."""
    if not is_finite(found):
        return math.inf
    return statistics.median(map(_error, found, expected))


def _error(found: Sequence[float], expected: Sequence[float]) -> float:
    """The variance of the difference, as a share of the reference's."""
    pairs = [pair for pair in zip(found, expected, strict=True) if math.isfinite(pair[1])]
    power = _variance([wanted for _, wanted in pairs])
    error = _variance([value - wanted for value, wanted in pairs]) / (power or 1)
    return math.inf if math.isnan(error) else error


def _variance(values: Sequence[float]) -> float:
    mean = sum(values) / len(values)
    return sum((value - mean) * (value - mean) for value in values) / len(values)
