"""Runs builds in order, each starting while the one before it compiles its last files."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager

from llamaship.process import stop_all
from llamaship.progress import Advance, Progress

# A build's last steps link, and a few seconds pass before the next one has configured.
_LAST_STEPS = 4


class _Watch(Progress):
    """Passes progress on, and notes when its build can no longer keep the cores busy."""

    def __init__(self, progress: Progress, jobs: int) -> None:
        self._progress = progress
        self._jobs = jobs
        self.ending = threading.Event()

    @contextmanager
    def task(self, title: str) -> Iterator[Advance]:
        with self._progress.task(title) as advance:

            def watch(done: int, total: int) -> None:
                advance(done, total)
                if total - done < self._jobs + _LAST_STEPS:
                    self.ending.set()

            yield watch

    def note(self, text: str) -> None:
        self._progress.note(text)


def schedule(builds: Sequence[Callable[[Progress], object]], progress: Progress, jobs: int) -> None:
    """At most two run at once. The first failure, or Ctrl-C, ends them all."""
    watches = [_Watch(progress, jobs) for _ in builds]
    stopped = threading.Event()

    def run(number: int) -> None:
        try:
            if number:
                watches[number - 1].ending.wait()
            if not stopped.is_set():
                builds[number](watches[number])
        except BaseException:
            stopped.set()
            raise
        finally:
            watches[number].ending.set()

    # Someone who asks for one job is short of memory.
    with ThreadPoolExecutor(min(jobs, 2)) as pool:
        futures = [pool.submit(run, number) for number in range(len(builds))]
        try:
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
        finally:
            stopped.set()
            while wait(futures, 0.05).not_done:
                stop_all()
