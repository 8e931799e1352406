"""Remembers each self-test's verdict, by module and hardware.

Recalling one is a part of an import, so it does without hashlib and the self-test's own modules.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
import zlib

from .._choice import say
from .._installation import Installation, suspicion_file, verdict_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from .._types import Module
    from .outcome import Verdict


class Trial:
    """A self-test, and all that its verdict depends on."""

    def __init__(self, identity: object, run: Callable[[], Verdict], card: str = "") -> None:
        self.key = json.dumps(identity, sort_keys=True)
        base = verdict_folder()
        self.file = base and os.path.join(base, f"{zlib.crc32(self.key.encode()):08x}.json")
        self.run = run
        self.where = card and f" on {card}"


def cpu_trial(installation: Installation, module: Module) -> Trial:
    path = installation.path(module["module"])

    def run() -> Verdict:
        from .cases import run_selftest

        verdict = run_selftest(installation.role("runner"), path, installation.role("selftest"))
        if verdict.problem and verdict.conclusive and (mark := suspicion_file(module["name"])):
            with contextlib.suppress(OSError):
                os.makedirs(os.path.dirname(mark), exist_ok=True)
                open(mark, "wb").close()
        return verdict

    # The descriptor's hash tells builds apart, and the CRC notices a file that was changed since.
    with open(path, "rb") as file:
        content = [module["files"], zlib.crc32(file.read())]
    return Trial([content, installation.core["core"], installation.host], run)


class Objection:
    """If it is not `conclusive`, time, memory or disk ran out, and the next try may differ."""

    def __init__(self, problem: str, *, conclusive: bool) -> None:
        self.problem = problem
        self.conclusive = conclusive


def objection(trial: Trial) -> Objection | None:
    """Why not to use a module, from its remembered verdict or from a new one."""
    known = _recall(trial)
    if known is None:
        with _turn(trial):
            known = _recall(trial)
            if known is None:
                verdict = test(trial)
                if not verdict.conclusive:
                    problem = say("untested", where=trial.where, problem=verdict.problem)
                    return Objection(problem, conclusive=False)
                known = verdict.problem or ""
    if not known:
        return None
    problem = say("failed_selftest", where=trial.where, problem=known)
    return Objection(problem, conclusive=True)


def test(trial: Trial) -> Verdict:
    verdict = trial.run()
    if (path := trial.file) and verdict.conclusive:
        # Where nothing can be written, the test simply runs each time.
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(f"{path}.{os.getpid()}", "w", encoding="utf-8") as file:
                problem = verdict.problem or ""
                json.dump({"format_version": 1, "key": trial.key, "problem": problem}, file)
            os.replace(file.name, path)
    return verdict


def forget() -> int:
    base = verdict_folder()
    forgotten = 0
    for entry in os.scandir(base) if base and os.path.isdir(base) else ():
        os.remove(entry)
        forgotten += entry.name.endswith(".json")
    return forgotten


def _recall(trial: Trial) -> str | None:
    """The remembered problem, which is empty for a pass."""
    try:
        with open(trial.file or "", "rb") as file:
            found = json.load(file)
        return str(found["problem"]) if found["key"] == trial.key else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


@contextlib.contextmanager
def _turn(trial: Trial) -> Iterator[None]:
    """Of many processes that start at once, one tests and the others read its verdict."""
    from .._locking import take
    from .cases import GPU_TIME_LIMIT, TIME_LIMIT

    longest_wait = 10 + (GPU_TIME_LIMIT if trial.where else TIME_LIMIT)
    with contextlib.ExitStack() as stack:
        if path := trial.file:
            with contextlib.suppress(OSError):
                os.makedirs(os.path.dirname(path), exist_ok=True)
                lock = stack.enter_context(open(f"{path}.lock", "ab"))
                deadline = time.monotonic() + longest_wait
                while time.monotonic() < deadline and not take(lock.fileno()):
                    time.sleep(0.05)
        yield
