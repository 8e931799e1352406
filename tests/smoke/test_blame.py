"""The gate's first two questions, on a case whose one reply stands in for a model's output."""

import numpy as np
import pytest

from llamaship.artifacts.evidence import OF_THE_COMMIT, Skip
from llamaship.config.accepted import Fault
from llamaship.smoke.canaries.arithmetic import Arithmetic, half_summed
from llamaship.smoke.cases.case import Case, close_replies, floats
from llamaship.smoke.commit.blame import Blame
from llamaship.smoke.commit.plain import Answer, load_answers, save_answers
from llamaship.smoke.thresholds import CPU

RIGHT = np.random.RandomState(0).standard_normal((4, 64)).astype("<f4")
LIMITS = CPU.limits["exact"]
TREE, LATER = "1" * 40, "2" * 40


def judge(case, replies):
    return case.compare([(4, floats(replies[0], 64), RIGHT)], LIMITS, "NumPy")


CASE = Case("types", "llama-f32/brief", [b"step"], judge, versus=close_replies(64, LIMITS))


def outcome(variant, plain, accepted=None, tree=TREE):
    """Each is a factor on the right output."""
    answer = plain and Answer([(RIGHT * plain).tobytes()])
    faults = {"llama-f32": accepted} if accepted else {}
    case = Blame(lambda _: answer, faults, tree).assigned(CASE)
    results = list(case.judge(case, [(RIGHT * variant).tobytes()]))
    if failures := [result for result in results if result.problem]:
        of_commit = {result.group == OF_THE_COMMIT for result in failures}
        return "commit" if of_commit == {True} else "build"
    return "accepted" if any(result.skip is Skip.KNOWN_LIMIT for result in results) else "right"


@pytest.mark.parametrize(
    ("variant", "plain", "whose"),
    [
        (1, 1, "right"),
        (1.1, 1, "build"),
        (1.1, None, "build"),
        (1.1, 1.1, "commit"),
        (np.nan, np.nan, "commit"),
        (1.2, 1.1, "build"),
        (np.nan, 1.1, "build"),
    ],
)
def test_whose_fault_it_is(variant, plain, whose):
    assert outcome(variant, plain) == whose


def test_an_accepted_fault_hides_no_other():
    # A gain of 1.1 is an error of 0.01, which is 1,000 thresholds.
    fault = Fault(reason="ours", tree=TREE, error=1000)
    assert outcome(1.1, 1.1, fault) == "accepted"
    assert outcome(1.11, 1.1, fault) == "build"
    assert outcome(1.1, 1.1, fault, LATER) == "accepted"
    assert outcome(1.2, 1.2, fault, LATER) == "commit"
    assert outcome(np.nan, np.nan, fault, LATER) == "commit"


def test_a_crash_is_the_commits_only_if_the_plain_build_stops_too():
    stop = CASE.result(problem="crashed: Aborted", stopped=True)
    stops = Blame(lambda _: Answer([], "crashed: Aborted"))
    assert stops.of_stop(CASE, stop).group == OF_THE_COMMIT
    assert "This build is at fault" in Blame(lambda _: Answer([b""])).of_stop(CASE, stop).problem
    accepted = Blame(stops.ask, {"llama-f32": Fault(reason="ours", tree=TREE)}, TREE)
    assert accepted.assigned(CASE).steps == []


def test_answers_travel_whole(tmp_path):
    answers = {"a/b": Answer([b"", b"\0\xff"]), "c": Answer([], "crashed")}
    save_answers(tmp_path / "answers.zip", answers)
    assert load_answers(tmp_path / "answers.zip") == answers


def test_sums_in_half_precision_stall_where_a_half_runs_out_of_digits():
    """Adding 1 to 2048 leaves 2048, so the mean of 4096 ones comes out as a half."""
    scores, values = np.zeros((1, 4096, 4096)), np.ones((1, 4096, 1))
    assert half_summed(scores, values, (4095, 1), Arithmetic(half_sums_below=2)) == {4095: 0.5}
    in_parts = Arithmetic(half_sums_below=2, half_sums_in_parts=True)
    assert half_summed(scores, values, (4095, 1), in_parts) == {4095: 1}
