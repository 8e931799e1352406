"""Gates the quick set at a new pin and, if a case fails, finds the commit that broke it."""

import dataclasses
import glob
import tempfile
from collections.abc import Sequence
from pathlib import Path

from llamaship.artifacts.evidence import NATIVE, Record
from llamaship.artifacts.status import Status
from llamaship.cache import Cache
from llamaship.config.pins import SourcePin
from llamaship.config.project import Project
from llamaship.errors import ShipError
from llamaship.pipeline.bisecting import Bisection, conclusion
from llamaship.pipeline.setbacks import find_setbacks
from llamaship.pipeline.steps import Pipeline
from llamaship.report.summary import describe
from llamaship.source.history import fetch_history
from llamaship.source.pins import UPSTREAM


@dataclasses.dataclass(frozen=True)
class GateOutcome:
    # By variant. Empty if the gate did not run to its end.
    statuses: dict[str, Status]
    # All that would stop a release.
    failures: list[str]
    # What `bisect` found, or why it found nothing.
    bisect: list[str]


def gate_pin(project: Project, new: SourcePin, cache: Cache) -> GateOutcome:
    moved = dataclasses.replace(project, source=new)
    pipeline = Pipeline(moved, cache)
    variants = moved.select()
    with tempfile.TemporaryDirectory() as scratch:
        no_release = Path(scratch, "dist")
        try:
            verdicts = pipeline.check_all(variants, no_release)
        except ShipError as error:
            return GateOutcome({}, str(error).splitlines(), [])
        statuses = {verdict.variant: verdict.status for verdict in verdicts}
        failed = [record for verdict in verdicts for record in verdict.records if record.failures]
        if not failed:
            scope = pipeline.gate.materials.scope
            setbacks = find_setbacks(moved, scope, no_release, cache.progress)
            return GateOutcome(statuses, setbacks.lines, [])
    failures = [describe(record, result) for record in failed for result in record.failures]
    return GateOutcome(statuses, failures, _bisect(project, new, failed, cache))


def _bisect(project: Project, new: SourcePin, failed: Sequence[Record], cache: Cache) -> list[str]:
    runs = [r for r in failed if r.subject.check == "smoke" and r.machine == NATIVE]
    if not runs:
        return ["It did not run, as no case of the gate failed on this machine's own CPU."]
    if new.package or project.source.package:
        return ["It did not run, as a crate or an npm package does not name upstream's commit."]
    variant = project.variants[runs[0].subject.variant]
    case = runs[0].failures[0].case
    moved = dataclasses.replace(project, source=new)
    try:
        ends = project.source.commit, new.commit
        history = fetch_history(new.git or UPSTREAM, *ends, project.root, cache)
        suspects, problem = Bisection(moved, history, variant, glob.escape(case), cache).run()
    except ShipError as error:
        return f"It found no commit for {case} on {variant.name}: {error}".splitlines()
    return conclusion(suspects, problem)
