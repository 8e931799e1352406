"""Has libggml start the runner, a child that does steps in order. runner.c has the protocol."""

from __future__ import annotations

import ctypes
import enum
import itertools
import json
import os
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._errors import LoadError
from .asking import interruptible, last_error


class Stop(enum.Enum):
    """How a run ended early. Each value is as a report has it."""

    COULD_NOT_START = "could not start"
    OUT_OF_RESOURCES = "out of resources"
    INTERRUPTED = "interrupted"
    HUNG = "hung"
    REFUSED = "failed"
    CRASHED = "crashed"


_VERBS = {Stop.OUT_OF_RESOURCES: "ran out of resources", Stop.INTERRUPTED: "was interrupted"}


class Failure(NamedTuple):
    stop: Stop
    detail: str
    # The shim's status, if it refused.
    status: int = 0

    @property
    def circumstantial(self) -> bool:
        """The machine stopped it, so this says nothing for certain about what was run."""
        return self.stop not in (Stop.REFUSED, Stop.CRASHED)

    def __str__(self) -> str:
        return f"{_VERBS.get(self.stop, self.stop.value)}: {self.detail}"


class Outcome(NamedTuple):
    """One reply for each step that succeeded, and what stopped the rest."""

    replies: list[bytes]
    problem: Failure | None = None


# Takes the steps, and a time limit.
Runner = Callable[[Sequence[bytes], float], Outcome]


def step(verb: str, data: bytes | str = b"", *numbers: int) -> bytes:
    payload = os.fsencode(data)
    a, b, c = (*numbers, 0, 0, 0)[:3]
    return f"{verb} {a} {b} {c} {len(payload)}\n".encode() + payload


def token_bytes(tokens: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(tokens)}i", *tokens)


def open_steps(path: str, **options: int) -> list[bytes]:
    return [*(step("option", name, value) for name, value in options.items()), step("open", path)]


def run_steps(shim: ctypes.CDLL, steps: Sequence[bytes], seconds: float) -> Outcome:
    script = b"".join(steps)
    sizes = ctypes.c_int64(len(script)), ctypes.c_int64(len(steps)), ctypes.c_double(seconds)
    answer = ctypes.c_void_p()
    length = ctypes.c_int64()
    results = ctypes.byref(answer), ctypes.byref(length)
    if interruptible(lambda waiting: shim.lrt_private_run_steps(script, *sizes, waiting, *results)):
        raise LoadError(os.fsdecode(last_error(shim)))
    heading, _, data = ctypes.string_at(answer, length.value).partition(b"\n")
    found = json.loads(heading.decode(errors="replace"))
    ends = itertools.accumulate(found["sizes"], initial=0)
    replies = [data[start:end] for start, end in itertools.pairwise(ends)]
    if not found["stop"]:
        return Outcome(replies)
    return Outcome(replies, Failure(Stop(found["stop"]), found["detail"], found["status"]))
