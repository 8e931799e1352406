"""Drives the core's runner, a child that does steps in order. runner.c has the protocol."""

from __future__ import annotations

import contextlib
import enum
import os
import signal
import struct
import subprocess
from collections.abc import Callable, Sequence
from typing import NamedTuple

_OUT_OF_MEMORY = 3
# What C++, ggml, CUDA, cuBLAS and Vulkan say when memory is short, or a card is full or taken.
SIGNS_OF_STARVING = (
    *("bad_alloc", "failed to allocate", "failed to map segment", "Cannot allocate"),
    *("out of memory", "busy or unavailable", "OutOfDeviceMemory", "OutOfHostMemory"),
    *("ALLOC_FAILED", "resource allocation failed", "NOT_INITIALIZED", "was not initialized"),
)
# These come from the user, a closed terminal, a sandbox or a limit on memory, time or file size.
# Linux and macOS number SIGSYS and SIGUSR2 each other's way.
OUTSIDE_SIGNALS = (1, 2, 3, 9, 12, 13, 15, 24, 25, 31)
_FIRST_WINDOWS_CRASH = 0xC000_0000
_WINDOWS_CRASHES = {
    0xC000_0005: "Access violation",
    0xC000_001D: "Illegal instruction",
    0xC000_0135: "A DLL is missing",
}

Launch = Callable[[Sequence[str], bytes, float], "subprocess.CompletedProcess[bytes]"]


class Stop(enum.Enum):
    """How a run ended early. Each value is the verb that says so."""

    UNSTARTED = "could not start"
    HUNG = "hung"
    REFUSED = "failed"
    CRASHED = "crashed"


class Failure(NamedTuple):
    stop: Stop
    detail: str
    # The machine's circumstances stopped it, so this says nothing for certain about the module.
    circumstantial: bool = False
    # The process ended by itself, and not by a signal or an exception.
    exited: bool = False
    # The shim's status, if it refused.
    status: int | None = None

    def __str__(self) -> str:
        return f"{self.stop.value}: {self.detail}"


class Outcome(NamedTuple):
    """One reply for each step that succeeded, and what stopped the rest."""

    replies: list[bytes]
    problem: Failure | None = None


def step(verb: str, data: bytes | str = b"", *numbers: int) -> bytes:
    payload = os.fsencode(data)
    a, b, c = (*numbers, 0, 0, 0)[:3]
    return f"{verb} {a} {b} {c} {len(payload)}\n".encode() + payload


def token_bytes(tokens: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(tokens)}i", *tokens)


def open_steps(path: str, **options: int) -> list[bytes]:
    return [*(step("option", name, value) for name, value in options.items()), step("open", path)]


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
    try:
        done = how([runner], b"".join(steps), timeout)
    except subprocess.TimeoutExpired as expired:
        hung = Failure(Stop.HUNG, f"no answer within {timeout:.0f} s", circumstantial=True)
        return Outcome(_parse(expired.stdout or b"").replies, hung)
    except OSError as error:
        return Outcome([], Failure(Stop.UNSTARTED, str(error), circumstantial=True))
    replies, refusal = _parse(done.stdout)
    if not refusal and done.returncode == 0 and len(replies) == len(steps):
        return Outcome(replies)
    errors = done.stderr.decode(errors="replace")
    starved = -done.returncode in OUTSIDE_SIGNALS
    starved = starved or any(s in f"{errors}{refusal}" for s in SIGNS_OF_STARVING)
    if refusal:
        return Outcome(replies, refusal._replace(circumstantial=refusal.circumstantial or starved))
    # CUDA names the cause some lines before ggml aborts.
    lines = errors.strip().splitlines()
    lines = [line for line in lines if "CUDA error: " in line] or lines
    detail = describe_exit(done.returncode) + (f" ({lines[-1][:300]})" if lines else "")
    exited = 0 <= done.returncode < _FIRST_WINDOWS_CRASH
    return Outcome(replies, Failure(Stop.CRASHED, detail, starved, exited))


def ask(runner: str, steps: Sequence[bytes], timeout: float) -> Outcome:
    """As `run`, but only the replies matter: some drivers crash when the process ends."""
    outcome = run(runner, steps, timeout)
    return Outcome(outcome.replies) if len(outcome.replies) == len(steps) else outcome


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
            starved = int(status) == _OUT_OF_MEMORY
            return Outcome(replies, Failure(Stop.REFUSED, message, starved, status=int(status)))
        replies.append(payload)
    return Outcome(replies)
