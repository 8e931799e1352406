"""Runs a short text through the user's model. Each run is a process, so one copy is in memory."""

from __future__ import annotations

import array
import itertools
import os
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

from .._load.steps import Failure, Outcome, Runner, Stop, open_steps, step, token_bytes
from . import english
from .outputs import Rows
from .trace import Node, comparing, read_trace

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
    # The switch that makes that GPU compute in full precision, if it has one.
    full_precision: str = ""


class Output(NamedTuple):
    rows: Rows
    problem: Failure | None


class Runs:
    def __init__(self, runner: Runner, model: str, gpu_layers: int) -> None:
        self._runner = runner
        self._model = model
        self._opening = open_steps(model, context=256, batch=64, gpu_layers=gpu_layers)
        size = os.path.getsize(model) if os.path.isfile(model) else 0
        self._time_limit = _SECONDS + size / 1e9 * _SECONDS_FOR_A_GIGABYTE
        self._work: list[bytes] = []
        self._text: Sequence[int] = []
        # Otherwise it only embeds.
        self.predicts = False

    def prepare(self, subject: Subject) -> Failure | None:
        """Tokenises the text, and finds out whether the model predicts or embeds."""
        steps = [step("tokenize", english.TEXT, 1), step("logits", token_bytes([0]))]
        replies, problem = self._run(subject, [], steps)
        if not replies:
            return problem
        self._text = array.array("i", replies[0])[: english.MOST_TOKENS]
        tokens = list(itertools.islice(itertools.cycle(self._text or [0]), _ENDS[-1] + 1))
        if problem and problem.status == UNSUPPORTED:
            self._work = [step("embed", token_bytes(tokens))]
        else:
            batches = [tokens[end - size : end] for size, end in zip(_BATCHES, _ENDS, strict=True)]
            self._work = [step("logits", token_bytes(batch)) for batch in batches]
            self.predicts = True
        return None

    def output(self, subject: Subject) -> Output:
        replies, problem = self._run(subject, [], self._work)
        return Output([array.array("f", reply) for reply in replies], problem)

    def english_score(self, subject: Subject) -> float | None:
        """None for a model that has no such score, or that cannot take the text."""
        if not self.predicts or len(self._text) < 2:
            return None
        work = [step("surprise", token_bytes(self._text))]
        work.append(step("detokenize", token_bytes(self._text[1:])))
        replies, problem = self._run(subject, [], work)
        if problem or not replies[1]:
            return None
        return english.score(array.array("f", replies[0]), len(replies[1]))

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
        replies, problem = self._runner([*start, *work], self._time_limit)
        if problem and len(loading) <= len(replies) < len(loading) + len(before):
            # That step only makes a file.
            detail = f"the operations cannot be written down ({problem.detail})"
            problem = Failure(Stop.OUT_OF_RESOURCES, detail)
        return Outcome(replies[len(start) :], problem)
