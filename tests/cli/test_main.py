"""The command line's own behaviour: usage, terminals and `init`."""

import os
import shutil
import subprocess
import sys


def test_init_overwrites_nothing(folder, ship):
    shutil.rmtree(folder / "pins")
    (folder / "build_matrix.yaml").write_text("mine")
    assert ship("init")[0] == 2
    assert (folder / "build_matrix.yaml").read_text() == "mine"
    assert not (folder / "pins").exists()


def test_an_unknown_variant_is_bad_usage(folder, ship):
    status, _, errors = ship("audit", "--variant", "avx513")
    assert status == 2
    assert "did you mean 'avx512'?" in errors


def test_a_message_survives_an_ascii_terminal(edit):
    edit("name: llama-runtime", "name: größe")
    command = [sys.executable, "-m", "llamaship", "list"]
    env = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, capture_output=True, env=env, check=False)
    assert done.returncode == 2
    assert rb"'gr\xf6\xdfe' is not a name" in done.stderr
