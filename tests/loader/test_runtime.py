import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from llamaship.smoke.canaries.catalogue import Canary
from llamaship.smoke.canaries.models import sequence
from llamaship.smoke.cases.case import distances
from llamaship.smoke.thresholds import CPU
from llamaship.tables.architectures import ARCHITECTURES

SHOW = "import llama_runtime; print(llama_runtime.load().cpu)"
CRASHES = "__attribute__((constructor)) static void opened(void) { __builtin_trap(); }"
DOCTOR = ["-m", "llama_runtime", "doctor", "--json"]


def qemu(cpu):
    return ["qemu-x86_64", "-cpu", cpu]


# The best of all twelve variants, and of the quick set that is installed.
@pytest.mark.parametrize(
    ("cpu", "best", "installed_best"),
    [
        ("qemu64", "x64", "x64"),
        ("Nehalem", "sse42", "x64"),
        ("SandyBridge", "avx", "avx"),
        ("IvyBridge", "avx-f16c", "avx"),
        ("Opteron_G5", "avx-fma", "avx"),
        ("Haswell", "avx2", "avx2"),
        ("Haswell,-xsave", "sse42", "x64"),
        ("Haswell,-fma", "avx-f16c", "avx"),
        ("Haswell,-bmi2", "avx-fma", "avx"),
    ],
)
def test_it_picks_and_computes_on_older_cpus(
    user, pipeline, folder, ship, cpu, best, installed_best
):
    models, canary = pipeline.gate.materials.models, Canary("llama", "q4_K")
    code = f"""
        import json, llama_runtime
        with llama_runtime.Model({str(models.model(canary))!r}) as model:
            rows = [row.tolist() for row in model.all_logits({sequence("main")[:9].tolist()})]
        print(json.dumps([llama_runtime.load().cpu, rows]))
    """
    chosen, logits = json.loads(user(code, prefix=qemu(cpu)).stdout)
    assert chosen == installed_best
    expected = models.expected(canary, "main").logits[:9]
    assert distances(np.array(logits), expected).error < CPU.limits["8-bit by 256"].error
    host = json.loads(user(DOCTOR, prefix=qemu(cpu)).stdout)["host"]
    (folder / "host.json").write_text(json.dumps(host))
    assert json.loads(ship("explain", "--host", "host.json", "--json")[1])["cpu"] == best


def test_detection_agrees_with_the_kernel(user):
    line = next(line for line in Path("/proc/cpuinfo").read_text().splitlines() if "sse2" in line)
    found = json.loads(user(DOCTOR).stdout)["host"]["cpu_flags"]
    assert set(found) == set(line.split()) & ARCHITECTURES["x86_64"].flags


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"LLAMA_RUNTIME_CPU": "avx2"}, "avx2 needs fma, avx2, bmi2, which this CPU lacks"),
        ({"LLAMA_RUNTIME_CPU": "avx512"}, "Unset LLAMA_RUNTIME_CPU to get avx."),
        ({"LLAMA_RUNTIME_CPU": "avx3"}, "the installed variants are avx, x64, avx512, avx2"),
        ({"LLAMA_RUNTIME_GPU": "require"}, "no GPU can be used"),
        ({"LLAMA_RUNTIME_DIR": "nowhere"}, "has no components/core.json"),
    ],
)
def test_forcing_the_impossible_raises(user, settings, message):
    done = user(SHOW, prefix=qemu("IvyBridge"), check=False, **settings)
    assert done.returncode == 1
    assert "LoadError" in done.stderr
    assert message in done.stderr


def test_import_loads_nothing_and_load_only_the_chosen_module(user):
    code = """
        import re, llama_runtime
        def mapped(): return set(re.findall(r"libggml-cpu[^/\\n]*", open("/proc/self/maps").read()))
        assert "llama_runtime/lib" not in open("/proc/self/maps").read()
        import llama_runtime.auto
        print(*mapped())
    """
    assert user(code, LLAMA_RUNTIME_CPU=" AVX ").stdout.split() == ["libggml-cpu-avx.so"]


def test_nothing_comes_from_the_current_directory(user, answers, installed, compile_c, tmp_path):
    trap = compile_c(tmp_path / "trap.so", CRASHES, "-shared")
    names = [path.name for path in (installed / "lib").iterdir()]
    for name in [*names, "libggml-cpu.so", "libggml-cuda.so", "libggml-cpu-haswell.so"]:
        shutil.copy(trap, tmp_path / "cwd" / name)
    assert user(answers, GGML_BACKEND_PATH=trap, LD_LIBRARY_PATH=".").stderr == ""


def test_threads_share_one_runtime_and_one_model(user):
    code = """
        import os, threading, llama_runtime
        from concurrent.futures import ThreadPoolExecutor
        start = threading.Barrier(8)
        def load(_):
            start.wait()
            return llama_runtime.load()
        with ThreadPoolExecutor(8) as pool:
            runtimes = set(pool.map(load, range(8)))
            model = llama_runtime.Model(os.environ["MODEL"])
            logits = {row.tobytes() for row in pool.map(model.logits, ["An apple"] * 8)}
        print(len(runtimes), len(logits))
    """
    assert user(code).stdout.split() == ["1", "1"]


