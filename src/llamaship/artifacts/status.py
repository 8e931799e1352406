"""The one judge of evidence: a pure function from records and the matrix to a status."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

from llamaship.artifacts.descriptors import candidate
from llamaship.artifacts.evidence import (
    ARCHITECTURES,
    BACKEND_OPS,
    NATIVE,
    Record,
    Result,
    Skip,
    Subject,
)
from llamaship.config.accepted import read_accepted
from llamaship.config.project import Project
from llamaship.evaluator.cpu import rejection
from llamaship.evaluator.records import Candidate

Status = Literal["failed", "unverified", "emulated", "passed"]
# From the worst to the best.
STATUSES: tuple[Status, ...] = ("failed", "unverified", "emulated", "passed")


@dataclass(frozen=True)
class Expected:
    """What the matrix and the gate ask of one variant's files."""

    subject: Subject
    required_cases: Collection[str] = ()
    # A machine on which the loader would not take it says nothing about it.
    candidate: Candidate | None = None
    # Patterns of cases.
    known_limits: Collection[str] = ()
    waived_types: Collection[str] = ()
    own_checks: Collection[str] = ()
    waived_operations: Collection[str] = ()

    @classmethod
    def by_matrix(
        cls, project: Project, commit: str, subject: Subject, required_cases: Collection[str]
    ) -> "Expected":
        gate = project.matrix.gate
        accepted = read_accepted(project.root)
        if not (variant := project.variants.get(subject.variant)):
            # Upstream's tools, of which the matrix says nothing.
            return cls(subject, required_cases)
        return cls(
            subject=subject,
            required_cases=required_cases,
            candidate=candidate(variant),
            known_limits=[*gate.known_limits.get(commit, ()), *variant.known_limits],
            waived_types=gate.waived_types | accepted.untested_types,
            own_checks=gate.own_names,
            waived_operations=gate.waived_operations | accepted.untested_operations,
        )


@dataclass(frozen=True)
class Verdict:
    variant: str
    status: Status
    # It holds no timing and no name of the build machine, as it goes into the wheel.
    reason: str
    # The latest audits, each machine's widest pass, and each record with a failure that stands.
    records: Sequence[Record]
    # Each machine that the variant did not run on, with the reason.
    not_run: Mapping[str, str] = field(default_factory=dict)


def judge(
    records: Iterable[Record], expected: Expected, not_run: Mapping[str, str] | None = None
) -> Verdict:
    """Records of other files are passed over, and the order of the rest does not matter."""
    known = sorted({record for record in records if _concerns(record, expected)}, key=_age)
    # An audit depends on nothing but the files and its rules, so the latest one speaks.
    audits = {r.subject.variant: r for r in known if r.subject.check == "audit"}
    runs = [record for record in known if record.subject.check != "audit"]
    clean = [record for record in runs if not record.failures]
    failed = [r for r in runs if any(_stands(f, r, clean, expected) for f in r.failures)]
    current = [r for r in clean if r.subject == expected.subject or r.subject.check == "own"]
    current.sort(key=lambda record: (_is_whole(record, expected), len(record.judged)))
    passes = {_place(record): record for record in current}
    counted = [*audits.values(), *passes.values(), *failed]
    reached = {record.asked_as for record in counted if record.subject.check == "smoke"}
    left = {machine: why for machine, why in (not_run or {}).items() if machine not in reached}
    status, reason = _status(counted, expected, left)
    return Verdict(expected.subject.variant, status, reason, counted, left)


def _concerns(record: Record, expected: Expected) -> bool:
    if not record.subject.shares_files_with(expected.subject):
        return False
    if record.subject.check == "own":
        return any(result.case in expected.own_checks for result in record.results)
    gated = record.subject.check == "smoke"
    return not (gated and expected.candidate and rejection(record.host, expected.candidate))


def _age(record: Record) -> tuple[object, ...]:
    """Of two records of the same instant, a failure counts as the later."""
    return record.time, bool(record.failures), record.model_dump_json()


