import json
import shutil
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

SHOW = "import llama_runtime; print(llama_runtime.load().cpu)"
SELFTEST = ["-m", "llama_runtime", "selftest"]


@pytest.fixture
def runs(tree, describe, starts):
    """Makes avx2 the best variant and unverified. Returns how often the runner has started."""
    (tree / "components" / "cpu-avx512.json").unlink()
    describe("avx2", status="unverified")
    return starts


@pytest.fixture
def load(user, tree):
    return lambda code=SHOW, **settings: user(code, LLAMA_RUNTIME_DIR=tree, **settings)


@pytest.fixture
def module(tree):
    return tree / "lib" / "libggml-cpu-avx2.so"


def test_the_command_passes_and_its_data_is_small(user, installed):
    assert " passed in " in user(SELFTEST).stdout
    assert len(zlib.compress((installed / "share" / "selftest.bin").read_bytes())) < 300_000


def test_only_an_unverified_variant_is_tested_and_only_once(runs, load):
    load(LLAMA_RUNTIME_CPU="avx")
    assert runs() == 0
    assert [(done.stdout, done.stderr) for done in (load(), load())] == [("avx2\n", "")] * 2
    assert runs() == 1
    assert load([*SELFTEST, "--reset"]).stdout == "Verdicts forgotten: 1\n"
    load()
    assert runs() == 2


def test_a_start_imports_nothing_slow(runs, load):
    code = "import sys, llama_runtime.auto; print('subprocess' in sys.modules)"
    assert [load(code).stdout, load(code).stdout] == ["False\n"] * 2


def test_other_hardware_needs_its_own_verdict(runs, load):
    load()
    load(prefix=["qemu-x86_64", "-cpu", "Haswell"])
    assert runs() == 2


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("q3_K-lane", "wrong logits for q3_K"), ("iq4_xs-crash", "Illegal instruction, at iq4_xs")],
)
def test_a_faulty_module_gives_way_with_one_warning(runs, load, module, mutant, fault, cause):
    load()
    shutil.copy(mutant(fault), module)
    for done in (load(), load()):
        assert done.stdout == "avx\n"
        assert done.stderr.count("FallbackWarning") == 1
        assert cause in done.stderr
    assert runs() == 2
    assert cause in load(LLAMA_RUNTIME_CPU="avx2", check=False).stderr.partition("LoadError")[2]
    doctor = load([*SELFTEST[:2], "doctor", "--json"], check=False)
    assert cause in json.loads(doctor.stdout)["rejected"]["avx2"]
    assert load(SELFTEST, check=False).returncode == 1


def test_a_passed_variant_that_fails_here_is_avoided_too(runs, load, module, mutant, describe):
    describe("avx2", status="passed")
    shutil.copy(mutant("q3_K-lane"), module)
    assert load(SELFTEST, check=False).returncode == 1
    assert load().stdout == "avx\n"


def test_damaged_data_costs_a_warning(runs, load, tree):
    data = bytearray((tree / "share" / "selftest.bin").read_bytes())
    data[-5000:-4960] = bytes(40)
    (tree / "share" / "selftest.bin").write_bytes(data)
    assert "needs a self-test, which could not be prepared" in load().stderr


def test_a_time_out_is_not_remembered(runs, load, module, mutant):
    shutil.copy(mutant("iq2_s-hang"), module)
    for done in (load(LLAMA_RUNTIME_SELFTEST="1"), load(LLAMA_RUNTIME_SELFTEST="1")):
        assert done.stdout == "avx\n"
        assert "hung" in done.stderr
    assert runs() == 2


def test_a_lack_of_memory_is_not_remembered(runs, load, tree):
    runner = tree / "lib" / "llama_runtime-runner"
    script = runner.read_text()
    # Up to just above what the test reserves, where it must pass.
    for megabytes, chosen in ((1, "avx"), (8, "avx"), (24, "avx"), (100, "avx"), (280, "avx2")):
        runner.write_text(script.replace("exec", f"ulimit -v {megabytes * 1024}; exec"))
        assert load().stdout.strip() == chosen


def test_a_home_that_cannot_be_written(runs, load, tmp_path):
    # A file in the way stops root too.
    (tmp_path / "file").touch()
    done = load(XDG_CACHE_HOME="", HOME=tmp_path / "file", TMPDIR=tmp_path)
    assert (done.stdout, done.stderr, runs()) == ("avx2\n", "", 1)


def test_it_needs_no_python_to_start(runs, load):
    """As in a frozen application, where sys.executable is the application."""
    done = load(f"import sys; sys.frozen = True; sys.executable = '/bin/false'; {SHOW}")
    assert (done.stdout, runs()) == ("avx2\n", 1)


def test_many_processes_at_once_test_once(runs, load):
    with ThreadPoolExecutor(12) as pool:
        outputs = {(done.stdout, done.stderr) for done in pool.map(load, [SHOW] * 12)}
    assert (outputs, runs()) == ({("avx2\n", "")}, 1)