def test_archives_work_from_a_read_only_non_ascii_path(user, answers, dist, model, tmp_path):
    root = tmp_path / "林檎 é"
    root.mkdir()
    for archive in dist.glob("archives/*"):
        subprocess.run(["tar", "xf", archive], cwd=root, check=True)
    (root / "modèle.gguf").symlink_to(model)
    for path in [root, *root.glob("*/"), *root.glob("*/*")]:
        path.chmod(0o555)
    before = sorted(root.rglob("*"))
    code = answers + "print(ascii(llama_runtime.load().lib_dir))"
    done = user(code, LLAMA_RUNTIME_DIR=root, MODEL=root / "modèle.gguf", LC_ALL="C")
    assert done.stdout.splitlines()[1] == ascii(str(root / "lib"))
    assert sorted(root.rglob("*")) == before


@pytest.mark.parametrize("torch_first", [True, False])
def test_beside_pytorch(user, answers, installed, torch_python, torch_first):
    torch = "import torch\nassert (torch.ones(300, 300) @ torch.ones(300, 300))[0, 0] == 300\n"
    # Unloadable metadata makes llama.cpp throw and catch across its libraries.
    throws = """
open("bad.gguf", "wb").write(b"GGUF\\3" + bytes(19))
try: llama_runtime.Model("bad.gguf")
except llama_runtime.ModelError as error: print(error.kind)
"""
    code = (torch + answers if torch_first else answers + torch) + throws + torch + answers
    assert "invalid" in user(code, program=torch_python, PYTHONPATH=installed.parent).stdout


@pytest.mark.parametrize("mode", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_after_another_packages_ggml(user, answers, compile_c, tmp_path, mode):
    """The stand-in has upstream's file names and SONAMEs, and crashes if it is called."""
    names = ["ggml_init", "ggml_mul_mat", "ggml_nbytes", "llama_backend_init", "llama_decode"]
    source = "".join(f"void {name}(void) {{ __builtin_trap(); }}" for name in names)
    code = "import ctypes, os\n"
    for name in ("libggml-base.so", "libggml.so", "libllama.so", "libmtmd.so"):
        path = compile_c(tmp_path / "other" / name, source, "-shared", f"-Wl,-soname,{name}")
        code += f"ctypes.CDLL({str(path)!r}, os.{mode})\n"
    assert user(code + answers).stderr == ""


@pytest.mark.parametrize("damage", ["missing", "truncated", "not a library", "for another core"])
def test_a_damaged_module_costs_one_warning(user, tree, describe, damage):
    (tree / "components" / "cpu-avx512.json").unlink()
    if damage == "for another core":
        describe("avx2", core="0")
    elif damage == "truncated":
        os.truncate(tree / "lib" / "libggml-cpu-avx2.so", 300_000)
    elif damage == "missing":
        (tree / "lib" / "libggml-cpu-avx2.so").unlink()
    else:
        (tree / "lib" / "libggml-cpu-avx2.so").write_text("<html>")
    done = user(f"{SHOW}; llama_runtime.load()", LLAMA_RUNTIME_DIR=tree)
    assert done.stdout.strip() == "avx"
    assert done.stderr.count("FallbackWarning: llama-runtime uses avx, because ") == 1


@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 1, "kind": "cpu"}'])
def test_a_damaged_descriptor_is_named(user, tree, text):
    (tree / "components" / "cpu-avx.json").write_text(text)
    done = user(DOCTOR, check=False, LLAMA_RUNTIME_DIR=tree)
    assert (done.returncode, done.stderr) == (1, "")
    assert "cpu-avx.json is damaged" in json.loads(done.stdout)["error"]


def test_doctor_outlives_a_crash_and_explain_replays_it(
    user, tree, compile_c, as_released, folder, ship
):
    as_released(compile_c(tree / "lib" / "libggml-cpu-avx.so", CRASHES, "-shared"))
    done = user(DOCTOR, prefix=qemu("SandyBridge"), check=False, LLAMA_RUNTIME_DIR=tree)
    report = json.loads(done.stdout)
    assert (done.returncode, report["cpu"]) == (1, "avx")
    assert report["error"].startswith("loading crashed: Illegal instruction")
    (folder / "report.json").write_text(done.stdout, encoding="utf-16")
    replayed = json.loads(ship("explain", "--report", "report.json", "--json")[1])
    assert (replayed["cpu"], replayed["rejected"]) == ("avx", report["rejected"])


def test_the_doctor_command(user, python, project):
    output = user(["doctor"], program=python.with_name("llama-runtime"), LLAMA_RUNTIME_CPU="x64")
    assert project.source.commit in output.stdout
    assert "x64 (passed)" in output.stdout
