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
from .._installation import Installation, forced, seconds_in, suspicion_file, verdict_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from .._types import Module
    from .outcome import Verdict


class Trial:
    """A self-test, and all that its verdict depends on. `run` takes the time limit."""

    def __init__(
        self, name: str, identity: object, run: Callable[[float], Verdict], card: str = ""
    ) -> None:
        self.name = name
        self.key = json.dumps(identity, sort_keys=True)
        base = verdict_folder()
        self.file = base and os.path.join(base, f"{zlib.crc32(self.key.encode()):08x}.json")
        self.run = run
        self.where = card and f" on {card}"

    @property
    def time_limit(self) -> float:
        from .cases import GPU_TIME_LIMIT, TIME_LIMIT

        return own_limit() or (GPU_TIME_LIMIT if self.where else TIME_LIMIT)


def own_limit() -> float | None:
    """The user's, in seconds."""
    if forced("SELFTEST") in (None, "skip", "again"):
        return None
    return seconds_in("SELFTEST", "bad_selftest")


def cpu_trial(installation: Installation, module: Module) -> Trial:
    path = installation.path(module["module"])

    def run(seconds: float) -> Verdict:
        from .cases import run_selftest

        runner = installation.role("runner")
        verdict = run_selftest(runner, path, installation.role("selftest"), seconds)
        if verdict.problem and verdict.conclusive and (mark := suspicion_file(module["name"])):
            with contextlib.suppress(OSError):
                os.makedirs(os.path.dirname(mark), exist_ok=True)
                open(mark, "wb").close()
        return verdict

    # The descriptor's hash tells builds apart, and the CRC notices a file that was changed since.
    with open(path, "rb") as file:
        content = [module["files"], zlib.crc32(file.read())]
    return Trial(module["name"], [content, installation.core["core"], installation.host], run)


class Objection:
    """`conclusive` and `types` are as in a Verdict."""

    def __init__(self, problem: str, *, conclusive: bool, types: Sequence[str] = ()) -> None:
        self.problem = problem
        self.conclusive = conclusive
        self.types = types


def objection(trial: Trial) -> Objection | None:
    """Why not to use a module, from its remembered verdict or from a new one."""
    known = _recall(trial)
    if known is None and forced("SELFTEST") == "skip":
        return None
    if known is None:
        with _turn(trial):
            known = _recall(trial)
            if known is None:
                verdict = test(trial)
                if not verdict.conclusive:
                    problem = say("untested", where=trial.where, problem=verdict.problem)
                    return Objection(problem, conclusive=False)
                known = verdict.problem or "", verdict.types
    problem, types = known
    if not problem:
        return None
    reason = say("failed_selftest", where=trial.where, problem=problem)
    return Objection(reason, conclusive=True, types=types)


def test(trial: Trial) -> Verdict:
    verdict = trial.run(trial.time_limit)
    if (path := trial.file) and verdict.conclusive:
        # Where nothing can be written, the test simply runs each time.
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(f"{path}.{os.getpid()}", "w", encoding="utf-8") as file:
                found = {"problem": verdict.problem or "", "types": verdict.types}
                json.dump({"format_version": 1, "key": trial.key, **found}, file)
            os.replace(file.name, path)
    return verdict


def forget() -> int:
    base = verdict_folder()
    forgotten = 0
    for entry in os.scandir(base) if base and os.path.isdir(base) else ():
        os.remove(entry)
        forgotten += entry.name.endswith(".json")
    return forgotten


def _recall(trial: Trial) -> tuple[str, Sequence[str]] | None:
    """The remembered problem, which is empty for a pass, and the types that it is limited to."""
    if forced("SELFTEST") == "again":
        return None
    try:
        with open(trial.file or "", "rb") as file:
            found = json.load(file)
        if found["key"] != trial.key:
            return None
        return str(found["problem"]), [str(name) for name in found.get("types", ())]
    except (OSError, ValueError, KeyError, TypeError):
        return None


@contextlib.contextmanager
def _turn(trial: Trial) -> Iterator[None]:
    """Of many processes that start at once, one tests and the others read its verdict."""
    from .._locking import take
    from .notice import announced

    longest_wait = 10 + trial.time_limit
    message = say("testing", name=trial.name, where=trial.where, seconds=round(trial.time_limit))
    with announced(message), contextlib.ExitStack() as stack:
        if path := trial.file:
            with contextlib.suppress(OSError):
                os.makedirs(os.path.dirname(path), exist_ok=True)
                lock = stack.enter_context(open(f"{path}.lock", "ab"))
                deadline = time.monotonic() + longest_wait
                while time.monotonic() < deadline and not take(lock.fileno()):
                    time.sleep(0.05)
        yield
