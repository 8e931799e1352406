"""The ways in which programs are shipped."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support.installers import tool

LOAD = "import llama_runtime; print(llama_runtime.load().cpu)"


def test_each_wheel_in_a_folder_of_its_own(user, dist, answers, describe, tmp_path):
    """As Bazel and Nix install them."""
    folders = []
    for wheel in sorted(dist.glob("llama_runtime*.whl"), reverse=True):
        folders.append(tmp_path / wheel.name.partition("-")[0])
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
        subprocess.run([*pip, "--target", folders[-1], wheel], check=True)
    settings = {"PYTHONPATH": os.pathsep.join(map(str, folders)), "LLAMA_RUNTIME_CPU": "avx2"}
    assert user(["-S", "-c", answers], **settings).stdout == "avx2\n"
    assert " passed in " in user(["-S", "-m", "llama_runtime", "selftest"], **settings).stdout
    report = json.loads(user(["-S", "-m", "llama_runtime", "doctor", "--json"], **settings).stdout)
    assert report["lib_dir"] == str(tmp_path / "llama_runtime_core" / "llama_runtime" / "lib")


def test_pex(user, dist, answers, tmp_path):
    wheels = dist.glob("llama_runtime*.whl")
    build = [*tool("pex"), "--no-index", "-f", dist, *wheels, "-o", tmp_path / "a.pex"]
    subprocess.run(build, env=os.environ | {"PEX_ROOT": str(tmp_path / "pex")}, check=True)
    user([tmp_path / "a.pex", "-c", answers], PEX_ROOT=tmp_path / "pex")


def test_a_path_that_is_not_utf8(user, installed, answers, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    shutil.copytree(installed, folder / "llama_runtime")
    settings = {"PYTHONPATH": folder, "LLAMA_RUNTIME_CPU": "avx2"}
    user(answers, **settings)
    for command in ("doctor", "selftest"):
        user(["-m", "llama_runtime", command], **settings)
    (folder / "llama_runtime" / "lib" / "libggml-cpu-avx2.so").write_bytes(b"no library" * 9)
    assert "LoadError: " in user(LOAD, check=False, **settings).stderr


@pytest.fixture
def image(user, tree, describe, starts, tmp_path):
    """Starts a program that has no home to write to. Returns whether it ran the self-test."""
    (tree / "components" / "cpu-avx512.json").unlink()
    describe("avx2", status="unverified")
    (tmp_path / "tmp").mkdir()
    # A file in the way stops root too.
    (tmp_path / "file").touch()

    def start(**settings):
        usual = {"XDG_CACHE_HOME": "", "HOME": tmp_path / "file", "TMPDIR": tmp_path / "tmp"}
        before = starts()
        assert user(LOAD, LLAMA_RUNTIME_DIR=tree, **usual | settings).stdout == "avx2\n"
        return starts() > before

    return start


def test_with_no_home_the_self_test_runs_once(image):
    assert [image(), image()] == [True, False]


def test_a_strangers_folder_of_verdicts_is_not_trusted(image, tmp_path):
    assert image()
    (folder,) = (tmp_path / "tmp").iterdir()
    folder.chmod(0o777)
    assert [image(), image()] == [True, True]


def test_an_image_carries_its_verdict(image, tree, tmp_path):
    assert image(XDG_CACHE_HOME=tmp_path / "opt")
    # A layer keeps only whole seconds.
    for file in tree.rglob("*"):
        os.utime(file, (0, int(file.stat().st_mtime)))
    assert not image(XDG_CACHE_HOME=tmp_path / "opt")


def test_uninstalling_leaves_nothing(pip_install, dist, user, tmp_path):
    python = pip_install(tmp_path / "venv", "--no-index", "-f", dist, "llama-runtime[cpu]")
    user(LOAD, program=python)
    names = ["llama-runtime", "llama-runtime-core", "llama-runtime-cpu"]
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "uninstall", "-qy", *names], check=True
    )
    assert not list((tmp_path / "venv").rglob("llama*"))


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_loader_alone_says_how_to_get_the_rest_and_gets_it(
    user, dist, pip_install, uv_install, tmp_path, installer
):
    site = (dist / "site").as_uri()
    install = pip_install if installer == "pip" else uv_install
    python = install(
        tmp_path / "venv", "-c", f"{site}/constraints/llama-runtime/latest.txt", "llama-runtime"
    )
    if installer == "pip":
        pip_install(tmp_path / "venv", "pip")
    path = {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
    command = user(LOAD, program=python, check=False).stderr.split("`")[-2]
    assert command.endswith(f"-c {site}/constraints/llama-runtime/0.1.0.txt 'llama-runtime[cpu]'")
    assert command.startswith("uv pip" if installer == "uv" else f"{python} -m pip")
    program = python.with_name("llama-runtime")
    assert user(["install", "--dry-run"], program=program).stdout == f"{command}\n"
    assert user(["install", "cu99"], program=program, check=False).returncode == 2
    assert user(["install"], program=program, **path).stdout.startswith(f"{command}\n")
    user(LOAD, program=python)
    assert "all that it can use" in user(["install"], program=program).stderr
    for name in ("libllama.so", "cpu-avx2.json"):
        # A new file, since uv's cache shares the old one.
        (file,) = (tmp_path / "venv").glob(f"lib/*/*/llama_runtime/*/{name}")
        file.unlink()
        file.write_text("damaged")
        user(["install"], program=program, **path)
        user(["doctor"], program=program)


def test_install_names_a_card_for_which_nothing_was_released(user, drivers, dist):
    command = ["-m", "llama_runtime", "install", "--dry-run", "--from", dist / "site"]
    done = user(command, LD_LIBRARY_PATH=drivers, STAND_IN_VULKAN="2:1002:Radeon")
    assert (done.stdout, "released without a variant for this" in done.stderr) == ("", True)
