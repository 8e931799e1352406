"""The PE audit on MinGW's and Microsoft's files, and the real runtime under Wine."""

import json
import os
import re
import subprocess

import pytest

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.smoke.cpu_run import CpuRun
from llamaship.smoke.machines import Surroundings, wine_command
from llamaship.smoke.request import Request

WINDOWS = "windows-x86_64"
# What a stock GCC emits. The pinned one is patched not to.
SPILL = 'void spill(void) { __asm__ volatile("vmovaps %ymm0, 32(%rsp); vmovaps %xmm0, (%rsp)"); }'


def test_aligned_avx_moves(cross_compile, violations):
    path = cross_compile(WINDOWS, "a.dll", SPILL, "-mavx")
    assert "spill uses vmovaps" in violations(path, WINDOWS, "avx")["stack alignment"]
    path = cross_compile(WINDOWS, "a.dll", SPILL, "-mavx", "-Wa,-muse-unaligned-vector-move")
    assert violations(path, WINDOWS, "avx") == {}
    found = violations(path, WINDOWS, "sse42")["instructions"]
    assert re.match(r"spill uses v\w+ at \w+, which needs avx", found)


def test_imports_and_protections(cross_compile, violations):
    source = """
        #include <windows.h>
        int count(unsigned long long n) { return __builtin_popcountll(n) + GetSystemMetrics(0); }
    """
    path = cross_compile(WINDOWS, "a.dll", source, "-shared-libgcc", "-Wl,--disable-dynamicbase")
    found = violations(path, WINDOWS, "x64")
    assert "needs libgcc_s_seh-1.dll, a compiler's redistributable" in found["imports"]
    assert "needs user32.dll, which neither ships" in found["imports"]
    assert "without ASLR" in found["protections"]


def test_a_file_of_microsofts_compiler(foreign_python, violations):
    found = violations(foreign_python("windows") / "python311.dll", WINDOWS, "cu12")
    assert "needs vcruntime140.dll, a compiler's redistributable" in found["imports"]
    assert "instructions" not in found


@pytest.mark.parametrize("length", [0, 2, 100, 700, 5000])
def test_a_file_that_is_cut_short(cross_compile, violations, length):
    os.truncate(path := cross_compile(WINDOWS, "a.dll", "int f(void) { return 1; }"), length)
    assert "is not an x86-64 library for windows" in violations(path, WINDOWS, "x64")["format"]


@pytest.fixture(scope="module")
def windows_dist(release_for):
    return release_for(WINDOWS, "x64", "avx2", "avx512")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("Zoë's 模型 folder")


@pytest.fixture(scope="module")
def wine_python(windows_dist, foreign_python, cache, home):
    """Its own pip installs the wheels below `home`."""
    prefix, wine = foreign_python("windows"), wine_command(cache.root / "wine")
    assert wine, "Wine is not installed"

    def run(*arguments, status=0, **settings):
        settings |= {"PYTHONPATH": f"Z:{home}/site", "XDG_CACHE_HOME": f"Z:{home}/cache"}
        done = subprocess.run(
            [*wine, prefix / "python.exe", "-X", "utf8", *arguments],
            env={"PATH": os.environ["PATH"], **settings},
            input="",
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    pip = "-m", "pip", "install", "--no-index", "-f", f"Z:{windows_dist}"
    run(*pip, "--target", f"Z:{home}/site", "llama-runtime[cpu]")
    return run


@pytest.mark.platforms
def test_statuses(windows_dist):
    entries = json.loads((windows_dist / "manifest.json").read_bytes())["variants"]
    assert [(e["status"], e["reason"]) for e in entries[:2]] == [("emulated", "ran under Wine")] * 2


@pytest.mark.platforms
def test_the_wheel_answers_from_a_path_that_is_not_ascii(wine_python, answers, model, home):
    (link := home / "modèle 日本.gguf").symlink_to(model)
    assert wine_python("-c", answers, MODEL=f"Z:{link}", LLAMA_RUNTIME_CPU="avx2") == "avx2\n"
    assert " passed in " in wine_python("-m", "llama_runtime", "selftest")
    report = json.loads(wine_python("-m", "llama_runtime", "doctor", "--json"))
    assert (report["host"]["os"], report["error"]) == ("windows", None)
    assert "模型" in report["lib_dir"]


@pytest.mark.platforms
def test_the_installed_files_pass_the_gate(wine_python, windows_dist, home, pipeline, cache, model):
    gate, subject = pipeline.gate, ReleaseDir(windows_dist).manifest.variants[1].subject
    tree, wine = home / "site" / "llama_runtime", Surroundings(wine_prefix=cache.root / "wine")
    run = CpuRun(tree, subject, gate.rules, gate.models, lambda: model, cache.progress, {}, wine)
    (record,) = run.on("wine", Request())
    assert not [result for result in record.results if result.problem or result.skipped]
    assert {"real/answer", "conformer"} <= {result.case for result in record.results}


@pytest.mark.platforms
def test_an_unverified_variant_is_tested_once_and_a_bad_model_is_named(wine_python, home):
    descriptor = home / "site" / "llama_runtime" / "components" / "cpu-x64.json"
    descriptor.write_text(descriptor.read_text().replace('"emulated"', '"unverified"'))
    (home / "é.gguf").write_bytes(b"<html>")
    code = """if True:
        import os, llama_runtime
        try:
            llama_runtime.Model(os.environ["MODEL"])
        except llama_runtime.ModelError as error:
            print(llama_runtime.load().cpu, error)
    """
    before = set(home.glob("cache/**/*.json"))
    output = wine_python("-c", code, LLAMA_RUNTIME_CPU="x64", MODEL=f"Z:{home}/é.gguf")
    assert re.fullmatch(r"x64 .*é.gguf is not a GGUF model: it looks like a web page\n", output)
    assert len(set(home.glob("cache/**/*.json")) - before) == 1


@pytest.mark.platforms
def test_a_binding_gets_our_llama_dll_after_anothers(wine_python, cross_compile):
    other = cross_compile(WINDOWS, "llama.dll", "int llama_max_devices(void) { return -1; }")
    code = f"""if True:
        import ctypes, os
        ctypes.CDLL("Z:{other}")
        import llama_runtime.auto
        ours = ctypes.CDLL(os.path.join(os.environ["LLAMA_CPP_LIB_PATH"], "llama.dll"))
        ours.llama_print_system_info.restype = ctypes.c_char_p
        print(ours.llama_print_system_info())
    """
    assert "AVX2 = 1" in wine_python("-c", code)
