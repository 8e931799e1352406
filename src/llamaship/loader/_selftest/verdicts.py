"""Remembers each self-test's verdict, by module and hardware, until a tested byte changes."""

from __future__ import annotations

import contextlib
import json
import os
import time
import zlib

from .._choice import say
from .._installation import Installation, forced, seconds_in
from .._stored import read, verdict_folders, writable_verdict_folder, write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

    from .._types import Module
    from .outcome import Verdict


class Trial:
    """A self-test, and all that its verdict depends on. `run` takes the time limit."""

    def __init__(
        self,
        installation: Installation,
        name: str,
        identity: object,
        tested: Sequence[str],
        run: Callable[[float], Verdict],
        card: str = "",
    ) -> None:
        """`tested` names the files that it runs or reads, beside any that `identity` covers."""
        self.installation = installation
        self.name = name
        self.key = json.dumps(identity, sort_keys=True)
        self.file = f"{zlib.crc32(self.key.encode()):08x}.json"
        self.tested = tested
        self.run = run
        self.where = card and f" on {card}"
        # For a CPU module. It is taken before any file is read.
        self.receipt: str | None = None

    def checksums(self, names: Iterable[str]) -> dict[str, int]:
        return {name: _checksum(self.installation.path(name)) for name in names}

    @property
    def time_limit(self) -> float:
        from .cases import GPU_TIME_LIMIT, TIME_LIMIT

        return own_limit() or (GPU_TIME_LIMIT if self.where else TIME_LIMIT)


def _checksum(path: str) -> int:
    return zlib.crc32(read(*os.path.split(path)))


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
        return run_selftest(runner, path, installation.role("selftest"), seconds)

    receipt = installation.receipt(module)
    # The descriptor's hash tells builds apart, and the CRC notices a file that was changed since.
    content = [module["files"], _checksum(path)]
    # The model's name implies cpu_id, and verdicts from before there was one stay good.
    host = {key: value for key, value in installation.host.items() if key != "cpu_id"}
    identity = [content, installation.core["core"], host]
    trial = Trial(installation, module["name"], identity, installation.tested_files(), run)
    trial.receipt = receipt
    return trial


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
        _give_receipt(trial, passed=True)
        return None
    reason = say("failed_selftest", where=trial.where, problem=problem)
    return Objection(reason, conclusive=True, types=types)


def test(trial: Trial) -> Verdict:
    tested = trial.checksums(trial.tested)
    verdict = trial.run(trial.time_limit)
    # Where nothing can be written, the test simply runs each time.
    if verdict.conclusive and (folder := writable_verdict_folder()):
        found = {"problem": verdict.problem or "", "types": verdict.types, "tested": tested}
        with contextlib.suppress(OSError):
            write(folder, trial.file, json.dumps({"format_version": 1, "key": trial.key, **found}))
        _give_receipt(trial, passed=not verdict.problem)
    return verdict


def _give_receipt(trial: Trial, *, passed: bool) -> None:
    """A failure takes the receipt back, and casts suspicion on the variant."""
    if trial.receipt and (folder := writable_verdict_folder()):
        with contextlib.suppress(OSError):
            write(folder, f"{trial.name}.passed", trial.receipt if passed else "")
            if not passed:
                write(folder, f"{trial.name}.failed", "")


def forget() -> int:
    forgotten = 0
    for folder in filter(os.path.isdir, verdict_folders()):
        for entry in os.scandir(folder):
            os.remove(entry)
            forgotten += entry.name.endswith(".json")
    return forgotten


def _recall(trial: Trial) -> tuple[str, Sequence[str]] | None:
    """The remembered problem, which is empty for a pass, and the types that it is limited to."""
    if forced("SELFTEST") == "again":
        return None
    # The last is where a newer verdict goes if the first cannot be written.
    for folder in reversed(verdict_folders()):
        with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
            found = json.loads(read(folder, trial.file))
            if found["key"] == trial.key:
                tested = found.get("tested", {})
                if trial.checksums(map(str, tested)) == tested:
                    return str(found["problem"]), [str(name) for name in found.get("types", ())]
    return None


@contextlib.contextmanager
def _turn(trial: Trial) -> Iterator[None]:
    """Of many processes that start at once, one tests and the others read its verdict."""
    from .._locking import take
    from .notice import announced

    longest_wait = 10 + trial.time_limit
    message = say("testing", name=trial.name, where=trial.where, seconds=round(trial.time_limit))
    with announced(message), contextlib.ExitStack() as stack:
        if folder := writable_verdict_folder():
            with contextlib.suppress(OSError):
                lock = stack.enter_context(open(os.path.join(folder, f"{trial.file}.lock"), "ab"))
                deadline = time.monotonic() + longest_wait
                while time.monotonic() < deadline and not take(lock.fileno()):
                    time.sleep(0.05)
        yield
