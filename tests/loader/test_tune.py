"""`llama-runtime tune`, and that both choosers follow it. No test depends on a near race."""

import json
import os
import time
from pathlib import Path

import pytest

from llamaship.loader._tuning.timing import Setting, Speed, fastest, race
from llamaship.process import started

TUNE = ["-m", "llama_runtime", "tune"]
BINDING = str(Path(__file__).parents[1] / "support" / "plain_binding.py")
THREADS = """
    import os, llama_runtime
    llama_runtime.Model(os.environ["MODEL"], context=32).logits("An apple")
    print(len(os.listdir("/proc/self/task")))
"""


@pytest.fixture
def run(user, tree, describe):
    """The rules wrongly rank the plainest variant first."""
    for name in ("avx", "avx512"):
        (tree / "components" / f"cpu-{name}.json").unlink()
    describe("x64", rank=99)
    return lambda code, **more: user(code, LLAMA_RUNTIME_DIR=tree, **more)


@pytest.fixture
def choices(run, tree):
    def both():
        in_c = json.loads(run(["-S", BINDING, tree / "lib", "init"]).stdout)["modules"]
        return run("import llama_runtime; print(llama_runtime.load().cpu)").stdout.strip(), *in_c

    return both


def test_the_faster_module_is_found_followed_and_forgotten(run, choices, tmp_path):
    assert choices() == ("x64", "cpu-x64")
    # In a shorter time than the command's own, and beside other tests: this race is not near.
    brief = """
        from llama_runtime._cli import main, tune
        tune._SECONDS, tune.is_busy = 10, lambda _: False
        main(["tune"])
    """
    assert "now uses avx2" in run(brief).stdout
    assert choices() == ("avx2", "cpu-avx2")

    (file,) = tmp_path.glob("xdg/llama-runtime/tuning/*.json")
    stored = json.loads(file.read_bytes())
    next(iter(stored["machines"].values()))["threads"] = 1
    file.write_text(json.dumps(stored))
    assert run(THREADS).stdout == "1\n"
    assert "cpu avx2, threads 1" in run(["-m", "llama_runtime", "doctor"]).stdout

    assert "by its rules again" in run([*TUNE, "--reset"]).stdout
    assert "nothing to reset" in run([*TUNE, "--reset"]).stdout
    assert choices() == ("x64", "cpu-x64")
    file.write_text('{"format_version": 1, "machines": [[')
    assert choices() == ("x64", "cpu-x64")


def test_a_variant_that_is_slower_on_a_family_gives_way_there(run, choices, describe):
    facts = dict(line.split("\t: ", 1) for line in open("/proc/cpuinfo") if "\t: " in line)  # noqa: SIM115
    vendor, family, model = (facts[key].strip() for key in ("vendor_id", "cpu family", "model\t"))
    describe("x64", slower_on=[f"{vendor}-{family}-{model}1", f"{vendor}-{family[:-1]}"])
    assert choices() == ("x64", "cpu-x64")
    for kind in (vendor, f"{vendor}-{family}", f"{vendor}-{family}-{model}"):
        describe("x64", slower_on=[kind])
        assert choices() == ("avx2", "cpu-avx2")


def test_on_a_busy_machine_nothing_is_stored(run, tmp_path):
    one_cpu = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    with started([*one_cpu, "sh", "-c", "while true; do true; done"]):
        done = run(TUNE, prefix=one_cpu, check=False)
    assert (done.returncode, "this machine is busy" in done.stderr) == (1, True)
    assert not list(tmp_path.glob("xdg/*/tuning/*"))


def test_no_setting_is_taken_against_the_table():
    usual, fewer = Setting("a", 2), Setting("a", 1)
    rounds = {usual: [Speed(1, n) for n in (1, 10, 20)], fewer: [Speed(1, n) for n in (2, 5, 30)]}
    assert fastest(rounds, usual) == usual


def test_a_file_that_is_no_model(run, tmp_path):
    (tmp_path / "a.gguf").write_text("<html>")
    done = run([*TUNE, tmp_path / "a.gguf"], check=False)
    assert (done.returncode, "is not a GGUF model" in done.stderr) == (1, True)


def test_only_a_clear_gain_changes_a_setting():
    usual, other, fewer = Setting("a", 4), Setting("b", 4), Setting("a", 2)
    rounds = {
        usual: [Speed(100, 10)] * 3,
        other: [Speed(102, 10.2)] * 3,
        fewer: [Speed(50, 12)] * 3,
    }
    assert fastest(rounds, usual) == fewer
    rounds[other] = [Speed(90, 10), Speed(120, 10), Speed(120, 10)]
    assert fastest(rounds, usual) == Setting("b", 2)


def test_the_race_ends_in_time():
    def slow(setting, seconds):
        time.sleep(min(seconds, 0.2))
        return Speed(1, 1) if seconds > 0.2 else None

    assert (
        sum(
            map(
                len,
                race([Setting("a", n) for n in range(9)], slow, time.monotonic() + 0.5).values(),
            )
        )
        <= 2
    )
