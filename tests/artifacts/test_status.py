"""The rules of evidence, by example and as properties."""

import dataclasses
import itertools
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llamaship.artifacts.evidence import EvidenceStore, Record, Result, Subject
from llamaship.artifacts.status import Expected, judge
from llamaship.errors import InputError

SUBJECT = Subject(check="smoke", variant="avx2", core="c", module="m", rules="r")
EXPECTED = Expected(SUBJECT, required_cases=("a", "b"))
A = Result(group="types", case="a", metric="error", error=1e-4, threshold=1e-3, basis="1")
B = A.model_copy(update={"case": "b"})
WRONG = A.model_copy(update={"error": 1.0, "problem": "error 1"})
CRASH = Result(group="types", case="a", problem="crashed", stopped=True, basis="1")
UNRUN = Result(group="types", case="a", skipped="not run after the failure")
EXCUSED = Result(group="types", case="a", skipped="known limit: a slip (error 1)")
WORST_FIRST = ["failed", "unverified", "emulated", "passed"]
START = datetime(2030, 1, 1, tzinfo=UTC)
MINUTES = itertools.count()


def record(*results, machine="native", cpu="Haswell", minute=None, flags=(), **subject):
    """Each is later than the one before it, unless it is given a minute."""
    return Record(
        subject=SUBJECT.model_copy(update=subject),
        machine=machine,
        cpu=cpu,
        cpu_flags=flags,
        time=START + timedelta(minutes=next(MINUTES) if minute is None else minute),
        seconds=1,
        results=results,
    )


def status(*records, **matrix):
    return judge(records, dataclasses.replace(EXPECTED, **matrix)).status


def changed(result, **fields):
    return result.model_copy(update=fields)


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([], "unverified"),
        ([record(A, B, check="audit")], "unverified"),
        ([record(A, B, machine="qemu")], "emulated"),
        ([record(A, B, machine="translated")], "emulated"),
        ([record(A, machine="qemu"), record(A, B)], "passed"),
        ([record(WRONG, machine="qemu"), record(A, B)], "failed"),
        ([record(A, B), record(WRONG, check="audit", variant="core", module=None)], "failed"),
    ],
)
def test_each_status(records, expected):
    assert status(*records) == expected


@pytest.mark.parametrize("machine", ["native", "qemu"])
def test_a_record_with_no_cases_earns_nothing(machine):
    assert status(record(machine=machine), required_cases=()) == "unverified"


def test_passed_needs_every_required_case():
    assert status(record(A)) == status(record(UNRUN, B)) == "unverified"
    assert judge([record(A)], EXPECTED).reason == "has run only some of the required cases"
    assert status(record(A, B), record(A)) == "passed"


def test_a_case_within_a_known_limit_is_not_counted_as_right():
    found = record(EXCUSED, Result(group="module", case="a"), B)
    assert found.judged == {"b"}
    reason = judge([found], EXPECTED).reason
    assert reason == "ran on real hardware, and is wrong within known limits"


def test_only_a_later_pass_of_that_case_there_clears_a_crash():
    assert status(record(CRASH), record(A, B)) == "passed"
    assert status(record(A, B), record(CRASH)) == "failed"
    assert status(record(CRASH), record(UNRUN, B)) == "failed"
    assert status(record(CRASH), record(B)) == "failed"
    assert status(record(CRASH), record(A, B, cpu="Zen")) == "failed"
    assert status(record(CRASH, machine="qemu"), record(A, B)) == "failed"


def test_wrong_output_outlasts_running_again_and_changes_to_the_gates_code():
    assert status(record(WRONG, B), record(A, B)) == "failed"
    assert status(record(WRONG, B, rules="older code"), record(A, B)) == "failed"
    assert status(record(WRONG, B), record(A, changed(B, threshold=0.5, basis="2"))) == "failed"


@pytest.mark.parametrize("change", [{"threshold": 2e-3}, {"basis": "2"}])
def test_wrong_output_gives_way_to_a_pass_there_under_other_terms(change):
    wrong = record(WRONG, B, rules="older")
    assert status(wrong, record(changed(A, **change), B)) == "passed"
    assert status(wrong, record(changed(A, **change), B, cpu="Zen")) == "failed"


def test_wrong_output_from_before_bases_were_recorded_still_stands():
    assert status(record(changed(WRONG, basis=None), B), record(A, B)) == "failed"


def test_a_known_limit_excuses_wrong_output_and_nothing_else():
    assert status(record(WRONG, B), record(EXCUSED, B), known_limits=["[a]"]) == "passed"
    assert status(record(WRONG, B), known_limits=["a"]) == "unverified"
    assert status(record(CRASH), known_limits=["a"]) == "failed"
    assert status(record(changed(WRONG, group="module")), known_limits=["a"]) == "failed"


