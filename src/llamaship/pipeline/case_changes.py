"""Which of the gate's cases change when the pin moves."""

import dataclasses
from collections.abc import Mapping

from llamaship.artifacts.evidence import NATIVE
from llamaship.builder.builder import Builder
from llamaship.cache import Cache
from llamaship.config.pins import SourcePin
from llamaship.config.project import Project
from llamaship.errors import ShipError
from llamaship.smoke.architectures.cases import case_name
from llamaship.smoke.architectures.models import Architectures
from llamaship.smoke.cases.case import distances
from llamaship.smoke.gate import Gate
from llamaship.smoke.request import Request
from llamaship.smoke.thresholds import CPU

# For each case that ran: what was wrong, or None.
Outcomes = Mapping[str, str | None]


def changed_cases(project: Project, new: SourcePin, cache: Cache) -> dict[str, list[str]]:
    """By a heading. The platform's first variant is built and gated at both pins."""
    outcomes = []
    models = []
    for name, pin in (("old", project.source), ("new", new)):
        builder = Builder(dataclasses.replace(project, source=pin), cache)
        gate = Gate(builder)
        try:
            outcomes.append(_outcomes(builder, gate))
        except ShipError as error:
            return {f"The gate did not run at the {name} pin": str(error).splitlines()}
        models.append(gate.materials.architectures)
    return differences(*outcomes) | {"Models whose output differs": other_output(*models)}


def _outcomes(builder: Builder, gate: Gate) -> Outcomes:
    variant = builder.baseline
    builder.prepare([variant])
    request = Request(machines=(NATIVE,), only="*", strict=True)
    (record,) = gate.judge(variant, builder.module(variant), request).records
    problems = {result.case: result.problem for result in reversed(record.failures)}
    return {case: problems.get(case) for case in sorted(record.judged)}


def differences(old: Outcomes, new: Outcomes) -> dict[str, list[str]]:
    return {
        "Cases that now fail": [f"{c}: {why}" for c, why in new.items() if why and not old.get(c)],
        "Cases that now pass": [c for c, why in new.items() if not why and old.get(c)],
        "New cases": [case for case in new if case not in old],
        "Cases that no longer run": [case for case in old if case not in new],
    }


def other_output(old: Architectures, new: Architectures) -> list[str]:
    """Each pin is its own reference for these, so no case fails when a commit changes them."""
    lines = []
    for name, after in new.runnable.items():
        before = old.runnable.get(name)
        # With other weights, the two cannot be compared.
        if before and before.model == after.model:
            error = distances(after.expected, before.expected).error
            if error > CPU.limits["architectures"].error:
                lines.append(f"{case_name(name)}: error {error:.1e}")
    return lines
