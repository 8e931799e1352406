"""Builds the programs in tests/bindings, each on a published binding and a flat runtime."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

PROGRAMS = Path(__file__).parents[1] / "bindings"
PY_SYNC = "llama-cpp-py-sync==0.11067"


@dataclass(frozen=True)
class Program:
    command: list
    runtime: Path
    # All that it is told of the runtime.
    settings: dict = field(default_factory=dict)


def run(folder, *command, **settings):
    program = shutil.which(command[0])
    assert program, f"the tests of real bindings need {command[0]}"
    env = os.environ | {name: str(value) for name, value in settings.items()}
    done = subprocess.run(
        [program, *command[1:]], cwd=folder, env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def build_python(folder, runtime):
    # A libllama.so in the package would win over the variable, and there is no wheel without
    # libraries. The one for Windows has the same Python files.
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", "packages"]
    shutil.copytree(PROGRAMS / "python", folder, dirs_exist_ok=True)
    run(folder, *pip, "--no-deps", "--only-binary=:all:", "--platform=win_amd64", PY_SYNC)
    run(folder, *pip, "cffi", "numpy")
    settings = {"PYTHONPATH": folder / "packages", "LLAMA_CPP_LIB": runtime / "libllama.so"}
    # With -S, nothing of ours can be imported.
    return Program([sys.executable, "-S", folder / "answer.py"], runtime, settings)


def build_go(folder, runtime):
    shutil.copytree(PROGRAMS / "go", folder, dirs_exist_ok=True)
    run(folder, "go", "build", "-mod=mod", "-buildvcs=false", "-o", "answer", CGO_ENABLED=0)
    return Program([folder / "answer"], runtime, {"YZMA_LIB": runtime})


def build_rust(folder, runtime):
    """bindgen needs libclang."""
    shutil.copytree(PROGRAMS / "rust", folder, dirs_exist_ok=True)
    settings = {"CMAKE_PROJECT_INCLUDE": folder / "prebuilt.cmake", "LLAMA_RUNTIME_DIR": runtime}
    run(folder, "cargo", "build", "--target-dir", "target", **settings)
    return Program([folder / "target" / "debug" / "answer"], runtime)


def build_node(folder, runtime, source):
    shutil.copytree(PROGRAMS / "node", folder, dirs_exist_ok=True)
    # Its optional packages are its own prebuilt libraries, and its script would compile some.
    run(folder, "npm", "install", "--omit=optional", "--ignore-scripts", "--no-audit", "--no-fund")
    run(folder, "cmake", "-B", "build", f"-DRUNTIME={runtime}", f"-DSOURCE={source}")
    run(folder, "cmake", "--build", "build", "--parallel", "2")
    return Program([shutil.which("node"), folder / "answer.js"], runtime)
