"""What hinders the runner is blamed on no driver, module or model."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import lief
import pytest

from support.tiny_models import tiny_llama, write_model

COMMAND = ["-m", "llama_runtime"]
LOAD = "import llama_runtime; print(llama_runtime.load().cpu)"
RUNNER = "lib/llama_runtime-runner"
# Runs its arguments with an empty /proc.
WITHOUT_PROC = """
import ctypes, os, sys
libc, new_mounts, new_user = ctypes.CDLL(None), 0x20000, 0x10000000
user, group = os.getuid(), os.getgid()
assert libc.unshare(new_mounts | new_user) == 0
for name, text in ("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1"):
    with open(f"/proc/self/{name}", "w") as file:
        file.write(text)
assert libc.mount(b"none", b"/proc", b"tmpfs", 0, None) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"""
NO_MORE_THREADS = """
        import os, resource
        resource.setrlimit(resource.RLIMIT_NPROC, (1, 1))
        # Root has no such limit.
        if os.getuid() == 0:
            os.setuid(65534)
"""


@pytest.fixture(scope="module")
def small_model(tmp_path_factory):
    """Its weights are random, so `gibberish` is the verdict once the modules have agreed."""
    return write_model(tmp_path_factory.mktemp("small") / "a.gguf", *tiny_llama())


@pytest.fixture
def all_is_well(machine, small_model):
    def require(**settings):
        def run(*arguments):
            return machine(
                [*COMMAND, *arguments], "cu12", "8.6:A10", check=False, **settings
            ).stdout

        assert "cu12 on A10 passed" in run("selftest")
        report = json.loads(run("doctor", "--json"))
        assert (report["gpu"], report["advice"], report["stopped"]) == ("cu12", None, None)
        assert json.loads(run("check", small_model, "--json"))["verdict"] == "gibberish"

    return require


def test_a_runner_that_has_lost_its_mode(all_is_well, tree):
    (tree / RUNNER).chmod(0o644)
    all_is_well()


def test_the_usual_dynamic_linker_is_missing(all_is_well, tree, amend):
    """As on NixOS, where Python has its own."""
    amend(RUNNER, (tree / RUNNER).read_bytes().replace(b"/lib64/ld-", b"/lib64/no-"))
    with pytest.raises(FileNotFoundError):
        subprocess.run([tree / RUNNER, "--help"], check=False)
    all_is_well()


def test_without_proc(all_is_well):
    prefix = ["python", "-c", WITHOUT_PROC]
    if subprocess.run([*prefix, "true"], capture_output=True, check=False).returncode:
        pytest.skip("this machine lets no user make a namespace")
    all_is_well(prefix=prefix)


def test_a_runner_that_cannot_start_is_named_as_the_cause(machine, amend, small_model):
    amend(RUNNER, b"#!/bin/sh\necho 'not allowed here' >&2\nexit 126\n")
    report = json.loads(machine([*COMMAND, "doctor", "--json"], "cu12", "8.6:A10").stdout)
    assert (report["stopped"], report["host"]["faulty_drivers"]) == ("could not start", [])
    assert "could not start: exit status 126 (not allowed here)" in report["advice"]
    assert "libcuda" not in report["advice"]
    found = json.loads(machine([*COMMAND, "check", small_model, "--json"], check=False).stdout)
    assert (found["verdict"], found["stopped"]) == ("inconclusive", "could not start")


def test_with_no_room_for_a_thread_a_model_computes_or_says_so(user):
    code = f"""
        import os, llama_runtime
        model = llama_runtime.Model(os.environ["MODEL"], threads=4)
        question = model.chat_tokens([{{"role": "user", "content": "What is an apple?"}}])
        {NO_MORE_THREADS}
        logits = list(model.logits(question))
        print(model.detokenize([logits.index(max(logits))]), flush=True)
        model.tokenize("A text is split on a stack of its own.")
    """
    done = user(code, LLAMA_RUNTIME_THREAD_LIMIT=4, check=False)
    assert done.stdout == "An\n"
    assert "MemoryError: the limits of this process leave no room for a thread" in done.stderr


def test_with_no_room_for_a_process_check_says_so(user, installed, small_model):
    with tempfile.TemporaryDirectory() as public:
        os.chmod(public, 0o755)
        shutil.copytree(installed, Path(public, "llama_runtime"))
        shutil.copyfile(small_model, Path(public, "a.gguf"))
        code = f"""
        from llama_runtime._cli import check_model, main
        {NO_MORE_THREADS}
        main(["check", "{public}/a.gguf", "--json"])
        """
        found = json.loads(user(code, PYTHONPATH=public).stdout)
    assert (found["verdict"], found["stopped"]) == ("inconclusive", "out of resources")


def test_files_that_a_packager_has_edited_are_noted_and_used(user, tree, small_model):
    """LIEF does what `patchelf --set-rpath` does for an AppImage."""
    for name in (RUNNER, "lib/libggml-cpu-avx2.so", "lib/libllama_runtime-shim.so"):
        binary = lief.parse(tree / name)
        binary[lief.ELF.DynamicEntry.TAG.RPATH].paths = ["$ORIGIN", "$ORIGIN/../../usr/lib"]
        binary.write(str(tree / name))
    (tree / "cut.gguf").write_bytes(small_model.read_bytes()[:-1000])
    for model, verdict in ((small_model, "gibberish"), (tree / "cut.gguf", "file")):
        done = user([*COMMAND, "check", model, "--json"], check=False, LLAMA_RUNTIME_DIR=tree)
        found = json.loads(done.stdout)
        assert found["verdict"] == verdict
        assert "3 of the runtime's files are not as released" in found["message"]


def test_install_knows_the_card_without_the_runners_mode(machine, tree, dist):
    (tree / RUNNER).chmod(0o644)
    done = machine([*COMMAND, "install", "--dry-run", "--from", dist / "site"], "", "8.6:A10")
    assert "released without a variant for this" in done.stderr


@pytest.fixture
def untested(tree, describe):
    (tree / "components" / "cpu-avx512.json").unlink()
    describe("avx2", status="unverified")
    return tree


def test_a_killed_test_is_no_failure_in_a_host_that_ignores_its_children(
    user, untested, amend, tmp_path
):
    code = f"import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN); {LOAD}"
    real = (untested / RUNNER).read_bytes()
    # It greets, and answers the first two steps.
    amend(RUNNER, b"#!/bin/sh\nprintf '0 0\\n0 0\\n0 0\\n'\nkill -9 $$\n")
    done = user(code, LLAMA_RUNTIME_DIR=untested)
    assert (done.stdout, "was interrupted" in done.stderr) == ("avx\n", True)
    assert not list(tmp_path.glob("xdg/*/selftest/*.json"))
    amend(RUNNER, real)
    assert user(code, LLAMA_RUNTIME_DIR=untested).stdout == "avx2\n"


def test_ctrl_c_ends_a_self_test_at_once(python, untested, mutant, tmp_path):
    shutil.copy(mutant("iq2_s-hang"), untested / "lib")
    env = {"LLAMA_RUNTIME_DIR": untested, "XDG_CACHE_HOME": tmp_path, "TMPDIR": tmp_path}
    env["LLAMA_RUNTIME_SELFTEST"] = "3000"
    with subprocess.Popen([python, "-c", LOAD], env=env, stderr=subprocess.PIPE) as child:
        while not list(tmp_path.glob("selftest-*")):
            assert child.poll() is None
            time.sleep(0.01)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=120)[1].endswith(b"KeyboardInterrupt\n")
    assert not list(tmp_path.glob("selftest-*"))
