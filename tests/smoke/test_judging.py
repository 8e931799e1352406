import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from llamaship.smoke.canaries.catalogue import Canary, WeightType
from llamaship.smoke.canaries.models import TestModels
from llamaship.smoke.canaries.weights import matrix_shapes, wrong_types
from llamaship.smoke.cases.case import Case
from llamaship.smoke.cases.kernels import coverage
from llamaship.smoke.cases.real import answer_problems
from llamaship.smoke.runner import run
from llamaship.smoke.thresholds import CPU

EXPECTED = np.random.RandomState(0).standard_normal((64, 512))
NOISY = EXPECTED + np.random.RandomState(1).normal(0, 0.02, EXPECTED.shape)


def changed(place, value):
    found = NOISY.copy()
    found[place] = value
    return found


@pytest.mark.parametrize(
    ("found", "failing"),
    [
        (NOISY, set()),
        (NOISY * 1.01, {"scale"}),
        (changed((7, 3), EXPECTED[7, 3] + 0.5), {"spike"}),
        (changed(63, EXPECTED[63] + 0.08), {"error"}),
        (changed((0, 0), np.nan), {"error", "scale", "spike"}),
        (NOISY[:-1], {"error", "scale", "spike"}),
    ],
)
def test_each_metric_finds_its_own_kind_of_fault(found, failing):
    pairs = [(1, NOISY[:1], EXPECTED[:1]), (64, found, EXPECTED)]
    results = Case("types", "a", [], None).compare(pairs, CPU.limits["8-bit by 256"], "NumPy")
    assert {(r.metric, r.batch) for r in results if r.problem} == {(name, 64) for name in failing}


ANSWER = [b" " + word for word in b"An apple is a fruit that grows on a tree in many lands".split()]


@pytest.mark.parametrize(
    ("pieces", "problems"),
    [
        (ANSWER, []),
        (ANSWER[:5], ["the answer stops after 5 tokens"]),
        (ANSWER[:5] * 4, ["the answer loops"]),
        ([*ANSWER, b"\xe6\x9e"], ["the answer holds invalid UTF-8"]),
        ([piece[::-1] for piece in ANSWER], ["the answer does not mention 'fruit'"]),
    ],
)
def test_the_answer(pieces, problems):
    assert list(answer_problems(pieces, "fruit")) == problems


def test_a_new_type_fails_unless_waived(tmp_path):
    models = TestModels(
        tmp_path, {name: WeightType(name, 0, 1, 1) for name in ("q4_0", "i8", "q9_Z")}
    )
    (result,) = coverage(models, {})
    assert result.weight_type == "q9_Z"
    assert "the gate lacks" in result.problem
    (result,) = coverage(models, {"q9_Z": "no model uses it"})
    assert (result.problem, result.skipped) == (None, "waived: no model uses it")


def test_a_canary_that_fell_back_to_another_type_is_noticed():
    canary = Canary("llama", "q4_K")
    types = dict.fromkeys(matrix_shapes(canary), "q4_K") | {"output.weight": "q5_0"}
    listing = "".join(f"{name} {kind}\n" for name, kind in types.items())
    assert wrong_types(listing, canary) == {"output.weight": "q5_0"}


@given(st.lists(st.binary(max_size=20), min_size=1, max_size=5), st.integers(0, 40))
def test_output_that_is_cut_short_is_never_a_pass(replies, lost):
    whole = b"".join(b"0 %d\n%s" % (len(reply), reply) for reply in [b"a greeting", *replies])
    done = subprocess.CompletedProcess([], 0, whole[: max(0, len(whole) - lost)], b"")
    outcome = run("runner", [b""] * len(replies), 1, lambda *_: done)
    assert outcome.replies == replies[: len(outcome.replies)]
    assert (outcome.problem is None) == (lost == 0)
