"""Each of our changes to a CPU module is there, can be turned off, and computes rightly."""

import re
import shutil
import subprocess

import pytest

from llamaship.builder.components import build
from llamaship.builder.jobs import plan
from llamaship.config.project import load_project
from llamaship.smoke.testbeds import bochs

START = """
import os, llama_runtime
def threads(): return set(os.listdir("/proc/self/task"))
def opened(count=2): return llama_runtime.Model(os.environ["MODEL"], threads=count, context=64)
def answer(model): return "".join(model.generate("What is an apple?", max_tokens=4))
"""


def prefetches(module, function):
    command = ["objdump", f"--disassemble={function}", module]
    return len(re.findall(r"\tprefetch", subprocess.check_output(command, text=True)))


@pytest.mark.parametrize("variant", ["avx2", "avx512"])
def test_each_cache_line_of_the_usual_types_is_prefetched(built, variant):
    lines_a_block = {
        "ggml_vec_dot_q8_0_q8_0": 1,
        "ggml_vec_dot_q6_K_q8_K": 4,
        "ggml_vec_dot_q4_K_q8_K": 3,
    }
    for function, lines in lines_a_block.items():
        assert prefetches(built(variant), function) >= lines, function
    for function in ("gemv_q4_K_8x8_q8_K", "vec_dot_q4_1_q8_1", "vec_dot_q5_1_q8_1"):
        assert prefetches(built(variant), f"ggml_{function}") == 0


@pytest.fixture
def with_options(folder, pipeline, cache):
    def module(variant="avx2", **options):
        recipe = folder / "recipes" / "cpu.yaml"
        lines = "".join(f"  {name}: {value}\n" for name, value in options.items())
        recipe.write_text(recipe.read_text().replace("cmake:\n", f"cmake:\n{lines}"))
        project = load_project(folder / "build_matrix.yaml")
        job = plan(project, project.platform, project.variants[variant])
        (file,) = build(job, pipeline.builder.source, cache).binaries.values()
        return file

    return module


def test_our_kernel_is_right_for_any_shape(multiplier, user, built):
    done = user([built("avx2"), "300"], program=multiplier(), LLAMA_RUNTIME_THREAD_LIMIT=3)
    assert done.stdout.split() == ["q4_0"]


@pytest.mark.bochs
@pytest.mark.parametrize("variant", ["avx512", "avx512-vnni"])
def test_our_kernel_is_right_with_wider_vectors(with_options, multiplier, tree, variant):
    module = with_options(variant, TUNE_BATCH_KERNEL="ON").path
    assert b"Kernels" in module.read_bytes()
    command = [str(multiplier()), shutil.copy(module, tree / "lib"), "200"]
    done = bochs.run("corei7_icelake_u", command, folders=[tree.parent], stdin=b"", timeout=900)
    assert (done.returncode, done.stdout.split()) == (0, [b"q4_0"]), done.stderr


@pytest.mark.parametrize("fault", ["own-depth", "own-expert-input"])
def test_those_shapes_reach_our_kernels(multiplier, user, mutant, fault):
    done = user([mutant(fault), "300"], program=multiplier(), check=False)
    assert done.stdout.startswith("wrong: ")


def test_with_options_turned_round_the_logits_are_the_same(with_options, multiplier, user, tree):
    """The model's weights are of none of the types that the last two concern."""
    plain = with_options(
        TUNE_PREFETCH="OFF", TUNE_THREAD_POOL="OFF", TUNE_BATCH_KERNEL="OFF", TUNE_REPACKING="OFF"
    )
    assert b"Kernels" not in plain.path.read_bytes()
    assert user([plain.path, "5"], program=multiplier()).stdout == "q4_0\nq4_K\n"
    assert prefetches(plain.path, "ggml_vec_dot_q8_0_q8_0") == 0
    code = START + "print(hash(tuple(opened().logits('An apple is'))), len(threads()))"
    settings = {"LLAMA_RUNTIME_DIR": tree, "LLAMA_RUNTIME_CPU": "avx2"}
    logits, threads = user(code, **settings).stdout.split()
    shutil.copy(plain.path, tree / "lib")
    assert (threads, user(code, **settings).stdout.split()) == ("2", [logits, "1"])


def test_the_threads_stay_follow_the_count_and_go_to_sleep(user):
    code = """
import time
expected, first = answer(opened()), threads()
assert (answer(opened()), threads(), len(first)) == (expected, first, 2)
time.sleep(2)
before = time.process_time()
time.sleep(0.5)
assert time.process_time() - before < 0.1
opened(3).logits("An")
assert len(threads()) == 3
"""
    user(START + code, LLAMA_RUNTIME_THREAD_LIMIT=3)


def test_a_forked_child_makes_its_own_threads(user):
    code = """
import signal
expected = answer(model := opened())
if not (child := os.fork()):
    signal.alarm(120)
    os._exit(answer(model) != expected)
assert (os.waitpid(child, 0)[1], answer(model)) == (0, expected)
"""
    user(START + code)


def test_two_models_at_once_leave_one_pool(user):
    code = """
import time
from concurrent.futures import ThreadPoolExecutor
models = [opened(), opened()]
with ThreadPoolExecutor(2) as callers:
    answers = list(callers.map(answer, models))
assert answers == [answer(models[0])] * 2
time.sleep(0.5)
assert len(threads()) == 2
"""
    user(START + code)
