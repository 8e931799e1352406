"""Runs builds in order, each starting while the one before it compiles its last files."""

import functools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager

from llamaship.errors import ShipError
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
    """Two run at once, or one for each four jobs. The first failure, or Ctrl-C, ends them all."""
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
    with ThreadPoolExecutor(max(min(jobs, 2), jobs // 4)) as pool:
        futures = [pool.submit(run, number) for number in range(len(builds))]
        try:
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
        finally:
            stopped.set()
            while wait(futures, 0.05).not_done:
                stop_all()


class Background:
    """Builds that go on while their first results are checked."""

    def __init__(self, builds: Mapping[str, Callable[[Progress], object]]) -> None:
        self._builds = builds
        self._ended = {name: threading.Event() for name in builds}
        self._built: set[str] = set()
        self._cancelled = False

    @contextmanager
    def running(self, progress: Progress, jobs: int) -> Iterator[None]:
        builds = [functools.partial(self._run, name) for name in self._builds]
        with ThreadPoolExecutor(1) as pool:
            self._all = pool.submit(schedule, builds, progress, jobs)
            self._all.add_done_callback(self._end_all)
            try:
                yield
                self._all.result()
            finally:
                self._cancelled = True
                while wait([self._all], 0.05).not_done:
                    stop_all()

    def wait_for(self, name: str) -> None:
        """Raises the first failure of any build, unless this one was done by then."""
        if name in self._ended:
            self._ended[name].wait()
            if name not in self._built:
                self._all.result()

    def _end_all(self, _: object) -> None:
        for ended in self._ended.values():
            ended.set()

    def _run(self, name: str, progress: Progress) -> None:
        if self._cancelled:
            raise ShipError("the build was stopped")
        self._builds[name](progress)
        self._built.add(name)
        self._ended[name].set()
