"""What MSVC is told, through the pinned CMake, Ninja and ccache.

The stand-ins for cl and nvcc only note what reaches them. cl takes options from its arguments and
from _CL_, as Microsoft's "CL environment variables" says.
"""

import subprocess
from pathlib import Path

import pytest

from llamaship.builder import compilers
from llamaship.toolchain import Toolchain, install_toolchain
from llamaship.toolchain.machine import Installed

STAND_IN = """#!/bin/sh
printf '%s\\n' "$@" "_CL_=$_CL_" > "$0.seen"
for word; do
    case $word in -F[oi]*) echo code > "${word#-F?}";; -E) echo code;; esac
done
"""
# No compiler is tried out, so the rules are given here.
PROJECT = """\
cmake_minimum_required(VERSION 3.28)
set(CMAKE_C_COMPILER_ID_RUN ON)
set(CMAKE_C_COMPILER_FORCED ON)
project(probe C)
set(CMAKE_C_COMPILE_OBJECT "<CMAKE_C_COMPILER> <FLAGS> -Fo<OBJECT> -c <SOURCE>")
add_library(probe OBJECT a.c)
execute_process(COMMAND ${CMAKE_CUDA_COMPILER_LAUNCHER} ${CMAKE_SOURCE_DIR}/nvcc -c a.cu)
"""


@pytest.mark.parametrize(
    ("folder", "variable"),
    [
        ("D:/a/cache", "/d1trimfile:D:\\a\\cache\\ /d1trimfile:D:/a/cache/"),
        ("D:/a b, c", '"/d1trimfile:D:\\a b, c\\\\" "/d1trimfile:D:/a b, c/"'),
    ],
)
def test_paths_are_trimmed_and_ccache_keeps_the_file(
    project, cache, tmp_path, monkeypatch, folder, variable
):
    tools = install_toolchain(project.toolchains["linux-x86_64"], cache).bin
    for name in ("cl", "nvcc"):
        (tmp_path / name).write_text(STAND_IN)
        (tmp_path / name).chmod(0o755)
    cl = str(tmp_path / "cl")
    own = Installed(cl, cl, "a stand-in", {"PATH": "", "INCLUDE": ""})
    monkeypatch.setattr(compilers, "installed", lambda *_: own)
    monkeypatch.setattr(compilers, "require_its_machine", lambda _: None)
    toolchain = Toolchain(tmp_path, project.toolchains["windows-x86_64-cu12"])
    platform = project.for_platform("windows-x86_64").platform
    told = compilers.compilers(toolchain, platform, tmp_path, Path(folder))
    told.write_scripts()

    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "a.c").write_text("int a;")
    env = told.environment | {"PATH": str(tools), "CCACHE_DIR": str(tmp_path / "ccache")}
    env["CCACHE_STATSLOG"] = str(tmp_path / "events")
    options = {**told.options, "CMAKE_C_COMPILER": cl}
    options |= {f"CMAKE_{language}_COMPILER_LAUNCHER": "ccache" for language in ("C", "CUDA")}
    configure = ["cmake", "-G", "Ninja", ".", *(f"-D{k}={v}" for k, v in options.items())]
    for command in (configure, ["ninja"]):
        subprocess.run(command, cwd=tmp_path, env=env, check=True)

    assert "cache_miss" in (tmp_path / "events").read_text().splitlines()
    seen = (tmp_path / "cl.seen").read_text().splitlines()
    trimmed = [word.partition(":")[2] for word in seen if "d1trimfile" in word]
    assert trimmed == [folder.replace("/", "\\") + "\\", folder + "/"]
    assert f"_CL_={variable}" in (tmp_path / "nvcc.seen").read_text().splitlines()
