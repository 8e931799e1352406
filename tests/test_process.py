import sys

import pytest

from llamaship.errors import ShipError
from llamaship.process import run_logged


def test_a_failure_shows_the_relevant_lines_and_logs_all(tmp_path):
    code = "print('fine\\n' * 500 + 'a.c:1: error: boom\\n' + 'later\\n' * 500); exit(1)"
    with pytest.raises(ShipError, match=r"a\.c:1: error: boom") as caught:
        run_logged("Compiling", [sys.executable, "-c", code], tmp_path / "log")
    assert len(str(caught.value).splitlines()) < 10
    assert len((tmp_path / "log").read_text().splitlines()) > 1000
