"""Drives the core's runner, a child that does steps in order. runner.c has the protocol."""

from __future__ import annotations

import contextlib
import os
import signal
import struct
import subprocess
from collections.abc import Callable, Sequence
from typing import NamedTuple

_OUT_OF_MEMORY = 3
# What C++, ggml, CUDA, cuBLAS and Vulkan say when memory is short, or a card is full or taken.
_STARVED = (
    *("bad_alloc", "failed to allocate", "failed to map segment", "Cannot allocate"),
    *("out of memory", "busy or unavailable", "OutOfDeviceMemory", "OutOfHostMemory"),
    *("ALLOC_FAILED", "resource allocation failed", "NOT_INITIALIZED", "was not initialized"),
)
_WINDOWS_CRASHES = {
    0xC000_0005: "Access violation",
    0xC000_001D: "Illegal instruction",
    0xC000_0135: "A DLL is missing",
}

Launch = Callable[[Sequence[str], bytes, float], "subprocess.CompletedProcess[bytes]"]


class Outcome(NamedTuple):
    """One reply for each step that succeeded, and what stopped the rest."""

    replies: list[bytes]
    problem: str | None = None
    # The machine's circumstances stopped it, so this says nothing for certain about the module.
    circumstantial: bool = False


def step(verb: str, data: bytes | str = b"", *numbers: int) -> bytes:
    payload = os.fsencode(data)
    a, b, c = (*numbers, 0, 0, 0)[:3]
    return f"{verb} {a} {b} {c} {len(payload)}\n".encode() + payload


def token_bytes(tokens: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(tokens)}i", *tokens)


def open_steps(path: str, **options: int) -> list[bytes]:
    return [*(step("option", name, value) for name, value in options.items()), step("open", path)]


def launch(
    command: Sequence[str], script: bytes, timeout: float
) -> subprocess.CompletedProcess[bytes]:
    # ggml would attach a debugger on a failed assertion, and its other variables change kernels.
    env = {k: v for k, v in os.environ.items() if not k.startswith(("GGML_", "LLAMA_", "MTMD_"))}
    env["GGML_NO_BACKTRACE"] = "1"
    # From a program with no console, Windows would open one.
    pipe = subprocess.PIPE
    flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    child = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, creationflags=flags
    )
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
        replies = _parse(expired.stdout or b"").replies
        return Outcome(replies, f"hung: no answer within {timeout:.0f} s", True)
    except OSError as error:
        return Outcome([], f"could not start: {error}", True)
    outcome = _parse(done.stdout)
    if not outcome.problem and done.returncode == 0 and len(outcome.replies) == len(steps):
        return outcome
    errors = done.stderr.decode(errors="replace")
    # Linux kills a process when memory runs out.
    starved = done.returncode == -9 or any(s in f"{errors}{outcome.problem}" for s in _STARVED)
    if outcome.problem:
        return outcome._replace(circumstantial=outcome.circumstantial or starved)
    # CUDA names the cause some lines before ggml aborts.
    lines = errors.strip().splitlines()
    lines = [line for line in lines if "CUDA error: " in line] or lines
    said = f" ({lines[-1][:300]})" if lines else ""
    return Outcome(outcome.replies, f"crashed: {describe_exit(done.returncode)}{said}", starved)


def describe_exit(status: int) -> str:
    if status >= 0xC000_0000:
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
            return Outcome(replies, f"failed: {message}", int(status) == _OUT_OF_MEMORY)
        replies.append(payload)
    return Outcome(replies)
