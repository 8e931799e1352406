"""Remembers each self-test's verdict, by module and hardware."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import time

from ._installation import Installation, suspicion_file, verdict_folder
from ._locking import take
from ._release import NAME
from ._selftest import TIME_LIMIT, Verdict, run_selftest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ._types import Module


class Trial:
    """A self-test, and all that its verdict depends on."""

    def __init__(
        self, identity: object, run: Callable[[], Verdict], time_limit: float, where: str = ""
    ) -> None:
        key, base = json.dumps(identity, sort_keys=True).encode(), verdict_folder()
        self.file = base and os.path.join(base, f"{hashlib.sha256(key).hexdigest()}.json")
        self.run, self.time_limit, self.where = run, time_limit, where


def cpu_trial(installation: Installation, module: Module) -> Trial:
    path = installation.path(module["module"])

    def run() -> Verdict:
        verdict = run_selftest(installation.role("runner"), path, installation.role("selftest"))
        if verdict.problem and verdict.conclusive and (mark := suspicion_file(module["name"])):
            with contextlib.suppress(OSError):
                os.makedirs(os.path.dirname(mark), exist_ok=True)
                open(mark, "wb").close()
        return verdict

    with open(path, "rb") as file:
        content = hashlib.sha256(file.read()).hexdigest()
    return Trial([content, installation.core["core"], installation.host], run, TIME_LIMIT)


def objection(trial: Trial) -> str | None:
    """Why not to use a module, from its remembered verdict or from a new one."""
    known = _recall(trial.file)
    if known is None:
        with _turn(trial.file, trial.time_limit + 10):
            known = _recall(trial.file)
            if known is None:
                problem, conclusive = test(trial)
                if not conclusive:
                    return f"needs a self-test{trial.where}, which {problem}"
                known = problem or ""
    if not known:
        return None
    return f"failed its self-test{trial.where}: it {known} (`{NAME} selftest` tries again)"


def test(trial: Trial) -> Verdict:
    verdict = trial.run()
    if (path := trial.file) and verdict.conclusive:
        # Where nothing can be written, the test simply runs each time.
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(f"{path}.{os.getpid()}", "w", encoding="utf-8") as file:
                json.dump({"format_version": 1, "problem": verdict.problem or ""}, file)
            os.replace(file.name, path)
    return verdict


def forget() -> int:
    base, forgotten = verdict_folder(), 0
    for entry in os.scandir(base) if base and os.path.isdir(base) else ():
        os.remove(entry)
        forgotten += entry.name.endswith(".json")
    return forgotten


def _recall(path: str | None) -> str | None:
    """The remembered problem, which is empty for a pass."""
    try:
        with open(path or "", "rb") as file:
            return str(json.load(file)["problem"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


@contextlib.contextmanager
def _turn(path: str | None, longest_wait: float) -> Iterator[None]:
    """Of many processes that start at once, one tests and the others read its verdict."""
    with contextlib.ExitStack() as stack:
        if path:
            with contextlib.suppress(OSError):
                os.makedirs(os.path.dirname(path), exist_ok=True)
                lock = stack.enter_context(open(f"{path}.lock", "ab"))
                deadline = time.monotonic() + longest_wait
                while time.monotonic() < deadline and not take(lock.fileno()):
                    time.sleep(0.05)
        yield
