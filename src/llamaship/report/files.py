from pathlib import Path

from llamaship.report.summary import Summary


def write_reports(summary: Summary, folder: Path) -> None:
    pass


def append_job_summary(summary: Summary) -> None:
    pass
