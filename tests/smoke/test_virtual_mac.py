"""A Metal module that stops before it names its GPU, with stand-ins for the runner and sysctl."""

import os

import pytest

from llamaship.loader import LoadError
from llamaship.loader._load.steps import Failure, Stop
from llamaship.smoke.testbeds import gpu as gpu_testbeds


@pytest.fixture
def ask(tmp_path, monkeypatch):
    def run(virtual, replies):
        """Two steps come before the module's own: the CPU's module, and opening the file."""
        sysctl = tmp_path / "sysctl"
        sysctl.write_text(f'#!/bin/sh\n[ "$*" = "-n kern.hv_vmm_present" ] && echo {virtual:d}\n')
        sysctl.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
        crash = Failure(Stop.CRASHED, "crashed")
        monkeypatch.setattr(gpu_testbeds, "run", lambda *_: ([b""] * replies, crash))
        return gpu_testbeds._ask_for_name("runner", [b"cpu", b"gpu"], "module", "Apple GPU")

    return run


def test_on_a_virtual_mac_the_gate_does_not_run(ask):
    with pytest.raises(LoadError, match="virtual Mac"):
        ask(virtual=True, replies=2)


@pytest.mark.parametrize(("virtual", "replies"), [(False, 2), (True, 1)])
def test_a_real_mac_or_a_file_that_does_not_open_goes_on_to_the_gate(ask, virtual, replies):
    assert ask(virtual, replies) == "Apple GPU"
