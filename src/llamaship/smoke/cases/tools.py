"""Runs each of upstream's tools on the real model, from a staged tree."""

import contextlib
import json
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import requests

from llamaship.artifacts.evidence import Result
from llamaship.config.pins import ModelPin
from llamaship.process import relevant_lines, started
from llamaship.smoke.runner import describe_exit

_TIME_LIMIT = 300
_GREEDY = ("--temp", "0", "-n", "24", "-c", "512")


class _WrongError(Exception):
    """The tool ran to its end, and its output is wrong."""


def check_tools(command: Sequence[str], model: Path, pin: ModelPin, scratch: Path) -> list[Result]:
    """`command` starts the program with a CPU module; a tool's name follows it."""
    small = str(scratch / "q8_0.gguf")

    def answered(text: str) -> str:
        if pin.answer_mentions not in text:
            raise _WrongError(f"did not mention {pin.answer_mentions!r}: {text[-300:]!r}")
        return text

    def quantize() -> None:
        _run([*command, "quantize", str(model), small, "Q8_0"], scratch)

    def bench() -> None:
        arguments = "-m", small, "-p", "16", "-n", "4", "-r", "1", "-o", "json"
        rows = json.loads(_run([*command, "bench", *arguments], scratch))
        speeds = [row["avg_ts"] for row in rows]
        if len(speeds) != 2 or min(speeds) <= 0:
            raise _WrongError(f"measured {speeds}")

    def cli() -> None:
        arguments = "-m", small, "-p", pin.question, "--single-turn", *_GREEDY
        answered(_run([*command, "cli", *arguments], scratch))

    def server() -> str:
        with _serving([*command, "server", "-m", small, *_GREEDY], scratch) as (session, url):
            asked = {"messages": [{"role": "user", "content": pin.question}]}
            reply = session.post(f"{url}/v1/chat/completions", json=asked, timeout=_TIME_LIMIT)
            return answered(reply.json()["choices"][0]["message"]["content"])

    return [_result(case) for case in (quantize, bench, cli, server)]


def _result(case: Callable[[], str | None]) -> Result:
    try:
        return Result(group="tools", case=case.__name__, text=case() or None)
    except _WrongError as error:
        return Result(group="tools", case=case.__name__, problem=str(error))
    except (OSError, ValueError, LookupError, subprocess.TimeoutExpired) as error:
        return Result(group="tools", case=case.__name__, problem=str(error), stopped=True)


def _run(command: Sequence[str], cwd: Path) -> str:
    pipe = subprocess.PIPE
    with started(command, cwd=cwd, env=_environment(cwd), stdout=pipe, stderr=pipe) as child:
        output, errors = child.communicate(timeout=_TIME_LIMIT)
    if child.returncode:
        raise _ended(child.returncode, errors)
    return output.decode(errors="replace")


def _ended(status: int, errors: bytes) -> OSError:
    said = relevant_lines(errors.decode(errors="replace").splitlines())
    return OSError(f"ended with {describe_exit(status)}\n{said}")


def _environment(home: Path) -> dict[str, str]:
    """The tools take settings from variables, and from files in the user's folders."""
    kept = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
    return kept | dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(home))


@contextlib.contextmanager
def _serving(command: Sequence[str], cwd: Path) -> Iterator[tuple[requests.Session, str]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*command, "--host", "127.0.0.1", "--port", str(port)]
    url = f"http://127.0.0.1:{port}"
    deadline = time.monotonic() + _TIME_LIMIT
    log = cwd / "log"
    with (
        log.open("wb") as file,
        started(command, cwd=cwd, env=_environment(cwd), stdout=file, stderr=file) as child,
        requests.Session() as session,
    ):
        # A proxy would not reach this machine.
        session.trust_env = False
        while child.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(requests.ConnectionError):
                if session.get(f"{url}/health", timeout=_TIME_LIMIT).ok:
                    break
            time.sleep(0.1)
        if child.returncode is not None:
            raise _ended(child.returncode, log.read_bytes())
        yield session, url
