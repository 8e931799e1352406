"""bench.json. Speeds are compared only within a round, as a machine's own speed drifts."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Literal, Self

from pydantic import BaseModel

Phase = Literal["prompt", "generation"]
PHASES: tuple[Phase, ...] = ("prompt", "generation")
# Slower: three rounds in four are below this, in one case or in the mean of all.
_ONE_CASE = 0.93
_ALL_CASES = 0.97


class Spread(BaseModel):
    """The median of the rounds, and their quartiles."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        low, median, high = statistics.quantiles(values, method="inclusive")
        return cls(median=median, low=low, high=high)

    def __str__(self) -> str:
        return f"{self.median:.2f} ({self.low:.2f} to {self.high:.2f})"


class Case(BaseModel):
    model: str
    type: str
    phase: Phase
    bytes_a_token: int
    # By contestant, one for each round.
    tokens_a_second: dict[str, list[float]] = {}
    # Older results have none of the rest.
    # By rival, with the reason.
    not_run: dict[str, str] = {}
    # Of a weight and an activation, for each token of the prompt.
    products_a_token: int = 0
    # The machine's, one for each round: products a second for a prompt, or else bytes a second.
    limits: list[float] = []

    @property
    def label(self) -> str:
        return f"{self.model} {self.type} {self.phase}"

    def speed(self, contestant: str) -> float:
        return statistics.median(self.tokens_a_second[contestant])

    def share_of_limit(self, contestant: str) -> Spread | None:
        if not self.limits:
            return None
        work = self.products_a_token if self.phase == "prompt" else self.bytes_a_token
        rounds = zip(self.tokens_a_second[contestant], self.limits, strict=True)
        return Spread.of([speed * work / limit for speed, limit in rounds])


class Comparison(BaseModel):
    contestant: str
    baseline: str
    # By each case's label.
    ratios: dict[str, Spread]
    geometric_mean: Spread
    # The cases that the baseline could not run, which the mean leaves out.
    not_run: list[str] = []

    @classmethod
    def of(cls, cases: Sequence[Case], contestant: str, baseline: str) -> Self:
        ratios = {}
        not_run = [case.label for case in cases if baseline in case.not_run]
        for case in (case for case in cases if baseline not in case.not_run):
            speeds = case.tokens_a_second[contestant], case.tokens_a_second[baseline]
            ratios[case.label] = [ours / theirs for ours, theirs in zip(*speeds, strict=True)]
        means = [statistics.geometric_mean(one) for one in zip(*ratios.values(), strict=True)]
        return cls(
            contestant=contestant,
            baseline=baseline,
            ratios={label: Spread.of(values) for label, values in ratios.items()},
            geometric_mean=Spread.of(means),
            not_run=not_run,
        )

    @property
    def worst(self) -> tuple[str, Spread]:
        return min(self.ratios.items(), key=lambda item: item[1].median)

    @property
    def losses(self) -> Mapping[str, Spread]:
        """Those that are beyond the noise of this run."""
        found = {label: ratio for label, ratio in self.ratios.items() if ratio.high < _ONE_CASE}
        mean = self.geometric_mean
        return found | ({"the geometric mean": mean} if mean.high < _ALL_CASES else {})


class SharedCase(BaseModel):
    """Generation with too many threads, against the best number and against the native build."""

    label: str
    contestant: str
    of_best: Spread
    of_native: Spread | None


class Entrant(BaseModel):
    about: str
    # As llama.cpp reports them.
    features: str


class Results(BaseModel):
    format_version: Literal[1] = 1
    name: str
    version: str
    commit: str
    cpu: str
    threads: int
    rounds: int
    prompt_tokens: int
    generated_tokens: int
    # Of reading as much as the last case's model holds, in bytes a second.
    bandwidth: Spread
    # The instruction that sets the prompts' limit, if that was measured.
    dot_product: str | None = None
    contestants: dict[str, Entrant]
    # With the reason.
    not_run: dict[str, str]
    cases: list[Case]
    comparisons: list[Comparison]
    # Older results have none.
    shared: list[SharedCase] = []
    # By variant: where it has lost against the earlier release.
    slower: dict[str, dict[str, Spread]]
    # By model and contestant, in bytes. Older results have none.
    peak_memory: dict[str, dict[str, int]] = {}

    def limit(self, phase: Phase) -> Spread | None:
        """Over all the models and rounds."""
        limits = [limit for case in self.cases if case.phase == phase for limit in case.limits]
        return Spread.of(limits) if limits else None
