import json
import os
import subprocess
import sys

from support.fetching import host

# As on a busy machine, the thread that hands over rattler's result is still in Python at the exit.
SLOW_THREAD = """
import asyncio, time
hand_over = asyncio.BaseEventLoop.call_soon_threadsafe
def slowly(*arguments, **options):
    hand_over(*arguments, **options)
    while True:
        time.sleep(0.0005)
asyncio.BaseEventLoop.call_soon_threadsafe = slowly
"""


def test_a_channel_that_has_nothing_ends_with_status_1(folder, serve, tmp_path):
    pin = {"format_version": 1, "subdir": "linux-64", "triple": "x86_64", "specs": ["tool"]}
    (folder / "pins" / "toolchain-qemu.yaml").write_text(json.dumps(pin))
    (tmp_path / "sitecustomize.py").write_text(SLOW_THREAD)
    settings = {
        "LLAMASHIP_CONDA_CHANNEL": serve(host(tmp_path / "nothing")),
        "PYTHONPATH": os.pathsep.join([str(tmp_path), *filter(None, sys.path)]),
        "no_proxy": "127.0.0.1",
    }
    command = [sys.executable, "-m", "llamaship", "lock", "qemu"]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, check=False)
    assert done.returncode == 1, done.stderr
    assert done.stderr.startswith(b"llamaship: solving the toolchain failed: ")
