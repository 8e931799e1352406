"""`llamaship gate`, which needs no project."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from llamaship.cache import Cache
from llamaship.errors import ShipError
from llamaship.evidence import evidence_file
from llamaship.report.files import append_job_summary, write_reports
from llamaship.report.terminal import TerminalProgress, say, show_failures, show_summary
from llamaship.smoke.packaged import PackagedGate
from llamaship.smoke.request import Request


def gate(
    dist: Path, variants: Sequence[str], request: Request, platform: str | None, every: bool
) -> None:
    packaged = PackagedGate(dist, Cache.of_user(TerminalProgress()), platform)
    summary = packaged.run(variants, request, every=every)
    arguments = ["--dist", str(dist), *(["--platform", platform] if platform else [])]
    summary = dataclasses.replace(summary, gate="gate", arguments=arguments)
    show_failures(summary)
    if request.only is not None and not summary.failed:
        # Some of the cases earn no status.
        for record in summary.records:
            ran = record.judged
            left = {result.case for result in record.results} - ran
            say(f"{record.subject.variant} on {record.where}: {len(ran)} ok, {len(left)} skipped")
        return
    show_summary(summary)
    append_job_summary(summary)
    for record in summary.records if request.only is None else ():
        say(f"Wrote {dist / evidence_file(record)}")
    write_reports(summary, Path("reports"))
    if summary.failed:
        raise ShipError(f"{', '.join(summary.failed)} failed; reports/report.html has every result")
