"""Runs a tool with its whole output in a log, and shows the lines that matter when it fails."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from llamaship.errors import InputError, ShipError
from llamaship.loader._messages.urls import without_secrets

_TROUBLE = re.compile(r"\berror\b|\bfatal\b|^FAILED|undefined reference|No space left", re.I)
_CONTEXT = 4
_MOST_LINES = 30
_LONGEST_LINE = 300
# For a compiler, and for one of the gate's processes beside it.
_MEMORY_A_JOB = 1_500_000_000
_running: set[subprocess.Popen[bytes]] = set()


def program(folder: Path, name: str) -> Path:
    return folder / (f"{name}.exe" if sys.platform == "win32" else name)


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _jobs_in_memory() -> int:
    if sys.platform == "win32":
        return usable_cpus()
    return max(1, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // _MEMORY_A_JOB)


def compile_jobs() -> int:
    jobs = os.environ.get("LLAMASHIP_JOBS") or str(min(usable_cpus(), _jobs_in_memory()))
    if not re.fullmatch(r"0*[1-9][0-9]{0,5}", jobs):
        raise InputError(f"LLAMASHIP_JOBS must be a positive number, not {jobs!r}")
    return int(jobs)


@contextlib.contextmanager
def started(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A process that ends with the block, together with all that it started."""
    group = None if sys.platform == "win32" else 0
    options.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen(command, process_group=group, **options) as child:
        try:
            _running.add(child)
            yield child
        finally:
            _running.discard(child)
            _stop(child)


def stop_all() -> None:
    """Ctrl-C reaches only the main thread, and the others wait for their processes."""
    for child in list(_running):
        _stop(child)


def _stop(child: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        if child.poll() is None:
            subprocess.run(["taskkill", "/t", "/f", "/pid", str(child.pid)], check=False)
        return
    # Ninja gives each compiler a process group, and only it can stop them.
    for how in (signal.SIGTERM, signal.SIGKILL):
        # macOS denies a signal to a group whose last process has just ended.
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(child.pid, how)
            child.wait(5)


def run_logged(
    what: str,
    command: Sequence[str | Path],
    log: Path,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    on_line: Callable[[str], None] | None = None,
) -> str:
    arguments = [str(part) for part in command]
    lines = []
    with (
        log.open("ab", buffering=0) as file,
        started(
            arguments, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as child,
    ):
        assert child.stdout is not None
        file.write(os.fsencode(without_secrets(f"$ {shlex.join(arguments)}\n")))
        for line in child.stdout:
            text = line.decode(errors="surrogateescape")
            file.write(without_secrets(text).encode(errors="surrogateescape"))
            lines.append(line.decode(errors="replace").rstrip("\r\n"))
            if on_line:
                on_line(lines[-1])
        status = child.wait()
    if status != 0:
        raise failure(what, lines, log)
    return "\n".join(lines)


def failure(what: str, lines: Sequence[str], log: Path) -> ShipError:
    return ShipError(f"{what} failed:\n{relevant_lines(lines)}\nThe full log is {log}")


def relevant_lines(lines: Sequence[str]) -> str:
    # Before a line is cut, which could leave a password that no longer looks like one.
    lines = [without_secrets(line) for line in lines]
    # Compiler commands are long, and hold words such as -Werror.
    lines = [line for line in lines if len(line) <= 2 * _LONGEST_LINE or " error: " in line]
    wanted = {
        index + offset
        for index, line in enumerate(lines)
        if _TROUBLE.search(line)
        for offset in range(_CONTEXT + 1)
    }
    shown = [line for index, line in enumerate(lines) if index in wanted][:_MOST_LINES]
    return "\n".join(f"  {line[:_LONGEST_LINE]}" for line in shown or lines[-_MOST_LINES:])
