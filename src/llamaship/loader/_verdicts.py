"""Remembers each self-test's verdict, by module and hardware."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import time

from ._installation import Installation, suspicion_file, verdict_folder
from ._release import NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ._selftest import Verdict
    from ._types import Module

_LONGEST_WAIT = 40.0


def objection(installation: Installation, module: Module) -> str | None:
    """Why not to use a module, from its remembered verdict or from a new one."""
    try:
        path = _verdict_file(installation, module)
    except OSError as error:
        return f"did not load: {error}"
    known = _recall(path)
    if known is None:
        with _turn(path):
            known = _recall(path)
            if known is None:
                problem, conclusive = test(installation, module)
                if not conclusive:
                    return f"needs a self-test, which {problem}"
                known = problem or ""
    return f"failed its self-test: it {known} (`{NAME} selftest` tries again)" if known else None


def test(installation: Installation, module: Module) -> Verdict:
    from ._selftest import run_selftest

    path = _verdict_file(installation, module)
    verdict = run_selftest(
        installation.role("runner"),
        installation.path(module["module"]),
        installation.role("selftest"),
    )
    if path and verdict.conclusive:
        # Where nothing can be written, the test simply runs each time.
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(f"{path}.{os.getpid()}", "w", encoding="utf-8") as file:
                json.dump({"format_version": 1, "problem": verdict.problem or ""}, file)
            os.replace(file.name, path)
            if verdict.problem:
                open(suspicion_file(module["name"]), "wb").close()
    return verdict


def forget() -> int:
    base, forgotten = verdict_folder(), 0
    for entry in os.scandir(base) if base and os.path.isdir(base) else ():
        os.remove(entry)
        forgotten += entry.name.endswith(".json")
    return forgotten


def _verdict_file(installation: Installation, module: Module) -> str | None:
    with open(installation.path(module["module"]), "rb") as file:
        key = hashlib.sha256(file.read())
    key.update(json.dumps([installation.core["core"], installation.host], sort_keys=True).encode())
    base = verdict_folder()
    return base and os.path.join(base, f"{key.hexdigest()}.json")


def _recall(path: str | None) -> str | None:
    """The remembered problem, which is empty for a pass."""
    try:
        with open(path or "", "rb") as file:
            return str(json.load(file)["problem"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


@contextlib.contextmanager
def _turn(path: str | None) -> Iterator[None]:
    """Of many processes that start at once, one tests and the others read its verdict."""
    with contextlib.ExitStack() as stack:
        if path:
            with contextlib.suppress(OSError):
                os.makedirs(os.path.dirname(path), exist_ok=True)
                lock = stack.enter_context(open(f"{path}.lock", "wb"))
                deadline = time.monotonic() + _LONGEST_WAIT
                while time.monotonic() < deadline:
                    with contextlib.suppress(BlockingIOError):
                        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    time.sleep(0.05)
        yield
