"""A binding that knows nothing of us gets from libggml what the Python loader would give."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

BINDING = str(Path(__file__).parents[1] / "support" / "plain_binding.py")
LOAD = "import llama_runtime; runtime = llama_runtime.load(); print(runtime.cpu, runtime.gpu)"


@pytest.fixture
def binding(user, tree):
    """avx2 is the tree's best variant."""
    (tree / "components" / "cpu-avx512.json").unlink()

    def run(*calls, folder=tree / "lib", **settings):
        return json.loads(user(["-S", BINDING, folder, *(calls or ["init"])], **settings).stdout)

    return run


@pytest.fixture
def flat(tree, binding, tmp_path):
    """As the manual describes it, in a folder whose name is no UTF-8."""
    folder = shutil.copytree(tree / "lib", tmp_path / os.fsdecode(b"any n\xe9me"))
    for file in [*tree.glob("components/*"), *tree.glob("share/*.*")]:
        shutil.copy(file, folder / f"llama_runtime.{file.name}")
    return folder


@pytest.mark.parametrize("calls", ["init", "all", "path", "all init path", "all+path", "init+init"])
def test_each_call_loads_the_best_module_once_and_starts_no_process(binding, starts, calls):
    found = binding(*calls.split())
    assert (found["modules"], len(found["devices"]), found["log"]) == (["cpu-avx2"], 1, [])
    assert starts() == 0


@pytest.mark.parametrize(
    ("cpu", "best"), [("Nehalem", "x64"), ("SandyBridge", "avx"), ("Haswell,-xsave", "x64")]
)
def test_an_older_cpu_gets_what_it_can_run(binding, flat, cpu, best):
    found = binding("path", folder=flat, prefix=["qemu-x86_64", "-cpu", cpu])
    assert found["modules"] == [f"cpu-{best}"]


def test_a_forced_variant_is_taken_or_refused(binding):
    assert binding(LLAMA_RUNTIME_CPU=" AVX ")["modules"] == ["cpu-avx"]
    found = binding("init", "init", LLAMA_RUNTIME_CPU="avx3")
    assert found["devices"] == []
    (line,) = found["log"]
    assert line.startswith("llama-runtime has no device: LLAMA_RUNTIME_CPU is avx3, but the ")


@pytest.mark.parametrize("limit", ["0", "-1", "four", "2.5", "4x", "99999999999"])
def test_either_refuses_a_thread_limit_that_is_no_count(binding, user, limit):
    refusal = f"LLAMA_RUNTIME_THREAD_LIMIT must be a number from 1 to 9999, not '{limit}'"
    assert refusal in user(LOAD, check=False, LLAMA_RUNTIME_THREAD_LIMIT=limit).stderr
    assert refusal in binding(LLAMA_RUNTIME_THREAD_LIMIT=limit)["log"][0]


def test_either_takes_a_thread_limit_as_people_type_it(binding, user):
    user(LOAD, LLAMA_RUNTIME_THREAD_LIMIT=" 08 ")
    assert binding(LLAMA_RUNTIME_THREAD_LIMIT=" 08 ")["log"] == []


@pytest.mark.parametrize("first", ["python", "c"])
def test_either_recalls_the_others_verdict(binding, user, tree, describe, starts, first):
    describe("avx2", status="unverified")
    users = {
        "python": lambda: user(LOAD, LLAMA_RUNTIME_DIR=tree).stdout == "avx2 None\n",
        "c": lambda: binding()["modules"] == ["cpu-avx2"],
    }
    assert (users[first](), starts()) == (True, 1)
    assert ([run() for run in users.values()], starts()) == ([True, True], 1)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("q3_K-lane", "wrong logits for q3_K"), ("iq4_xs-crash", "Illegal instruction, at iq4_xs")],
)
def test_a_faulty_module_gives_way(binding, user, tree, describe, starts, mutant, fault, cause):
    describe("avx2", status="unverified")
    shutil.copy(mutant(fault), tree / "lib")
    for found in (binding(), binding()):
        (line,) = found["log"]
        assert (found["modules"], cause in line) == (["cpu-avx"], True)
    # A failure is remembered whatever the status, and by Python too.
    describe("avx2", status="passed")
    done = user(LOAD, LLAMA_RUNTIME_DIR=tree)
    assert (done.stdout, cause in done.stderr) == ("avx None\n", True)
    assert (binding()["modules"], starts()) == (["cpu-avx"], 1)


