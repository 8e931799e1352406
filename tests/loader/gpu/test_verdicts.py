"""What a self-test on a card leaves behind, and what the user hears of it.

The Python loader and libggml's own choice are held to the same.
"""

import json
import os
import pty
import shutil
from pathlib import Path

import pytest

from llamaship.smoke.canaries.catalogue import Canary

BINDING = str(Path(__file__).parents[2] / "support" / "plain_binding.py")
COMMAND = ["-m", "llama_runtime"]
LOAD = "import llama_runtime; print(llama_runtime.load().gpu)"


@pytest.fixture(params=["python", "c"])
def start(request, machine, tree, nvidia):
    """Returns whether the card is used, and all that was said."""
    (tree.parent / "nvidia").symlink_to(nvidia / "nvidia")

    def run(card, **settings):
        code = LOAD if request.param == "python" else ["-S", BINDING, tree / "lib", "init"]
        done = machine(code, "cu12", f"8.6:{card}", check=False, **settings)
        if request.param == "python":
            return done.stdout == "cu12\n", done.stderr
        found = json.loads(done.stdout)
        return card in found["devices"], "".join(found["log"])

    return run


@pytest.fixture
def verdicts(tmp_path):
    return lambda: len(list(tmp_path.glob("xdg/*/selftest/*.json")))


def test_a_crash_after_the_last_answer_is_no_failure(start):
    assert start("leaving") == (True, "")


@pytest.mark.parametrize(
    ("card", "limit", "lasts"),
    [("wrong", "", True), ("dying", "", True), ("fenced", "", False), ("slow", "1", False)],
)
def test_only_wrong_output_or_a_crash_at_work_lasts(start, verdicts, card, limit, lasts):
    used, said = start(card, LLAMA_RUNTIME_SELFTEST=limit)
    assert (used, verdicts()) == (False, lasts)
    assert ("LLAMA_RUNTIME_SELFTEST=again" if lasts else "the next start tries again") in said


