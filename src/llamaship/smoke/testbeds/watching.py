"""Runs the runner under a time limit that a busy machine does not use up."""

import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Sequence
from typing import IO

import psutil

from llamaship.smoke.runner import start

_SECONDS_A_LOOK = 0.5


def watched(
    command: Sequence[str], script: bytes, limit: float
) -> subprocess.CompletedProcess[bytes]:
    """It has hung once it has computed, or slept, for `limit` seconds with no further reply.

    The time in which it waits for a CPU does not count.
    """
    child = start(command)
    output = list[bytes]()
    errors = list[bytes]()
    pipes = [
        threading.Thread(target=_write, args=(child.stdin, script), daemon=True),
        threading.Thread(target=_read, args=(child.stdout, output), daemon=True),
        threading.Thread(target=_read, args=(child.stderr, errors), daemon=True),
    ]
    for pipe in pipes:
        pipe.start()
    try:
        if not _ends(child, pipes[1], output, limit):
            raise subprocess.TimeoutExpired(command, limit, b"".join(output))
    except BaseException:
        for process in _family(child):
            with contextlib.suppress(psutil.Error):
                process.kill()
        # Stuck inside a driver, a process cannot even be killed.
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(2)
        raise
    pipes[2].join(limit)
    return subprocess.CompletedProcess(
        command, child.returncode, b"".join(output), b"".join(errors)
    )


def _ends(
    child: subprocess.Popen[bytes], reader: threading.Thread, output: list[bytes], limit: float
) -> bool:
    spent = cpu = 0.0
    replies = 0
    while spent <= limit:
        began = time.monotonic()
        reader.join(_SECONDS_A_LOOK)
        if not reader.is_alive():
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_SECONDS_A_LOOK)
                return True
        passed = time.monotonic() - began
        cpu_before, cpu = cpu, _cpu_seconds(child)
        # Even among very many, a process that can run gets a little of a CPU.
        spent += min(cpu - cpu_before, passed) if cpu > cpu_before else passed
        if len(output) > replies:
            replies = len(output)
            spent = 0
    return False


def _family(child: subprocess.Popen[bytes]) -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(child.pid)
        return [process, *process.children(recursive=True)]
    return []


def _cpu_seconds(child: subprocess.Popen[bytes]) -> float:
    seconds = 0.0
    for process in _family(child):
        with contextlib.suppress(psutil.Error):
            times = process.cpu_times()
            seconds += times.user + times.system
    return seconds


def _write(pipe: IO[bytes], data: bytes) -> None:
    # The runner stops reading at its first error.
    with contextlib.suppress(OSError), pipe:
        pipe.write(data)


def _read(pipe: IO[bytes], chunks: list[bytes]) -> None:
    with pipe:
        while chunk := os.read(pipe.fileno(), 1 << 20):
            chunks.append(chunk)
