"""Runs a short text through the user's model. Each run is a process, so one copy is in memory."""

from __future__ import annotations

import array
import itertools
import os
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

from .._runner import Failure, Outcome, ask, open_steps, step, token_bytes
from .outputs import Rows
from .trace import Node, comparing, read_trace

_TEXT = (
    "The sun rises in the east and sets in the west. There are seven days in a week, and twelve "
    "months in a year. The days of the week are Monday, Tuesday, Wednesday, Thursday, Friday, "
    "Saturday and Sunday. The months are January, February, March, April, May, June and July."
)
# Past 32 tokens a GPU takes its tiled kernels. Single tokens and a few have kernels of their own.
_BATCHES = (33, 1, 4, 1, 1)
_ENDS = tuple(itertools.accumulate(_BATCHES))
UNSUPPORTED = 10
# Many times what the plainest module takes on one CPU, and time for a driver to compile.
_SECONDS = 600
_SECONDS_FOR_A_GIGABYTE = 600


class Subject(NamedTuple):
    name: str
    # The CPU module.
    module: str
    # The steps that then load a GPU's module.
    gpu: Sequence[bytes] = ()


class Output(NamedTuple):
    rows: Rows
    problem: Failure | None


class Runs:
    def __init__(self, runner: str, model: str, gpu_layers: int) -> None:
        self._runner = runner
        self._model = model
        self._opening = open_steps(model, context=256, batch=64, gpu_layers=gpu_layers)
        size = os.path.getsize(model) if os.path.isfile(model) else 0
        self._time_limit = _SECONDS + size / 1e9 * _SECONDS_FOR_A_GIGABYTE
        self._work: list[bytes] = []
        # The token that follows each batch. None for a model that only embeds.
        self.next_tokens: list[int] | None = None

    def prepare(self, subject: Subject) -> Failure | None:
        """Tokenises the text, and finds out whether the model predicts or embeds."""
        steps = [step("tokenize", _TEXT, 1), step("logits", token_bytes([0]))]
        replies, problem = self._run(subject, [], steps)
        if not replies:
            return problem
        known = array.array("i", replies[0]) or [0]
        tokens = list(itertools.islice(itertools.cycle(known), _ENDS[-1] + 1))
        if problem and problem.status == UNSUPPORTED:
            self._work = [step("embed", token_bytes(tokens))]
        else:
            batches = [tokens[end - size : end] for size, end in zip(_BATCHES, _ENDS, strict=True)]
            self._work = [step("logits", token_bytes(batch)) for batch in batches]
            self.next_tokens = [tokens[end] for end in _ENDS]
        return None

    def output(self, subject: Subject) -> Output:
        replies, problem = self._run(subject, [], self._work)
        return Output([array.array("f", reply) for reply in replies], problem)

    def trace(self, subject: Subject, plain: Subject) -> tuple[list[Node], Failure | None]:
        """Each operation, against the plain module's result for the same inputs."""
        with tempfile.TemporaryDirectory() as folder, open(f"{folder}/trace", "w+b") as file:
            before = [comparing(self._model, file.name, plain.module)]
            # Each further single token would take the same kernels.
            problem = self._run(subject, before, self._work[:3]).problem
            return read_trace(file.read()), problem

    def _run(self, subject: Subject, before: Sequence[bytes], work: Sequence[bytes]) -> Outcome:
        loading = [step("module", subject.module), *subject.gpu]
        start = [*loading, *before, *self._opening]
        replies, problem = ask(self._runner, [*start, *work], self._time_limit)
        if problem and len(loading) <= len(replies) < len(loading) + len(before):
            # The disk is full, or the runtime is from before it had this step.
            detail = f"its operations cannot be compared here ({problem.detail})"
            problem = problem._replace(detail=detail, circumstantial=True)
        return Outcome(replies[len(start) :], problem)
