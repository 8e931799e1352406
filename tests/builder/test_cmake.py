"""What reaches the real CMake and compiler, and what comes back from them."""

import shutil
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("GGML_AVX22: ON", "this commit has no such option"),
        ("NO_SUCH_OPTION: 1", "no CMake file of this commit reads it"),
        ("LLAMA_CURL: ON", "llama.cpp has retired it"),
        ("GGML_LTO: Of", "neither ON nor OFF"),
    ],
)
def test_an_option_that_cmake_ignores_is_an_error(edit, ship, option, cause):
    edit("cmake:", f"cmake:\n  {option}", "recipes/cpu.yaml")
    status, _, errors = ship("build", "--variant", "x64")
    assert status == 2
    assert f"recipes/cpu.yaml:7:3: cmake.{option.partition(':')[0]}: CMake ignores" in errors
    assert cause in errors


def test_a_compile_error_is_shown(edit, ship):
    edit("cmake:", "cmake: {CMAKE_C_FLAGS: -Dggml_tensor=1}", "recipes/cpu.yaml")
    status, _, errors = ship("build", "--variant", "x64")
    assert status == 1
    assert "error: expected" in errors
    assert "The full log is" in errors


def test_the_users_environment_does_not_reach_the_compiler(
    edit, ship, built, monkeypatch, tmp_path
):
    (tmp_path / "math.h").write_text("#error leaked")
    for name in ("CFLAGS", "CXXFLAGS", "LDFLAGS", "CC", "CXX", "CMAKE_TOOLCHAIN_FILE"):
        monkeypatch.setenv(name, "--leaked")
    monkeypatch.setenv("CPATH", str(tmp_path))
    # Changes the cache key, and nothing that is compiled.
    edit("cmake:", "cmake: {GGML_BUILD_TESTS: OFF}", "recipes/cpu.yaml")
    status, output, _ = ship("build", "--variant", "x64")
    assert status == 0
    rebuilt = Path(output.strip())
    try:
        assert rebuilt != built("x64")
        assert rebuilt.read_bytes() == built("x64").read_bytes()
    finally:
        shutil.rmtree(rebuilt.parents[2])