def test_a_waiver_excuses_its_own_type():
    gap = record(Result(group="types", case="coverage", weight_type="q9_Z", problem="lacks"))
    assert status(gap, record(A, B), waived_types=["q9_Z"]) == "passed"
    assert status(gap, record(A, B), waived_types=["q9_Y"]) == "failed"


def test_a_machine_that_the_loader_avoids_counts_neither_way():
    fault = {"reason": "", "with_flags": ["aes"], "without_flags": [], "sve_bits_other_than": []}
    avoiding = {"name": "avx2", "rank": 0, "needs": [], "known_faults": [fault]}
    there = [record(WRONG, flags=["aes"]), record(A, B, flags=["aes"], cpu="Zen")]
    assert (status(*there), status(*there, candidate=avoiding)) == ("failed", "unverified")


def test_a_check_of_the_matrix_counts_while_the_matrix_has_it():
    broken = record(WRONG, check="own", rules="o")
    assert status(record(A, B), broken, own_checks=["a"]) == "failed"
    assert status(record(A, B), broken, own_checks=[]) == "passed"
    assert status(record(A, B), broken, record(A, check="own"), own_checks=["a"]) == "passed"


@pytest.mark.parametrize("key", ["core", "module", "variant"])
def test_evidence_counts_only_for_its_own_files(tmp_path, key):
    store = EvidenceStore(tmp_path)
    own = store.add(record(WRONG, rules="older"))
    other = store.add(record(A, B, **{key: "other"}))
    assert store.about(SUBJECT) == [own]
    assert status(other) == "unverified"


def test_a_pass_counts_only_under_the_gates_present_rules():
    assert status(record(A, B, rules="older")) == "unverified"


def test_a_damaged_record_is_not_passed_over(tmp_path):
    store = EvidenceStore(tmp_path)
    store.add(record(WRONG))
    next(tmp_path.rglob("*.json")).write_text("")
    with pytest.raises(InputError, match="is damaged"):
        store.about(SUBJECT)


GOOD = [A, B, changed(A, basis="2"), changed(A, threshold=1.0), UNRUN, EXCUSED]
BAD = [WRONG, CRASH, changed(WRONG, case="b"), changed(CRASH, case="b")]


def records_of(results):
    return st.builds(
        lambda found, **rest: record(*found, **rest),
        results,
        machine=st.sampled_from(["native", "qemu", "translated"]),
        minute=st.integers(0, 4),
        rules=st.sampled_from(["r", "r", "older"]),
        check=st.sampled_from(["smoke", "smoke", "smoke", "audit", "own"]),
    )


some_good = st.lists(st.sampled_from(GOOD), max_size=4)
failing = records_of(st.builds(lambda good, bad: [*good, bad], some_good, st.sampled_from(BAD)))
histories = st.lists(records_of(some_good) | records_of(st.just([A, B])) | failing, max_size=6)
matrices = st.fixed_dictionaries(
    {"known_limits": st.sampled_from([[], ["a"]]), "own_checks": st.sampled_from([[], ["a", "b"]])}
)


@given(histories, matrices, st.randoms(use_true_random=False))
def test_neither_order_nor_copies_matter(records, matrix, random):
    expected = dataclasses.replace(EXPECTED, **matrix)
    shuffled = random.sample(records * 2, 2 * len(records))
    assert judge(shuffled, expected) == judge(records, expected)


@given(histories, failing, matrices)
def test_one_more_failure_never_improves_a_status(records, failure, matrix):
    before = WORST_FIRST.index(status(*records, **matrix))
    assert WORST_FIRST.index(status(*records, failure, **matrix)) <= before


@given(histories, matrices)
def test_the_records_that_a_release_keeps_give_the_same_status(records, matrix):
    verdict = judge(records, dataclasses.replace(EXPECTED, **matrix))
    assert status(*verdict.records, **matrix) == verdict.status


@given(histories)
def test_only_a_clean_run_on_real_hardware_gives_passed(records):
    rest = [r for r in records if r.machine != "native" or r.failures]
    assert status(*rest) != "passed"


@given(histories, st.integers(1, 3))
def test_no_number_of_reruns_clears_wrong_output(records, reruns):
    history = [r for r in records if r.subject.check != "smoke" or r.machine != "native"]
    again = [record(A, B, minute=10 + number) for number in range(reruns)]
    assert status(*history, record(WRONG, B, minute=9), *again) == "failed"


@pytest.mark.parametrize("group", ["commit", "coverage"])
def test_a_fault_of_the_commit_stands_until_other_rules_let_its_case_through(group):
    shared = changed(WRONG, group=group)
    assert status(record(shared, B), record(A, B)) == "failed"
    assert status(record(shared, B, rules="before"), record(EXCUSED, B)) == "passed"
    assert status(record(shared, WRONG, B, rules="before"), record(EXCUSED, B)) == "failed"