def test_a_failure_outlasts_skipping_but_not_trying_again(start, tmp_path):
    assert start("A10") == (True, "")
    (file,) = tmp_path.glob("xdg/*/selftest/*.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"problem": "had a bad day"}))
    assert "had a bad day" in start("A10", LLAMA_RUNTIME_SELFTEST="skip")[1]
    assert [start("A10", LLAMA_RUNTIME_SELFTEST=" Again"), start("A10")] == [(True, "")] * 2


def test_a_skipped_test_leaves_no_verdict(start, verdicts):
    assert (start("wrong", LLAMA_RUNTIME_SELFTEST="skip"), verdicts()) == ((True, ""), 0)
    used, said = start("A10", LLAMA_RUNTIME_SELFTEST="off")
    assert (used, "SELFTEST must be skip, again or a number of seconds" in said) == (False, True)


def test_a_new_kernel_or_a_drivers_patch_is_tested_anew(
    start, verdicts, drivers, compile_c, tmp_path
):
    folder = tmp_path / "driver"
    folder.mkdir()
    for patch in ("580.95.05", "580.95.06"):
        shutil.copy2(drivers / "libcuda.so.1", folder / f"libcuda.so.{patch}")
        (folder / "libcuda.so.1").unlink(missing_ok=True)
        (folder / "libcuda.so.1").symlink_to(f"libcuda.so.{patch}")
        assert start("A10", LD_LIBRARY_PATH=folder)[0]
    assert verdicts() == 2
    source = """
        #include <string.h>
        #include <sys/syscall.h>
        #include <sys/utsname.h>
        #include <unistd.h>
        int uname(struct utsname *out) {
            syscall(SYS_uname, out);
            strcat(out->release, "+");
            return 0;
        }
    """
    updated = compile_c(tmp_path / "uname.so", source, "-shared")
    assert start("A10", LD_LIBRARY_PATH=folder, LD_PRELOAD=updated)[0]
    assert verdicts() == 3


def test_a_long_test_is_announced_once(start):
    used, said = start("slow")
    assert (used, said.count("\n")) == (True, 1)
    assert "is testing cu12 on slow before its first use, for up to 600 s" in said
    assert "LLAMA_RUNTIME_SELFTEST=skip" in said
    assert start("slow") == (True, "")


def test_a_terminal_and_a_log_both_hear_of_it(machine, tmp_path):
    terminal, its_name = pty.openpty()
    code = f"""
        import logging, sys
        sys.stderr = open("{os.ttyname(its_name)}", "w")
        logging.basicConfig(filename="{tmp_path}/log", level=logging.INFO)
        {LOAD}
    """
    machine(code, "cu12", "8.6:slow")
    assert os.read(terminal, 1000).count(b"is testing cu12 on slow") == 1
    assert "llama_runtime:llama-runtime is testing cu12" in (tmp_path / "log").read_text()
    for end in (terminal, its_name):
        os.close(end)


RARE = "8.6:iq1_s and mxfp4"


def test_a_model_of_a_type_that_the_card_gets_wrong_is_refused(machine, pipeline):
    files = {
        t: pipeline.gate.materials.models.model(Canary("llama", t))
        for t in ("iq1_s", "mxfp4", "q4_K")
    }
    asked = [*((str(path), None) for path in files.values()), (str(files["mxfp4"]), 0)]
    code = f"""
        import llama_runtime
        print(llama_runtime.load().gpu)
        for path, layers in {asked}:
            try:
                print(len(llama_runtime.Model(path, gpu_layers=layers).logits(range(40))) > 0)
            except llama_runtime.InferenceError as error:
                print(error)
    """
    for _ in range(2):
        done = machine(code, "cu12", RARE)
        gpu, wrong, crashing, *others = done.stdout.splitlines()
        assert (gpu, others, done.stderr) == ("cu12", ["True", "True"], "")
        assert "has weights of type iq1_s, which this GPU gets wrong" in wrong
        assert "has weights of type mxfp4" in crashing
    report = json.loads(machine([*COMMAND, "doctor", "--json"], "", RARE).stdout)
    assert (report["gpu"], sorted(report["gpu_refused_types"])) == ("cu12", ["iq1_s", "mxfp4"])
    done = machine([*COMMAND, "selftest"], "", RARE, check=False)
    assert (done.returncode, "is used, but not for iq1_s, mxfp4" in done.stdout) == (1, True)


def test_another_binding_gets_that_type_on_the_cpu(machine, tree, nvidia, pipeline, compile_c):
    source = """
        #include <stdio.h>
        #include <stdlib.h>
        #include "llama.h"
        int main(int count, char **arguments) {
            llama_backend_init();
            struct llama_model_params options = llama_model_default_params();
            options.n_gpu_layers = 99;
            struct llama_model *model = llama_model_load_from_file(arguments[1], options);
            struct llama_context_params usual = llama_context_default_params();
            struct llama_context *context = llama_init_from_model(model, usual);
            llama_token tokens[] = {3, 4, 5};
            llama_decode(context, llama_batch_get_one(tokens, 3));
            for (int i = 0; i < 32; i++) printf("%f ", llama_get_logits_ith(context, -1)[i]);
        }
    """
    (tree.parent / "nvidia").symlink_to(nvidia / "nvidia")
    linking = f"-I{tree}/include", f"-L{tree}/lib", "-lllama", f"-Wl,-rpath,{tree}/lib"
    program = compile_c(tree.parent / "program", source, *linking)
    model = pipeline.gate.materials.models.model(Canary("llama", "iq1_s"))

    def run(**settings):
        done = machine([model], "cu12", RARE, program=program, **settings)
        return [float(word) for word in done.stdout.split()], done.stderr

    right, _ = run(LLAMA_RUNTIME_GPU="none")
    assert run(LLAMA_RUNTIME_SELFTEST="skip")[0] != pytest.approx(right, abs=0.05)
    found, log = run()
    assert found == pytest.approx(right, abs=0.05)
    assert log.count("computes with iq1_s on the CPU, because cu12 failed its self-test") == 1
