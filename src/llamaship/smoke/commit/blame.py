"""Whose fault a failed case is: the variant's, or that of the commit that it was built from."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from llamaship.artifacts.evidence import OF_THE_COMMIT, Result, Skip
from llamaship.config.accepted import Fault, model_of
from llamaship.smoke.cases.case import PLAIN_BUILD, Case, worst_share
from llamaship.smoke.commit.plain import Answer


@dataclass(frozen=True)
class Blame:
    # The plain build's answer, if it can be had here.
    ask: Callable[[Case], Answer | None] = lambda case: None
    accepted: Mapping[str, Fault] = field(default_factory=dict)
    # The hash of the commit's files.
    tree: str = ""

    def assigned(self, case: Case) -> Case:
        """The case, with a judge that goes on to the plain build when the output is wrong."""
        if not case.versus:
            return case
        if (fault := self.accepted.get(model_of(case.name))) and fault.covers(self.tree, None):
            answer = self.ask(case)
            if answer and answer.problem:
                limit = case.result(skipped=f"{Skip.KNOWN_LIMIT}{fault.reason} ({answer.problem})")
                return replace(case, steps=[], judge=lambda *_: [limit], computes=False)
        return replace(case, judge=lambda _, replies: self._judge(case, replies))

    def of_stop(self, case: Case, stop: Result) -> Result:
        """For a case that crashed, or that the runtime refused."""
        answer = self.ask(case) if case.versus else None
        if not answer:
            return stop
        if not answer.problem:
            return _of_the_build(stop, "runs it")
        problem = f"{stop.problem}. So does {PLAIN_BUILD}: the commit is at fault, not this build"
        return stop.model_copy(update={"group": OF_THE_COMMIT, "problem": problem})

    def _judge(self, case: Case, replies: Sequence[bytes]) -> Iterator[Result]:
        assert case.versus
        results = list(case.judge(case, replies))
        answer = self.ask(case) if any(result.problem for result in results) else None
        if not answer or answer.problem:
            yield from results
            return
        of_plain = [result for result in case.judge(case, answer.replies) if result.problem]
        if not of_plain:
            yield from (_of_the_build(result, "is right") for result in results)
            return
        faithful = case.versus(case, replies, answer.replies)
        yield from (_of_the_build(result, "is wrong in another way") for result in faithful)
        worst = max(of_plain, key=lambda result: worst_share([result]))
        share = worst_share([worst])
        fault = self.accepted.get(model_of(case.name))
        if fault and fault.covers(self.tree, share if math.isfinite(share) else None):
            yield case.result(skipped=f"{Skip.KNOWN_LIMIT}{fault.reason} ({worst.problem})")
        else:
            problem = f"{worst.problem}, in {PLAIN_BUILD} too: the commit is at fault"
            yield worst.model_copy(update={"group": OF_THE_COMMIT, "problem": problem})


def _of_the_build(result: Result, how: str) -> Result:
    if not result.problem:
        return result
    problem = f"{result.problem}. This build is at fault: {PLAIN_BUILD} {how}"
    return result.model_copy(update={"problem": problem})
