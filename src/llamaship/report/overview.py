"""Weight types and architectures against variants."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from llamaship.artifacts.evidence import ARCHITECTURES, NATIVE, Record, Result, Skip
from llamaship.artifacts.status import Verdict


class Mark(NamedTuple):
    variant: str
    # As a variant's status.
    state: str
    # The first, if there is one.
    failure: Result | None = None


def _architecture(result: Result) -> str | None:
    has_model = result.group == ARCHITECTURES and result.skip is not Skip.NO_ARCHITECTURE
    return result.case.removeprefix("arch-") if has_model else None


def overview(verdicts: Sequence[Verdict]) -> dict[str, dict[str, list[Mark]]]:
    """By a heading and then by a name: a mark for each variant."""
    tables = {
        "Weight types": _table(verdicts, lambda result: result.weight_type),
        "Architectures": _table(verdicts, _architecture),
    }
    return {heading: table for heading, table in tables.items() if table}


def without_models(records: Sequence[Record]) -> dict[str, list[str]]:
    """The architectures that have no case, by the reason."""
    reasons = {
        result.case.removeprefix("arch-"): str(result.skipped).removeprefix(Skip.NO_ARCHITECTURE)
        for record in records
        for result in record.results
        if result.skip is Skip.NO_ARCHITECTURE
    }
    names: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names.setdefault(reason, []).append(name)
    return names


def _table(
    verdicts: Sequence[Verdict], name_of: Callable[[Result], str | None]
) -> dict[str, list[Mark]]:
    found: dict[str, dict[str, list[tuple[str, Result]]]] = {}
    for verdict in verdicts:
        for record in verdict.records:
            for result in record.results:
                if name := name_of(result):
                    by_variant = found.setdefault(name, {})
                    by_variant.setdefault(verdict.variant, []).append((record.machine, result))
    variants = [verdict.variant for verdict in verdicts]
    return {
        name: [_mark(variant, found[name].get(variant, [])) for variant in variants]
        for name in sorted(found)
    }


def _mark(variant: str, runs: Sequence[tuple[str, Result]]) -> Mark:
    if failure := next((result for _, result in runs if result.problem), None):
        return Mark(variant, "failed", failure)
    if any(result.skip is Skip.KNOWN_LIMIT for _, result in runs):
        return Mark(variant, "unverified")
    machines = {machine for machine, result in runs if not result.skipped}
    return Mark(
        variant, "passed" if NATIVE in machines else "emulated" if machines else "unverified"
    )