def test_a_runner_that_lost_its_mode_in_a_package_still_runs(binding, tree, describe):
    describe("avx2", status="unverified")
    (tree / "lib" / "llama_runtime-runner").chmod(0o644)
    assert binding()["modules"] == ["cpu-avx2"]


@pytest.mark.parametrize("file", ["core.json", "rules.json", "cpu-avx2.json"])
@pytest.mark.parametrize("text", ["", "[" * 100_000, '{"format_version": 1, "rank": "1"}'])
def test_a_damaged_file_gets_one_message_and_no_device(binding, flat, file, text):
    (flat / f"llama_runtime.{file}").write_text(text)
    found = binding("init", "all", folder=flat)
    (line,) = found["log"]
    assert (found["devices"], "is damaged" in line) == ([], True)


@pytest.mark.parametrize(
    ("lost", "words"),
    [
        ("*.core.json", "llama_runtime.core.json is missing"),
        ("*.rules.json", "llama_runtime.rules.json is missing"),
        ("*.cpu-*.json", "has no CPU module"),
        ("libggml-cpu-*", "no installed variant runs"),
    ],
)
def test_a_missing_file_is_named_and_nothing_is_sought_elsewhere(
    binding, flat, built, tmp_path, lost, words
):
    for file in flat.glob(lost):
        file.unlink()
    for name in ("libggml-cpu.so", "libggml-cpu-avx2.so"):
        shutil.copy(built("avx2"), tmp_path / "cwd" / name)
    found = binding("init", "elsewhere", folder=flat, GGML_BACKEND_PATH="./libggml-cpu.so")
    (line,) = found["log"]
    assert (found["devices"], found["modules"], words in line) == ([], [], True)


def test_a_module_from_another_commit_is_refused(binding, tree, project):
    module = tree / "lib" / "libggml-cpu-avx2.so"
    module.write_bytes(module.read_bytes().replace(project.source.commit.encode(), b"1" * 40))
    found = binding(LLAMA_RUNTIME_CPU="avx2")
    (line,) = found["log"]
    assert (found["devices"], f"was built from llama.cpp {'1' * 40}" in line) == ([], True)


def test_a_relative_folder_outlasts_a_change_of_folder(binding, flat):
    assert binding("leave", "all", folder=f"../{flat.name}")["modules"] == ["cpu-avx2"]


@pytest.mark.parametrize("call", ["shim", "all"])
def test_after_an_unload_there_is_a_device_again(binding, call):
    assert binding(call, "unload")["devices"] == []
    assert len(binding(call, "unload", call)["devices"]) == 1


def test_the_shim_keeps_the_callers_log_callback(binding):
    assert binding("shim", "warn")["log"] == ["a warning"]


def test_the_python_loaders_choice_stands(user, tree):
    code = f"""
        import ctypes, os, llama_runtime
        llama_runtime.load()
        os.environ["LLAMA_RUNTIME_CPU"] = "x64"
        ggml = ctypes.CDLL("{tree}/lib/libggml.so")
        ggml.ggml_backend_load_all()
        print(ggml.ggml_backend_dev_count())
    """
    assert user(code, LLAMA_RUNTIME_DIR=tree, LLAMA_RUNTIME_CPU="avx").stdout == "1\n"


