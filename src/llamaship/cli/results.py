"""What the checks found, on the terminal and in the reports."""

import shlex
from pathlib import Path

from llamaship.artifacts.evidence import NATIVE, Record
from llamaship.artifacts.status import Verdict
from llamaship.cli.terminal import say, table
from llamaship.errors import ShipError
from llamaship.report.files import append_job_summary, write_reports
from llamaship.report.summary import Summary, describe, printable

_MOST_SMOKE_FAILURES = 12


def report(summary: Summary, folder: Path) -> None:
    """Shows the summary and writes its reports. Raises if a variant has failed."""
    show_failures(summary)
    show_summary(summary)
    write_reports(summary, folder)
    if summary.failed:
        message = f"{', '.join(summary.failed)} failed; {folder / 'report.html'} has every result."
        failures = [result for record in summary.records for result in record.failures]
        if summary.gate == "smoke" and all(failure.is_the_commits for failure in failures):
            again = [f"--variant={name}" for name in summary.failed]
            command = shlex.join(["llamaship", "accept", *again, *summary.arguments])
            message += (
                "\nThis is the commit's own doing, and no known trait explains it. Pin another "
                f"commit, or release it all the same:\n  {command} --reason 'WHY'"
            )
        elif any(record.wrong_output for record in summary.records):
            message += "\nWrong output stands against these files; running again does not clear it."
        raise ShipError(message)


def show_failures(summary: Summary) -> None:
    for record in summary.records:
        failures = record.failures
        if record.subject.check == "audit":
            for result in failures:
                say(f"FAILED {describe(record, result)}", stderr=True)
            continue
        # One fault fails every metric of many cases.
        first = list({result.case: result for result in reversed(failures)}.values())[::-1]
        for result in first[:_MOST_SMOKE_FAILURES]:
            say(f"FAILED {describe(record, result)}", stderr=True)
            say(f"  repeat: {summary.repeat(record, result)}", stderr=True)
        if len(first) > _MOST_SMOKE_FAILURES:
            say(f"and {len(first) - _MOST_SMOKE_FAILURES} more cases", stderr=True)


def show_summary(summary: Summary) -> None:
    append_job_summary(summary)
    table(("variant", "audit", "native", "emulated", "status"), map(_row, summary.verdicts))
    for verdict in summary.verdicts:
        if verdict.not_run:
            say(f"{verdict.variant}: {'; '.join(verdict.not_run.values())}")
    if rows := summary.about_the_commit:
        print()
        table(("this commit", ""), ([kind, printable(text)] for kind, text in rows))
    if summary.sizes:
        print()
        sizes = summary.sizes.items()
        table(("wheel", "size"), ((n, f"{s / 1e6:.2f} MB") for n, s in sizes if n.endswith(".whl")))


def _row(verdict: Verdict) -> list[str]:
    audits = [record for record in verdict.records if record.subject.check == "audit"]
    runs = [record for record in verdict.records if record.subject.check != "audit"]
    violations = sum(len(record.failures) for record in audits)
    native = ", ".join(
        f"{r.where}: {_outcome(r)}" if r.driver else _outcome(r)
        for r in runs
        if r.machine == NATIVE
    )
    emulated = ", ".join(f"{r.where}: {_outcome(r)}" for r in runs if r.machine != NATIVE)
    return [
        verdict.variant,
        f"{violations} violations" if violations else "clean" if audits else "not run",
        native or "not run",
        emulated or "not run",
        verdict.status,
    ]


def _outcome(record: Record) -> str:
    what = "own checks" if record.subject.check == "own" else "cases"
    ran = record.judged
    failed = {result.case for result in record.failures}
    if not ran:
        return f"{what} not run"
    if failed:
        return f"{len(failed)} of {len(ran)} {what} failed"
    worst = max(
        (r.error / r.threshold for r in record.results if r.error and r.threshold), default=0
    )
    left = len({result.case for result in record.results} - ran)
    text = f"{len(ran)} {what} ok"
    if left:
        text += f", {left} skipped"
    return f"{text}, at most {worst:.0%} of a threshold" if worst else text
