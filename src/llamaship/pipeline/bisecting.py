"""Finds the upstream commit that broke some of the gate's cases, or a model."""

import dataclasses
import functools
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from llamaship.artifacts.evidence import NATIVE
from llamaship.builder.builder import Builder
from llamaship.builder.jobs import plan
from llamaship.cache import Cache, digest, file_hash, write_atomically
from llamaship.config.project import Project
from llamaship.config.variants import Variant
from llamaship.errors import ShipError
from llamaship.loader._check.examination import OUTPUT_LIMIT
from llamaship.loader._check.outputs import difference, is_finite
from llamaship.loader._check.runs import Output, Runs, Subject
from llamaship.pipeline.pinning import at_commit
from llamaship.smoke.gate import Gate
from llamaship.smoke.request import Request
from llamaship.smoke.rules import rules_of
from llamaship.smoke.runner import run
from llamaship.source.history import Commit, History

Answer = Literal["good", "bad", "skip"]


def search(count: int, ask: Callable[[int], Answer]) -> range:
    """Of so many commits, the first is good and the last is bad. Returns those that may be the
    first bad one: more than one only if those before the last of them had to be skipped."""
    good, bad = 0, count - 1
    skipped = set()
    while untried := [index for index in range(good + 1, bad) if index not in skipped]:
        middle = (good + bad) / 2
        index = min((abs(index - middle), index) for index in untried)[1]
        match ask(index):
            case "good":
                good = index
            case "bad":
                bad = index
            case "skip":
                skipped.add(index)
    return range(good + 1, bad + 1)


def conclusion(suspects: Sequence[Commit], problem: str) -> list[str]:
    if len(suspects) == 1:
        return [f"The first bad commit is {suspects[0]}", problem]
    heading = "The first bad commit is one of these, of which only the last builds:"
    return [heading, *(f"  {commit}" for commit in suspects), problem]


class Bisection:
    """Every commit is held to the references of the good one, so a change in the core shows too."""

    def __init__(
        self, project: Project, history: History, variant: Variant, test: str | Path, cache: Cache
    ) -> None:
        """`test` is a pattern of cases, or a model."""
        source = project.source.model_copy(update={"git": str(history.repository)})
        self._project = dataclasses.replace(project, source=source)
        self._commits = history.commits
        self._variant = variant
        self._test = test
        self._cache = cache
        self._good = self._builder(history.commits[0])

    def run(self) -> tuple[list[Commit], str]:
        """The commits that may be the first bad one, and what is wrong at the last of them."""
        first, last = self._commits[0], self._commits[-1]
        if problem := self._problem(first):
            raise ShipError(f"the good commit, {first}, is bad too: {problem}")
        if not self._problem(last):
            raise ShipError(f"the bad commit, {last}, is good here")
        found = [self._commits[index] for index in search(len(self._commits), self._ask)]
        return found, self._problem(found[-1])

    def _ask(self, index: int) -> Answer:
        commit = self._commits[index]
        try:
            return "bad" if self._problem(commit) else "good"
        except _Unbuilt as error:
            # It is not remembered: a full disk looks the same.
            self._cache.progress.note(f"skipped: {error}")
            return "skip"

    @functools.cached_property
    def _memory(self) -> Path:
        project = self._good.project
        keys = [plan(project, project.platform, part).key for part in (None, self._variant)]
        test = file_hash(self._test) if isinstance(self._test, Path) else self._test
        return self._cache.root / "bisections" / digest(keys, test, rules_of(project).digest)[:16]

    def _problem(self, commit: Commit) -> str:
        """Empty for a good commit."""
        file = self._memory / f"{commit.name}.json"
        if not file.exists():
            problem = self._try(commit)
            self._cache.progress.note(f"{'bad' if problem else 'good'}: {commit}")
            write_atomically(file, json.dumps(problem))
        return str(json.loads(file.read_bytes()))

    def _builder(self, commit: Commit) -> Builder:
        source = at_commit(self._project, commit.name, self._cache)
        return Builder(dataclasses.replace(self._project, source=source), self._cache)

    @functools.cached_property
    def _references(self) -> Gate:
        return Gate(self._good)

    def _try(self, commit: Commit) -> str:
        try:
            builder = self._builder(commit)
            builder.prepare([self._variant])
            module = builder.module(self._variant)
            gate = Gate(builder, references=self._references)
        except ShipError as error:
            raise _Unbuilt(f"{commit} does not build. {error}") from None
        if isinstance(self._test, Path):
            return self._model_problem(gate, self._test)
        request = Request(machines=(NATIVE,), only=self._test, strict=True)
        records = gate.judge(self._variant, module, request).records
        failures = (result for record in records for result in record.failures)
        return next((f"{result.case}: {result.problem}" for result in failures), "")

    def _model_problem(self, gate: Gate, model: Path) -> str:
        found, problem = self._output(gate, model)
        if problem and problem.circumstantial:
            raise ShipError(f"running {model.name} {problem}")
        if problem or not is_finite(found):
            return f"{model.name} {problem or 'gives NaN'}"
        expected = self._good_output.rows
        if list(map(len, found)) != list(map(len, expected)):
            return f"{model.name} gives output of another size"
        error = difference(found, expected)
        return f"{model.name} is off by {error:.2g}" if error > OUTPUT_LIMIT else ""

    @functools.cached_property
    def _good_output(self) -> Output:
        return self._output(self._references, Path(self._test))

    def _output(self, gate: Gate, model: Path) -> Output:
        with gate.testbed(self._variant) as testbed:
            runs = Runs(
                functools.partial(run, str(testbed.runner)), str(model.absolute()), gpu_layers=-1
            )
            subject = Subject("", str(testbed.module), testbed.gpu.steps if testbed.gpu else ())
            problem = runs.prepare(subject)
            return Output([], problem) if problem else runs.output(subject)


class _Unbuilt(ShipError):
    pass
