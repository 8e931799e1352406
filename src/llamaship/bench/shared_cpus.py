"""Generation with more threads than CPUs, as in containers and beside other processes."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from llamaship.artifacts.speeds import SharedCase, Spread
from llamaship.bench.contestant import Ask, Contestant
from llamaship.bench.models import Model
from llamaship.cache import Cache

# Enough for several of a quota's periods.
_TOKENS = 48
_PERIOD = "100000"
_CGROUPS = Path("/sys/fs/cgroup")


class Situation(NamedTuple):
    label: str
    cpus: int
    threads: int
    best_threads: int
    processes: int = 1
    has_quota: bool = False


SITUATIONS = (
    Situation("2 threads pinned to 1 CPU", cpus=1, threads=2, best_threads=1),
    Situation("4 threads on 2 CPUs", cpus=2, threads=4, best_threads=2),
    Situation("2 threads in a quota of 1 CPU", cpus=2, threads=2, best_threads=1, has_quota=True),
    Situation("2 processes of 2 threads on 2 CPUs", cpus=2, threads=2, best_threads=1, processes=2),
)


def share_cpus(
    ours: Contestant,
    native: Contestant | None,
    model: Model,
    rounds: int,
    cache: Cache,
    not_run: dict[str, str],
) -> list[SharedCase]:
    cpus = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
    if len(cpus) < 2:
        not_run["shared CPUs"] = "need Linux and two CPUs"
        return []
    found = []
    with cache.progress.task("time shared CPUs"), _quota_of_one_cpu() as group:
        for situation in SITUATIONS:
            if situation.has_quota and not group:
                not_run[situation.label] = "needs the right to make a cgroup"
                continue
            limits = {"cpus": cpus[: situation.cpus], "group": situation.has_quota and group}
            entrants = [(ours, situation.threads), (ours, situation.best_threads)]
            entrants += [(native, situation.threads)] if native else []
            with contextlib.ExitStack() as stack:
                teams = []
                for one, threads in entrants:
                    starts = (
                        one.started(cache.log("bench"), limits) for _ in range(situation.processes)
                    )
                    teams.append([stack.enter_context(start) for start in starts])
                    for ask in teams[-1]:
                        ask("open", model=model.path, threads=threads)
                speeds = [[_together(team) for team in teams] for _ in range(rounds)]
            shares = [Spread.of([row[0] / row[n] for row in speeds]) for n in range(1, len(teams))]
            found.append(
                SharedCase(
                    label=situation.label,
                    contestant=ours.name,
                    of_best=shares[0],
                    of_native=shares[1] if native else None,
                )
            )
    return found


def _together(team: Sequence[Ask]) -> float:
    """The slowest counts."""
    with ThreadPoolExecutor(len(team)) as pool:
        return float(min(pool.map(lambda ask: ask("generation", tokens=_TOKENS), team)))


@contextlib.contextmanager
def _quota_of_one_cpu() -> Iterator[Path | None]:
    """A cgroup below this process's own, if it may make one."""
    lines = [
        line.split(":", 2) for line in Path("/proc/self/cgroup").read_text("utf-8").splitlines()
    ]
    own = {name: path.lstrip("/") for _, names, path in lines for name in names.split(",")}
    if "cpu" in own:
        parent = _CGROUPS / "cpu" / own["cpu"]
        settings = {"cpu.cfs_period_us": _PERIOD, "cpu.cfs_quota_us": _PERIOD}
    else:
        parent = _CGROUPS / own.get("", "")
        settings = {"cpu.max": f"{_PERIOD} {_PERIOD}"}
    group: Path | None = None
    with contextlib.ExitStack() as removal:
        with contextlib.suppress(OSError):
            (folder := parent / f"llamaship-bench-{os.getpid()}").mkdir()
            removal.callback(folder.rmdir)
            for name, value in settings.items():
                # The kernel makes the file, if the group has that controller.
                with (folder / name).open("r+", encoding="ascii") as file:
                    file.write(value)
            group = folder
        yield group
