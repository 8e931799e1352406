"""The programs that tests start. They come from pins, and the machine's own are hidden.

A test that needs anything else fails here as it would on a machine with only Python and git.
"""

import os
import shutil
import sys
from pathlib import Path

import pytest

from llamaship.cache import Cache
from llamaship.config.document import Document
from llamaship.config.pins import ToolchainPin
from llamaship.progress import Progress
from llamaship.toolchain import install_toolchain
from llamaship.toolchain.qemu import find_qemu
from support.selection import has_own_session

DATA = Path(__file__).parents[1] / "data"
# git, and what any Linux has. llamaship asks apt-get only for the address of its mirror.
BASIC = """
    apt-get basename bash cat chmod cp cut dirname env false git grep gzip head ldd ln ls mkdir
    mktemp mv prlimit readlink realpath rm sed sh sha256sum sleep sort tail tar taskset tee touch
    tr true uname wc
"""
FROM_GCC = ("cc", "c++", "gcc", "g++", "nm", "objcopy", "objdump")


def read_pin(name):
    return Document(DATA / f"{name}.yaml").validate(ToolchainPin)


@pytest.fixture(scope="session")
def machine_path():
    return os.environ["PATH"]


@pytest.fixture(scope="session", autouse=True)
def bin_folder(request, machine_path, tmp_path_factory):
    """The one folder on PATH. Other fixtures add links to it."""
    folder = tmp_path_factory.mktemp("bin")
    for name in BASIC.split():
        if found := shutil.which(name, path=machine_path):
            (folder / name).symlink_to(found)
    for name in ("python", "python3"):
        # Through a link, Python would not find its virtual environment.
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        (folder / name).chmod(0o755)
    path = str(folder)
    if any(map(has_own_session, request.session.items)):
        # Wine, Bochs and the compiler of the benchmark's rivals are the machine's.
        path = f"{machine_path}{os.pathsep}{folder}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", path)
        patch.setenv("CMAKE_GENERATOR", "Ninja")
        yield folder


@pytest.fixture(scope="session")
def programs(bin_folder, machine_path, project):
    """Puts GCC, binutils, CMake, Ninja and QEMU on PATH, under their usual names."""
    cache = Cache.of_user(Progress())
    toolchain = install_toolchain(project.toolchains["linux-x86_64"], cache)
    found = {name: toolchain.tool(name) for name in FROM_GCC}
    # conda-forge's rustc links with it by this name.
    found[toolchain.tool("cc").name] = toolchain.tool("cc")
    found |= {name: toolchain.bin / name for name in ("cmake", "ninja")}
    with pytest.MonkeyPatch.context() as patch:
        # Where no Debian mirror has it, the machine's own QEMU will do.
        patch.setenv("PATH", machine_path)
        for arch in ("x86_64", "aarch64"):
            qemu = find_qemu(arch, project.toolchains["qemu"], cache)
            assert qemu, "set LLAMASHIP_DEBIAN_MIRROR to a Debian mirror, or install qemu-user"
            found[f"qemu-{arch}"] = qemu
    for name, path in found.items():
        (bin_folder / name).symlink_to(path)


@pytest.fixture(scope="session")
def more_programs(bin_folder, cache):
    """Puts rustc, pkg-config and Redis on PATH too."""
    toolchain = install_toolchain(read_pin("toolchain-tests"), cache)
    for name in ("rustc", "redis-server"):
        (bin_folder / name).symlink_to(toolchain.bin / name)
    # As in Debian and Fedora. The original pkg-config splits a path that holds a space.
    (bin_folder / "pkg-config").symlink_to(toolchain.bin / "pkgconf")


@pytest.fixture(scope="session")
def curl(bin_folder, cache):
    toolchain = install_toolchain(read_pin("toolchain-curl"), cache)
    (bin_folder / "curl").symlink_to(toolchain.bin / "curl")


@pytest.fixture(scope="session")
def torch_python(cache):
    return install_toolchain(read_pin("toolchain-torch"), cache).bin / "python"


@pytest.fixture(scope="session")
def zig(tmp_path_factory):
    """The command of Zig's C compiler."""
    folder = tmp_path_factory.mktemp("zig")
    caches = [f"ZIG_{kind}_CACHE_DIR={folder}" for kind in ("GLOBAL", "LOCAL")]
    return ["env", *caches, sys.executable, "-m", "ziglang", "cc"]
