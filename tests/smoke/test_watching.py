"""A hang is judged by progress, not by the clock. Small Python programs stand in for the runner."""

import os
import subprocess
import sys
import time

import pytest

from llamaship.smoke.testbeds.watching import watched


def python(code):
    return [sys.executable, "-S", "-c", code]


@pytest.mark.parametrize("code", ["while True: pass", "import time; time.sleep(600)"])
def test_a_loop_and_a_deadlock_have_both_hung(code):
    with pytest.raises(subprocess.TimeoutExpired) as expired:
        watched(python(f"print('first', flush=True)\n{code}"), b"", 1)
    assert expired.value.stdout == b"first\n"


def test_each_reply_starts_the_limit_anew():
    code = "import time\nfor _ in range(8): time.sleep(0.4); print(flush=True)"
    assert watched(python(code), b"", 1.5).stdout == b"\n" * 8


def test_waiting_for_a_cpu_does_not_count():
    one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    work = "import time\nwhile time.process_time() < 0.6: pass\nprint('done')"
    rivals = [subprocess.Popen([*one_cpu, *python("while True: pass")]) for _ in range(5)]
    try:
        start = time.monotonic()
        assert watched([*one_cpu, *python(work)], b"", 1.5).stdout == b"done\n"
        assert time.monotonic() - start > 1.5
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()


def test_a_long_script_reaches_a_slow_reader():
    code = "import sys, time; time.sleep(1); print(len(sys.stdin.buffer.read())); sys.exit(3)"
    done = watched(python(code), bytes(1 << 20), 30)
    assert (done.returncode, done.stdout) == (3, b"1048576\n")
