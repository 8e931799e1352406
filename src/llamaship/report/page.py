"""report.html: one page with no script, that loads nothing."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import jinja2

from llamaship.artifacts.evidence import NATIVE, Record, Result, Skip
from llamaship.artifacts.speeds import Comparison
from llamaship.artifacts.status import Verdict
from llamaship.cache import digest
from llamaship.report.overview import overview, without_models
from llamaship.report.summary import Summary, describe, printable

# The plot's axis: an error's share of its threshold, in powers of ten.
_LOWEST = -4
_HIGHEST = 2


@dataclass(frozen=True)
class Cell:
    state: str
    text: str
    hint: str = ""


def render_page(summary: Summary) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("llamaship.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    machines = {_row(r, result): r.machine for r in summary.records for result in r.results}
    runs = [record for record in summary.records if record.subject.check == "smoke"]
    audits = [record for record in summary.records if record.subject.check == "audit"]
    return environment.get_template("page.html").render(
        summary=summary,
        grid={row: [_cell(v, row, on) for v in summary.verdicts] for row, on in machines.items()},
        runs=[(record, _by_group(record.results)) for record in runs],
        audits=[(record, _by_group(record.results)) for record in audits],
        overview=overview(summary.verdicts),
        without_models=without_models(runs),
        anchor=_anchor,
        ticks=[(10.0**power, _place(10.0**power)) for power in range(_LOWEST, _HIGHEST + 1)],
        place=lambda result: _place(_share(result)),
        share=_share,
        ratio_axis=_ratio_axis,
        describe=describe,
    )


def _row(record: Record, result: Result) -> str:
    if record.subject.check == "audit":
        return "audit"
    return result.group if record.machine == NATIVE else f"under {record.machine}"


def _anchor(variant: str, result: Result) -> str:
    return f"failure-{digest(variant, result.model_dump())[:12]}"


def _by_group(results: Iterable[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.group, []).append(result)
    return groups


def _share(result: Result) -> float:
    return math.inf if result.error is None else result.error / (result.threshold or 1)


def _place(share: float) -> float:
    """In percent of the axis; what lies beyond it is drawn at its end."""
    power = math.log10(min(max(share, 10.0**_LOWEST), 10.0**_HIGHEST))
    return round(100 * (power - _LOWEST) / (_HIGHEST - _LOWEST), 2)


def _ratio_axis(comparison: Comparison) -> tuple[list[float], Callable[[float], float]]:
    """Its ticks, and a ratio's place in percent. It is logarithmic, with 1 in the middle."""
    spreads = comparison.ratios.values()
    widest = max(max(spread.high, 1 / spread.low) for spread in spreads)
    step = next((s for s in (1.1, 1.25, 1.5, 2, 3, 5, 10) if s * s >= widest), widest**0.5)
    ticks = [float(step) ** power for power in range(-2, 3)]
    return ticks, lambda ratio: round(50 + 25 * math.log(ratio, step), 2)


def _cell(verdict: Verdict, row: str, machine: str) -> Cell:
    results = [
        result
        for record in verdict.records
        for result in record.results
        if _row(record, result) == row and result.skip is not Skip.NO_ARCHITECTURE
    ]
    if failures := [result for result in results if result.problem]:
        return Cell("failed", f"{len({result.case for result in failures})} failed")
    skipped = [result.skipped for result in results if result.skipped]
    if len(skipped) == len(results):
        return Cell("unverified", "not run", [*skipped, verdict.not_run.get(machine, "")][0])
    shares = [_share(result) for result in results if result.threshold]
    text = f"ok · {max(shares):.0%}" if shares else "ok"
    if skipped:
        return Cell("unverified", f"{text}, {len(skipped)} not run", skipped[0])
    return Cell("passed", text)