def _place(record: Record) -> tuple[str, str, str]:
    return record.subject.check, record.machine, record.cpu


def _stands(failure: Result, record: Record, clean: Sequence[Record], expected: Expected) -> bool:
    """A crash or a time-out can come from the machine, so a later pass there clears it. Wrong
    output that comes and goes is a race, and running again until it goes must not release it."""
    wrong_output = record.subject.check == "smoke" and not failure.stopped
    if record.subject.check == "own" and failure.case not in expected.own_checks:
        return False
    if wrong_output and _is_excused(failure, expected):
        return False
    for later in clean:
        if _place(later) == _place(record) and later.time > record.time:
            again = [result for result in later.results if result.case == failure.case]
            # It was never the build's, and the rules have since accepted or explained it.
            if failure.is_the_commits and again and later.subject.rules != record.subject.rules:
                return False
            if wrong_output and any(_passes_under_other_terms(failure, r) for r in again):
                return False
            if not wrong_output and any(_ran_to_its_end(result) for result in again):
                return False
    return True


def _is_excused(failure: Result, expected: Expected) -> bool:
    if failure.case == "coverage":
        return failure.weight_type in expected.waived_types
    if failure.group == "coverage":
        return failure.case.partition("/")[2] in expected.waived_operations
    # A limit is about a case's output, not about which module or device gave it.
    about_output = failure.group not in ("module", "device", "self-test")
    return about_output and any(fnmatchcase(failure.case, p) for p in expected.known_limits)


def _ran_to_its_end(result: Result) -> bool:
    return not result.skipped or result.skip in (Skip.KNOWN_LIMIT, Skip.UNSUPPORTED)


def _passes_under_other_terms(failure: Result, result: Result) -> bool:
    if result.skipped or result.group != failure.group:
        return False
    if failure.basis and result.basis and failure.basis != result.basis:
        return True
    same_measure = (result.metric, result.reference) == (failure.metric, failure.reference)
    return same_measure and result.threshold != failure.threshold


def _is_whole(record: Record, expected: Expected) -> bool:
    settled = {r.case for r in record.results if _ran_to_its_end(r) or r.skip is Skip.WAIVED}
    return bool(record.judged) and settled.issuperset(expected.required_cases)


def _covered(runs: Sequence[Record]) -> str:
    """Older records, and those of a commit that lacks upstream's tests, cover less."""

    def most(group: str) -> int:
        cases = (run.judged & {r.case for r in run.results if r.group == group} for run in runs)
        return max(map(len, cases))

    parts = []
    if models := most(ARCHITECTURES):
        parts.append(f"{models} models of upstream's architectures")
    if operations := most(BACKEND_OPS):
        parts.append(f"upstream's tests of {operations} operations")
    return f", with {' and '.join(parts)}" if parts else ""


def _status(
    records: Sequence[Record], expected: Expected, not_run: Mapping[str, str]
) -> tuple[Status, str]:
    if failures := sum(len(record.failures) for record in records):
        return "failed", "1 failure" if failures == 1 else f"{failures} failures"
    runs = [record for record in records if record.subject.check == "smoke" and record.judged]
    excused = any(result.skip is Skip.KNOWN_LIMIT for run in runs for result in run.results)
    limits = ", and is wrong within known limits" if excused else ""
    if native := [run for run in runs if run.machine == NATIVE and _is_whole(run, expected)]:
        had_model = any(all(r.skip is not Skip.NO_MODEL for r in run.results) for run in native)
        partly = "" if had_model else ", without the real model's cases"
        return "passed", f"ran on real hardware{_covered(native)}{partly}{limits}"
    if places := sorted({run.where for run in runs if run.machine != NATIVE}):
        return "emulated", f"ran under {' and '.join(places)}{limits}"
    if runs:
        return "unverified", "has run only some of the required cases"
    return "unverified", "; ".join(not_run.values()) or "has not been run"
