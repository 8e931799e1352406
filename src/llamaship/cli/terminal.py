"""Progress and tables on the terminal. Text is never read as markup."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import rich.progress
from rich import box
from rich.console import Console
from rich.table import Table

from llamaship.cache import Cache
from llamaship.loader._messages.urls import without_secrets
from llamaship.progress import Advance, Progress
from llamaship.report.summary import printable

_HEARTBEAT_SECONDS = 30


def _console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console


def say(text: str, *, stderr: bool = False) -> None:
    console = _console(stderr=stderr)
    text = printable(without_secrets(text))
    shown = text.encode(console.encoding, "backslashreplace").decode(console.encoding)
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


def user_cache() -> Cache:
    return Cache.of_user(TerminalProgress())
