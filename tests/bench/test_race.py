"""The order of a race and its failures, with stand-ins for the builds and for the clock."""

import contextlib
from collections import namedtuple
from types import SimpleNamespace

import pytest

from llamaship.bench import race as racing
from llamaship.bench.race import Plan, Race
from llamaship.cache import Cache
from llamaship.errors import ShipError
from llamaship.progress import Progress


class Model(namedtuple("Model", "name type")):
    bytes_a_token = 1
    path = label = property(lambda self: self.type)

    def products_a_token(self, prompt):
        return 1


class Build:
    about = "a stand-in"

    def __init__(self, name, speed=1000, fails=lambda type, job, starts: False):
        self.name, self.speed, self.fails = name, speed, fails
        self.starts = 0
        self.jobs = []

    @contextlib.contextmanager
    def started(self, log):
        self.starts += 1
        process = {}

        def ask(job, model=None, **_):
            assert "ended" not in process
            self.jobs.append(job)
            if self.fails(process.setdefault("type", model), job, self.starts):
                process["ended"] = True
                raise ShipError(f"no {job}")
            return {"open": "features", "peak_memory": 100 - self.starts}.get(job, self.speed)

        yield ask


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Each model takes 10 seconds a round."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)

    def measure(*_):
        clock.now += 10
        return {"generation": 5}

    monkeypatch.setattr(racing, "time", clock)
    monkeypatch.setattr(racing, "measure_limits", measure)

    def race(ours, *rivals, rounds=3, **plan):
        one = Race([ours], rivals, Plan(rounds, 1, 512, **plan), None, Cache(tmp_path, Progress()))
        one.run([Model("m", "A"), Model("m", "B")])
        return one

    return race


@pytest.mark.parametrize(
    ("fails", "missed"),
    [
        (lambda type, job, _: type == "B", {"m B prompt": "no open", "m B generation": "no open"}),
        (lambda type, job, _: (type, job) == ("A", "prompt"), {"m A prompt": "no prompt"}),
        (lambda _, job, starts: (job, starts) == ("prompt", 4), {"m B prompt": "no prompt"}),
    ],
    ids=["a type", "a phase", "in the second round"],
)
def test_a_rival_misses_only_the_cases_that_it_fails(run, fails, missed):
    cases = run(Build("ours"), Build("rival", 500, fails)).cases
    assert {case.label: case.not_run["rival"] for case in cases if case.not_run} == missed
    for case in cases:
        rival = {} if case.label in missed else {"rival": [500] * 3}
        assert case.tokens_a_second == {"ours": [1000] * 3} | rival


def test_a_failure_of_ours_ends_the_race(run):
    with pytest.raises(ShipError, match="no generation"):
        run(Build("ours", fails=lambda _, job, __: job == "generation"))


@pytest.mark.parametrize(("seconds", "rounds"), [(1, 3), (99, 4), (100, 5), (1000, 9)])
def test_no_round_starts_that_would_end_too_late(run, seconds, rounds):
    race = run(Build("ours"), rounds=9, seconds=seconds)
    assert (race.rounds, race.cases[-1].limits) == (rounds, [5] * rounds)


def test_a_slow_build_takes_fewer_turns(run):
    quick, slow = Build("quick"), Build("slow", speed=100)
    run(quick, slow)
    assert (quick.jobs.count("prompt"), slow.jobs.count("prompt")) == (30, 6)
    assert slow.jobs.count("generation") == 30


def test_the_peak_of_memory_is_the_highest_of_the_rounds(run):
    assert run(Build("ours")).peak_memory == {"A": {"ours": 99}, "B": {"ours": 98}}
