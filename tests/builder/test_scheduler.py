"""Builds that overlap."""

import sys
import threading
import time

import pytest

from llamaship.builder.scheduler import Background, schedule
from llamaship.errors import ShipError
from llamaship.process import run_logged
from llamaship.progress import Progress


def test_a_build_starts_when_the_one_before_it_nears_its_end():
    begun = threading.Event()

    def first(progress):
        with progress.task("first") as advance:
            advance(10, 100)
            assert not begun.wait(0.2)
            advance(98, 100)
            assert begun.wait(30)

    schedule([first, lambda _: begun.set()], Progress(), 2)


@pytest.mark.parametrize(("jobs", "most"), [(1, 1), (2, 2), (16, 4)])
def test_few_builds_run_at_once(jobs, most):
    running, counts = [], []

    def build(progress):
        running.append(progress)
        with progress.task("build") as advance:
            advance(1, 1)
            time.sleep(0.1)
        counts.append(len(running))
        running.remove(progress)

    schedule([build] * 5, Progress(), jobs)
    assert (len(counts), max(counts)) == (5, most)


def test_a_failure_ends_the_other_build_and_is_the_one_reported(tmp_path):
    def slow(progress):
        with progress.task("slow") as advance:
            advance(1, 1)
            run_logged(
                "Sleeping", [sys.executable, "-c", "import time; time.sleep(99)"], tmp_path / "log"
            )

    def broken(_):
        raise ShipError("broken")

    later, start = [], time.monotonic()
    with pytest.raises(ShipError, match=r"^broken$"):
        schedule([slow, broken, later.append], Progress(), 2)
    assert not later
    assert time.monotonic() - start < 50


def test_a_result_is_used_while_later_builds_go_on():
    checked = threading.Event()

    def broken(_):
        assert checked.wait(30)
        raise ShipError("broken")

    builds = Background({"first": lambda _: None, "second": broken})
    with pytest.raises(ShipError, match="broken"), builds.running(Progress(), 2):
        builds.wait_for("first")
        checked.set()
        builds.wait_for("second")
        pytest.fail("the failure was not raised")
