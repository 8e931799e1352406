"""Damage is called damage, by the loader, by libggml and by the doctor."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.fuzzing import changed

LOAD = "import llama_runtime; print(llama_runtime.load().cpu)"
BINDING = str(Path(__file__).parents[1] / "support" / "plain_binding.py")


@pytest.fixture
def run(user, tree):
    (tree / "components" / "cpu-avx512.json").unlink()
    return lambda code, **more: user(code, check=False, LLAMA_RUNTIME_DIR=tree, **more)


def zero(file, share=0.2):
    data = file.read_bytes()
    start, length = len(data) // 3, int(len(data) * share)
    file.write_bytes(data[:start] + bytes(length) + data[start + length :])


def cut(file):
    file.write_bytes(file.read_bytes()[:5000])


@pytest.mark.parametrize(
    ("name", "harm"),
    [
        ("lib/libggml-cpu-avx2.so", zero),
        ("lib/libllama.so", zero),
        ("lib/libllama_runtime-shim.so", cut),
        ("lib/libmtmd.so", Path.unlink),
    ],
)
def test_the_doctor_names_the_file(run, tree, name, harm):
    harm(tree / name)
    done = run(["-m", "llama_runtime", "doctor", "--json"])
    report = json.loads(done.stdout)
    assert (done.returncode, report["damaged"], report["advice"]) == (1, [str(tree / name)], None)
    assert f"not as released: {tree / name}." in run(["-m", "llama_runtime", "doctor"]).stdout


@pytest.mark.parametrize("name", ["libllama_runtime-shim.so", "libllama.so", "libggml-cpu-avx2.so"])
def test_so_does_a_failure_to_load(run, tree, name):
    cut(tree / "lib" / name)
    done = run(LOAD)
    assert done.returncode >= 0
    assert f"not as released: {tree / 'lib' / name}." in done.stderr


def test_libggml_names_exactly_the_damaged_file(run, tree):
    """Its SHA-256 must agree with hashlib's for every other file."""
    cut(tree / "lib" / "libggml-cpu-avx2.so")
    (line,) = json.loads(run(["-S", BINDING, tree / "lib", "init"]).stdout)["log"]
    assert f"not as released: {tree}/lib/libggml-cpu-avx2.so. Reinstall" in line


@pytest.mark.parametrize("chooser", ["python", "c"])
def test_a_verdict_ends_with_any_byte_that_was_tested(run, tree, describe, installed, chooser):
    def chosen():
        if chooser == "python":
            return run(LOAD).stdout.strip()
        return json.loads(run(["-S", BINDING, tree / "lib", "init"]).stdout)["modules"][0][4:]

    describe("avx2", status="unverified")
    assert chosen() == "avx2"
    # The runner is of the core, and only the self-test starts it.
    runner = "lib/llama_runtime-runner"
    (tree / runner).write_text("#!/bin/sh\ncat >/dev/null\nprintf '0 0\\n0 0\\n'\nexit 1\n")
    assert chosen() == "avx"
    shutil.copy(installed / runner, tree / runner)
    assert chosen() == "avx2"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_an_interrupted_self_test_leaves_no_verdict(
    python, tree, describe, mutant, tmp_path, number
):
    describe("avx2", status="unverified")
    shutil.copy(mutant("iq2_s-hang"), tree / "lib")
    code = f"import signal; signal.signal({int(number)}, lambda *_: None); {LOAD}"
    env = {"LLAMA_RUNTIME_DIR": str(tree), "XDG_CACHE_HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    (tree / "components" / "cpu-avx512.json").unlink()
    child = subprocess.Popen([python, "-c", code], env=env, process_group=0, stdout=subprocess.PIPE)
    while not list(tmp_path.glob("selftest-*")):
        assert child.poll() is None
        time.sleep(0.01)
    time.sleep(0.5)
    os.killpg(child.pid, number)
    assert child.communicate()[0] == b"avx\n"
    assert not [p for p in tmp_path.glob("llama-runtime/selftest/*") if p.suffix != ".lock"]


@pytest.mark.parametrize("name", ["core.json", "cpu-avx2.json"])
def test_any_descriptor_gives_a_choice_or_a_load_error(run, tree, name):
    good = json.loads((tree / "components" / name).read_bytes())
    seeded = random.Random(0)
    cases = tree.parent / "cases.json"
    cases.write_text(json.dumps([json.dumps(changed(good, seeded)) for _ in range(200)]))
    code = f"""
        import json, os, warnings, llama_runtime
        warnings.simplefilter("ignore")
        for text in json.load(open("{cases}")):
            with open("{tree}/components/{name}", "w") as file:
                file.write(text)
            if os.fork() == 0:
                try:
                    llama_runtime.load()
                except llama_runtime.LoadError:
                    os._exit(3)
                os._exit(0)
            print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
    """
    done = run(code, LLAMA_RUNTIME_SELFTEST="skip")
    assert (set(done.stdout.split()), done.stderr) == ({"0", "3"}, "")


@pytest.mark.parametrize("change", [{"roles": {}}, {"libc": 5}, {"gpu_offers": [{}]}])
def test_the_error_names_the_descriptor(run, tree, change):
    file = tree / "components" / "core.json"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | change))
    assert f"LoadError: {file} is damaged" in run(LOAD).stderr


@pytest.mark.parametrize("name", ["share/rules.json", "components/cpu-avx2.json"])
def test_libggml_survives_any_rules_and_descriptor(run, tree, name):
    good = json.loads((tree / name).read_bytes())
    seeded = random.Random(0)
    for _ in range(40):
        (tree / name).write_text(text := json.dumps(changed(good, seeded)))
        assert run(["-S", BINDING, tree / "lib", "init"]).returncode == 0, text


@pytest.mark.parametrize("name", ["libllama.so", "libggml-cpu-avx2.so"])
def test_check_and_tune_blame_neither_the_model_nor_a_variant(run, tree, model, name):
    zero(tree / "lib" / name)
    report = json.loads(run(["-m", "llama_runtime", "check", model, "--json"]).stdout)
    assert (report["verdict"], report["settings"]) == ("runtime", {})
    for message in (report["message"], run(["-m", "llama_runtime", "tune"]).stderr):
        assert f"not as released: {tree / 'lib' / name}." in message
