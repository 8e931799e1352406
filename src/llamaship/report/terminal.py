"""Progress, tables and failures on the terminal. Text is never read as markup."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import rich.progress
from rich import box
from rich.console import Console
from rich.table import Table

from llamaship.evidence import NATIVE, Record, Verdict
from llamaship.progress import Advance, Progress
from llamaship.report.summary import Summary, describe, printable

_MOST_SMOKE_FAILURES = 12
_HEARTBEAT_SECONDS = 30


def _console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console


def say(text: str, *, stderr: bool = False) -> None:
    console = _console(stderr=stderr)
    shown = printable(text).encode(console.encoding, "backslashreplace").decode(console.encoding)
    console.print(shown, soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for title in header:
        grid.add_column(title, overflow="fold")
    for row in rows:
        grid.add_row(*row)
    console = _console()
    with console.capture() as captured:
        console.print(grid)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), flush=True)


class TerminalProgress(Progress):
    """Tasks may overlap, in any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bars = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TaskProgressColumn(),
            rich.progress.TimeElapsedColumn(),
            console=_console(stderr=True),
            transient=True,
            refresh_per_second=2,
        )

    def note(self, text: str) -> None:
        with self._lock:
            self._bars.live.stop()
            say(text, stderr=True)
            self._show()

    @contextmanager
    def task(self, title: str) -> Iterator[Advance]:
        start = last = time.monotonic()

        def advance(done: int, total: int) -> None:
            nonlocal last
            self._bars.update(task, completed=done, total=total)
            if not self._bars.console.is_terminal and time.monotonic() - last > _HEARTBEAT_SECONDS:
                last = time.monotonic()
                self.note(f"{title}: {done}/{total}")

        with self._lock:
            task = self._bars.add_task(title, total=None)
            self._show()
        try:
            yield advance
        finally:
            with self._lock:
                self._bars.live.stop()
                self._bars.remove_task(task)
                self._show()
        self.note(f"{title}: {time.monotonic() - start:.1f} s")

    def _show(self) -> None:
        if self._bars.console.is_terminal and self._bars.tasks:
            self._bars.start()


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
    table(("variant", "audit", "native", "emulated", "status"), map(_row, summary.verdicts))
    for verdict in summary.verdicts:
        if verdict.not_run:
            say(f"{verdict.variant}: {'; '.join(verdict.not_run.values())}")
    if summary.sizes:
        print()
        sizes = summary.sizes.items()
        table(("wheel", "size"), ((n, f"{s / 1e6:.2f} MB") for n, s in sizes if n.endswith(".whl")))


def _row(verdict: Verdict) -> list[str]:
    audits = [record for record in verdict.records if record.subject.check == "audit"]
    runs = [record for record in verdict.records if record.subject.check != "audit"]
    violations = sum(len(record.failures) for record in audits)
    native = ", ".join(
        f"{r.where}: " * bool(r.driver) + _outcome(r) for r in runs if r.machine == NATIVE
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
    notes = [f", {left} skipped"] * bool(left) + [f", at most {worst:.0%} of a threshold"] * bool(
        worst
    )
    return f"{len(ran)} {what} ok{''.join(notes)}"
