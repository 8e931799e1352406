"""Debian's own libraries, unpacked, for programs that this machine's system cannot run."""

import shlex
import tarfile

import pytest

from llamaship.toolchain import install_toolchain
from support.programs import read_pin


def write_command(path, *words):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
    path.chmod(0o755)
    return path


def start_runner_with(tree, *words):
    """As binfmt would, or a system that has those libraries. Returns the runner."""
    runner = tree / "lib" / "llama_runtime-runner"
    real = runner.replace(runner.with_name("real-runner"))
    return write_command(runner, *words, real)


def unpacked(dist, tree):
    for archive in (dist / "archives").glob("*.tar.*"):
        with tarfile.open(archive) as packed:
            packed.extractall(tree)
    return tree


@pytest.fixture(scope="session")
def debian_for(cache):
    return lambda name: install_toolchain(read_pin(f"toolchain-{name}"), cache)


@pytest.fixture(scope="session")
def arm_system(debian_for):
    """(Debian's /usr for arm64, a QEMU that also runs the programs that its guest starts)."""
    toolchain = debian_for("arm64-system")
    return toolchain.debian / "usr", toolchain.bin / "qemu-execve-aarch64"
