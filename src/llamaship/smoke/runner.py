"""Drives the core's runner, also behind an emulator. runner.c has the protocol."""

import contextlib
import json
import os
import re
import signal
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from llamaship.loader._load.steps import Failure, Outcome, Stop, step
from llamaship.tables.messages import OUT_OF_RESOURCE_MESSAGES

_OUT_OF_MEMORY = 3
# These come from the user, a closed terminal or a sandbox, and the next from a limit.
_INTERRUPTIONS = ("HUP", "INT", "QUIT", "KILL", "PIPE", "TERM", "USR1", "USR2", "SYS")
_LIMITS = ("XCPU", "XFSZ")
_FIRST_WINDOWS_CRASH = 0xC000_0000
_WINDOWS_CRASHES = {
    0xC000_0005: "Access violation",
    0xC000_001D: "Illegal instruction",
    0xC000_0135: "A DLL is missing",
}

Launch = Callable[[Sequence[str], bytes, float], subprocess.CompletedProcess[bytes]]


def start(command: Sequence[str]) -> subprocess.Popen[bytes]:
    # ggml would attach a debugger on a failed assertion, and its other variables change kernels.
    env = {k: v for k, v in os.environ.items() if not k.startswith(("GGML_", "LLAMA_", "MTMD_"))}
    env["GGML_NO_BACKTRACE"] = "1"
    # From a program with no console, Windows would open one.
    pipe = subprocess.PIPE
    flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    return subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, creationflags=flags
    )


def launch(
    command: Sequence[str], script: bytes, timeout: float
) -> subprocess.CompletedProcess[bytes]:
    child = start(command)
    try:
        output, errors = child.communicate(script, timeout)
    except BaseException:
        child.kill()
        # Stuck inside a driver, a process cannot even be killed; subprocess.run would wait for it.
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.communicate(timeout=2)
        raise
    return subprocess.CompletedProcess(command, child.returncode, output, errors)


def run(runner: str, steps: Sequence[bytes], timeout: float, how: Launch = launch) -> Outcome:
    """Unlike libggml, it takes a crash after the last reply for a failure too."""
    try:
        done = how([runner], b"".join(steps), timeout)
    except subprocess.TimeoutExpired as expired:
        hung = Failure(Stop.HUNG, f"no answer within {timeout:.0f} s")
        return Outcome(_parse(expired.stdout or b"").replies[1:], hung)
    except OSError as error:
        return Outcome([], Failure(Stop.COULD_NOT_START, str(error)))
    # The first reply is the runner's greeting.
    replies, refusal = _parse(done.stdout)
    if not refusal and done.returncode == 0 and len(replies) == 1 + len(steps):
        return Outcome(replies[1:])
    errors = done.stderr.decode(errors="replace")
    failure = refusal or _ending(done.returncode, errors, has_started=bool(replies))
    if any(message in errors + failure.detail for message in OUT_OF_RESOURCE_MESSAGES):
        failure = failure._replace(stop=Stop.OUT_OF_RESOURCES)
    return Outcome(replies[1:], failure)


def _ending(status: int, errors: str, *, has_started: bool) -> Failure:
    # These name the cause some lines before ggml aborts.
    lines = errors.strip().splitlines()
    lines = [line for line in lines if re.search("(CUDA|ROCm) error: ", line)] or lines
    detail = describe_exit(status) + (f" ({lines[-1][:300]})" if lines else "")
    for names, stop in ((_INTERRUPTIONS, Stop.INTERRUPTED), (_LIMITS, Stop.OUT_OF_RESOURCES)):
        if any(-status == getattr(signal, f"SIG{name}", None) for name in names):
            return Failure(stop, detail)
    has_exited = 0 <= status < _FIRST_WINDOWS_CRASH
    return Failure(Stop.COULD_NOT_START if has_exited and not has_started else Stop.CRASHED, detail)


def json_step(verb: str, **values: object) -> bytes:
    """A path's bytes stay as they are."""
    return step(verb, json.dumps(values, ensure_ascii=False))


def report_of(runner: Path, timeout: float, **options: object) -> dict[str, Any]:
    """That of libggml's choice, with none of the user's settings. Without one, an OSError."""
    request = json.dumps({"format_version": 1, **options}, ensure_ascii=False)
    done = launch([str(runner), "report"], os.fsencode(request), timeout)
    if done.returncode:
        raise OSError(f"the runner {_ending(done.returncode, '', has_started=True)}")
    return dict(json.loads(os.fsdecode(done.stdout)))


def describe_exit(status: int) -> str:
    if status >= _FIRST_WINDOWS_CRASH:
        return _WINDOWS_CRASHES.get(status, f"exception {status:#x}")
    return (signal.strsignal(-status) if status < 0 else None) or f"exit status {status}"


def _parse(output: bytes) -> Outcome:
    replies: list[bytes] = []
    start = 0
    while (end := output.find(b"\n", start)) >= 0:
        status, _, length = output[start:end].partition(b" ")
        if not (status.isdigit() and length.isdigit()) or end + int(length) >= len(output):
            break
        start = end + 1 + int(length)
        payload = output[end + 1 : start]
        if int(status) != 0:
            message = payload.decode(errors="replace")
            stop = Stop.OUT_OF_RESOURCES if int(status) == _OUT_OF_MEMORY else Stop.REFUSED
            return Outcome(replies, Failure(stop, message, int(status)))
        replies.append(payload)
    return Outcome(replies)