def test_a_program_that_was_linked_with_upstreams_libraries_runs(
    flat, user, compile_c, pipeline, tmp_path
):
    """Stand-ins with upstream's SONAMEs take their place while it is linked."""
    source = pipeline.builder.source()
    functions = {
        "llama": "llama_backend_init",
        "mtmd": "mtmd_default_marker",
        "ggml": "ggml_backend_dev_count",
        "ggml-base": "ggml_type_name",
    }
    libraries = []
    for name, function in functions.items():
        file, variable = ("ggml/", "GGML") if "ggml" in name else ("", "LLAMA")
        text = (source / f"{file}CMakeLists.txt").read_text()
        major = text.partition(f"set({variable}_VERSION_MAJOR ")[2].partition(")")[0]
        path = tmp_path / "upstream" / f"lib{name}.so.{major}"
        options = "-shared", f"-Wl,-soname,{path.name}"
        libraries.append(compile_c(path, f"void {function}(void) {{}}", *options))
    code = """
        #include <stdio.h>
        void llama_backend_init(void);
        size_t ggml_backend_dev_count(void);
        const char *mtmd_default_marker(void), *ggml_type_name(int);
        int main(void) {
            llama_backend_init();
            printf("%zu %s %s", ggml_backend_dev_count(), mtmd_default_marker(), ggml_type_name(0));
        }
    """
    program = compile_c(tmp_path / "program", code, *libraries)
    assert b"libllama.so." in subprocess.check_output(["objdump", "-p", program])
    assert user([], program=program, LD_LIBRARY_PATH=flat).stdout == "1 <__media__> f32"


@pytest.fixture
def with_cards(machine, tree, nvidia):
    """NVIDIA's wheels lie beside the runtime's, as pip leaves them."""
    (tree.parent / "nvidia").symlink_to(nvidia / "nvidia")

    def run(*arguments, **settings):
        done = machine(["-S", BINDING, tree / "lib", "init", "all"], *arguments, **settings)
        found = json.loads(done.stdout)
        return found["devices"][1:] if found["devices"] else None, found["log"]

    return run


@pytest.mark.parametrize(
    ("variants", "machine_has"),
    [
        ("cu12 cu13 vulkan", {"cuda": "9.0:H100"}),
        ("cu12 cu13", {"cuda": "8.9:RTX 4090,6.1:P40"}),
        ("cu13", {"cuda": "8.9:RTX 4090,6.1:P40"}),
        ("cu13", {"cuda": "9.0:H100", "driver": 12020}),
        ("cu13", {"cuda": "9.0:wrong,9.0:H100"}),
        ("cu13", {"cuda": "crash"}),
        ("cu13", {}),
        ("vulkan", {"vulkan": "1:8086:Iris,2:1002:Radeon"}),
        ("vulkan", {"vulkan": "2:1002:One,2:1002:Two", "GGML_VK_VISIBLE_DEVICES": "1"}),
        ("vulkan", {"vulkan": "4:10005:llvmpipe"}),
        ("vulkan", {"vulkan": "2:1002:Radeon", "LLAMA_RUNTIME_GPU": "none"}),
    ],
)
def test_it_takes_the_cards_that_python_takes(with_cards, chosen, tmp_path, variants, machine_has):
    cards, log = with_cards(variants, **machine_has)
    verdicts = set(tmp_path.glob("xdg/*/selftest/*.json"))
    _, pythons, warning = chosen(variants, **machine_has)
    assert (cards, len(log)) == (pythons, int(bool(warning)))
    assert set(tmp_path.glob("xdg/*/selftest/*.json")) == verdicts


def test_an_unused_card_gets_one_line_with_the_cause_and_the_cure(with_cards):
    assert with_cards("cu13", cuda="9.0:H100", driver=12020) == (
        [],
        [
            "llama-runtime runs on the CPU. H100 is not used: cu13 needs NVIDIA driver 580 or "
            "later (CUDA 13.0) for H100, and this one has CUDA 12.2. To use it, install "
            '"llama-runtime[cu12]" from its site, with `llama-runtime install cu12 --from SITE`, '
            "or install NVIDIA driver 580 or later (CUDA 13.0). "
            "LLAMA_RUNTIME_GPU=none silences this.\n"
        ],
    )


def test_a_required_gpu_that_fails_leaves_no_device(with_cards):
    devices, (line,) = with_cards("cu13", cuda="9.0:wrong", LLAMA_RUNTIME_GPU="require")
    assert (devices, "wrong is not used: cu13 failed its self-test" in line) == (None, True)
