"""Decides who is at fault, and says it in words."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from .._find.layout import PREFIX
from .._load.steps import Failure, Stop, step
from . import english
from .outputs import Rows, difference, is_finite
from .runs import UNSUPPORTED, Runs, Subject
from .trace import Node

# docs/reference/gate.md has the noise below each of these.
CPU_LIMIT = 5e-4
GPU_LIMIT = 2e-2
# Recent NVIDIA cards round the activations for such weights to the same few bits.
_COARSE_TYPES = ("mxfp4", "nvfp4", "f8")
_COARSE_LIMIT = 0.2
OUTPUT_LIMIT = 0.3
_MODULE_FAILED = 4
# llama.cpp has only these words for a model that is newer than it is.
_SIGNS_OF_A_NEWER_MODEL = ("unknown model architecture", "unknown pre-tokenizer type")


class Verdict(enum.Enum):
    AGREE = "agree"
    # It runs, but there is no second module.
    ALONE = "alone"
    # The modules agree, but the model cannot predict English.
    GIBBERISH = "gibberish"
    RUNTIME = "runtime"
    FILE = "file"
    ARCHITECTURE = "architecture"
    INCONCLUSIVE = "inconclusive"


class Comparison(NamedTuple):
    """Of one module with the plain one."""

    subject: Subject
    problem: Failure | None
    # Of the whole model's output, if there was one.
    difference: float | None
    nodes: Sequence[Node]

    @property
    def first_wrong(self) -> Node | None:
        return next(filter(self._is_wrong, self.nodes), None)

    @property
    def overflows(self) -> bool:
        node = self.first_wrong
        return bool(node and node.loud and self.subject.gpu)

    @property
    def undecided(self) -> bool:
        return bool(self.problem and self.problem.circumstantial and not self.first_wrong)

    @property
    def fault(self) -> str | None:
        node = self.first_wrong
        if self.overflows:
            return f"first goes wrong in {node}: the activations pass 65504, half precision's limit"
        if node and node.error == math.inf:
            return f"first gives NaN or infinity in {node}"
        if node and node.error:
            return f"first differs in {node}, with an error of {node.error:.1e}"
        if self.problem:
            unfinished = [f", in {node}" for node in self.nodes[-1:] if not node.finished]
            return f"{self.problem}{''.join(unfinished)}"
        if self.difference and self.difference > OUTPUT_LIMIT:
            return "gives other output, though each operation is right when it runs alone"
        return None

    def _is_wrong(self, node: Node) -> bool:
        limit = CPU_LIMIT
        if self.subject.gpu:
            limit = _COARSE_LIMIT if node.type.startswith(_COARSE_TYPES) else GPU_LIMIT
        return node.error is not None and node.error > limit


class Finding(NamedTuple):
    verdict: Verdict
    words: str
    # The variables that avoid a wrong module.
    settings: Mapping[str, str] = {}
    comparisons: Sequence[Comparison] = ()
    english_score: float | None = None
    # What kept it from a conclusion.
    stop: Stop | None = None


class Examination:
    def __init__(
        self,
        runs: Runs,
        cpus: Sequence[Subject],
        gpus: Sequence[Subject],
        announce: Callable[[str], None],
    ) -> None:
        """`cpus` go from the chosen module down to the plainest."""
        self._runs = runs
        self._cpus = cpus[:-1]
        self._plain = cpus[-1]
        self._gpus = gpus
        self._announce = announce

    def find(self) -> Finding:
        plain = self._plain
        self._announce("Opening the model")
        if problem := self._runs.prepare(plain):
            return _unopened(problem)
        self._announce(f"Running it on {plain.name}")
        expected, problem = self._runs.output(plain)
        if problem or not is_finite(expected):
            return self._without_reference(problem)
        settings = {}
        compared = []
        for subject in self._cpus:
            compared.append(self._compare(subject, expected))
            if not compared[-1].fault or compared[-1].undecided:
                break
        if compared and compared[0].fault:
            good = plain if compared[-1].fault else compared[-1].subject
            settings[f"{PREFIX}_CPU"] = good.name
        on_gpus = [self._compare(subject, expected) for subject in self._gpus]
        if faulty := [comparison for comparison in on_gpus if comparison.fault]:
            settings |= self._cure_for_gpus(faulty, expected)
        finding = self._conclude([*compared[:1], *on_gpus], settings)
        return finding._replace(comparisons=[*compared, *on_gpus])

    def _compare(self, subject: Subject, expected: Rows) -> Comparison:
        self._announce(f"Running it on {subject.name}")
        found, problem = self._runs.output(subject)
        self._announce(f"Comparing each operation of {subject.name} with {self._plain.name}")
        nodes, later = self._runs.trace(subject, self._plain)
        whole = None if problem else difference(found, expected)
        return Comparison(subject, problem or later, whole, nodes)

    def _cure_for_gpus(self, faulty: Sequence[Comparison], expected: Rows) -> dict[str, str]:
        """A switch is named only if each card is then right."""
        switch = faulty[0].subject.full_precision

        def is_cured(subject: Subject) -> bool:
            steps = [step("variable", f"{switch}=1"), *subject.gpu]
            again = subject._replace(name=f"{subject.name} with {switch}", gpu=steps)
            return not self._compare(again, expected).fault

        if switch and all(each.overflows and is_cured(each.subject) for each in faulty):
            return {switch: "1"}
        return {f"{PREFIX}_GPU": "none"}

    def _conclude(self, in_use: Sequence[Comparison], settings: dict[str, str]) -> Finding:
        faulty = [comparison for comparison in in_use if comparison.fault]
        faults = " ".join(f"{each.subject.name} {each.fault}." for each in faulty)
        if any(not comparison.undecided for comparison in faulty):
            cure = " and ".join(f"{name}={value}" for name, value in settings.items())
            words = f"The runtime is wrong here. {faults} Set {cure} to avoid it."
            return Finding(Verdict.RUNTIME, words, settings)
        if faulty:
            hint = " --gpu-layers puts less of the model on the card." if self._gpus else ""
            return _unfinished(f"The check could not finish. {faults}{hint}", faulty[0].problem)
        names = " and ".join(comparison.subject.name for comparison in in_use)
        verb = "agrees" if len(in_use) == 1 else "agree"
        verdict, words = Verdict.AGREE, f"{names} {verb} with {self._plain.name}."
        if not in_use:
            verdict = Verdict.ALONE
            words = f"It runs on {self._plain.name}, and no plainer module is installed to compare."
        if not self._runs.predicts:
            advice = "Look at the pooling, and at the prefix that the model wants before a text."
            return Finding(verdict, f"{words} {advice}")
        self._announce("Scoring its English")
        score = self._runs.english_score((*self._cpus, self._plain)[0])
        advice = "Look at the chat template and the sampling settings."
        if score is not None and not score <= english.LIMIT:
            verdict = Verdict.GIBBERISH
            advice = (
                f"But the model cannot predict plain English: it takes {score:.1f} bits a byte, "
                f"and a sound one less than {english.LIMIT}. Unless it is not meant for English, "
                "the file is damaged or badly converted: compare its hash with its publisher's."
            )
        return Finding(verdict, f"{words} {advice}", english_score=score)

    def _without_reference(self, problem: Failure | None) -> Finding:
        """The plain module crashed or gave NaN. If the chosen one does too, the file is why."""
        what = f"{self._plain.name} {problem or 'gives NaN'}"
        if problem and (problem.circumstantial or problem.status == UNSUPPORTED):
            return _unfinished(f"The check could not finish. {what}.", problem)
        for subject in self._cpus[:1]:
            self._announce(f"Running it on {subject.name}")
            found, other = self._runs.output(subject)
            if not other and is_finite(found):
                words = f"The model runs on {subject.name}, but cannot be compared: {what}."
                return Finding(Verdict.INCONCLUSIVE, words)
        self._announce("Looking for the first operation that fails")
        nodes, _ = self._runs.trace(self._plain, self._plain)
        failed = (node for node in nodes if not node.finished or math.isnan(node.error or 0))
        where = next((f", first in {node}" for node in failed), "")
        what = f"llama.cpp {problem}" if problem else "it gives NaN"
        words = f"The file is damaged or badly converted: on each CPU module tried, {what}{where}."
        return Finding(Verdict.FILE, words)


def _unfinished(words: str, problem: Failure | None) -> Finding:
    stop = problem.stop if problem and problem.circumstantial else None
    return Finding(Verdict.INCONCLUSIVE, words, stop=stop)


def _unopened(problem: Failure) -> Finding:
    detail = problem.detail.strip().rstrip(".")
    if problem.circumstantial or problem.status in (_MODULE_FAILED, UNSUPPORTED):
        words = f"The model was not examined: the runner {str(problem).rstrip('. ')}."
        return _unfinished(words, problem)
    if any(sign in detail for sign in _SIGNS_OF_A_NEWER_MODEL):
        words = f"This llama.cpp does not know the model, so try a newer release: {detail}."
        return Finding(Verdict.ARCHITECTURE, words)
    if problem.stop is Stop.CRASHED:
        detail = f"llama.cpp {problem}"
    return Finding(Verdict.FILE, f"The file cannot be used: {detail}.")
