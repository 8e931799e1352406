"""The real runtime under Wine."""

import json
import os
import re
import shutil
import subprocess

import pytest

from llamaship.artifacts.component import Component, File, module_file
from llamaship.artifacts.descriptors import describe_module
from llamaship.artifacts.evidence import Record
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.stage import contents, write_files
from llamaship.builder.builder import Builder
from llamaship.smoke.gate import Gate
from llamaship.smoke.request import Request
from llamaship.smoke.run import Run
from llamaship.smoke.testbeds.machines import Surroundings, wine_command
from support.gpus import SOURCES

pytestmark = pytest.mark.platforms

WINDOWS = "windows-x86_64"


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


def test_statuses(windows_dist):
    entries = json.loads((windows_dist / "manifest.json").read_bytes())["variants"]
    assert [(e["status"], e["reason"]) for e in entries[:2]] == [("emulated", "ran under Wine")] * 2


def test_the_wheel_answers_from_a_path_that_is_not_ascii(wine_python, answers, model, home):
    (link := home / "modèle 日本.gguf").symlink_to(model)
    assert wine_python("-c", answers, MODEL=f"Z:{link}", LLAMA_RUNTIME_CPU="avx2") == "avx2\n"
    assert " passed in " in wine_python("-m", "llama_runtime", "selftest")
    report = json.loads(wine_python("-m", "llama_runtime", "doctor", "--json"))
    assert (report["host"]["os"], report["error"]) == ("windows", None)
    assert "模型" in report["lib_dir"]


def test_the_installed_files_pass_the_gate(wine_python, windows_dist, home, pipeline, cache, model):
    gate, subject = pipeline.gate, ReleaseDir(windows_dist).manifest.variants[1].subject
    tree, wine = home / "site" / "llama_runtime", Surroundings(wine_prefix=cache.root / "wine")
    windows = Gate(Builder(pipeline.project.for_platform(WINDOWS), cache))
    run = Run(
        tree=tree,
        subject=subject,
        on_gpu=False,
        rules=gate.materials.rules,
        known_limits={},
        models=gate.materials.models,
        architectures=gate.materials.architectures,
        operation_tests=windows.materials.operation_tests,
        tokenisers=gate.materials.tokenisers,
        real_model=lambda: model,
        progress=cache.progress,
        around=wine,
    )
    (record,), _ = run.on_each(["wine"], Request())
    assert not [result for result in record.results if result.problem]
    assert {"real/answer", "conformer", "vision", "backend-ops/MUL_MAT"} <= record.judged
    assert {result.group for result in record.results if result.skipped} <= {"backend-ops"}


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


def test_a_binding_that_knows_only_upstreams_names_gets_a_tested_module(
    wine_python, windows_dist, home
):
    (archive,) = windows_dist.glob("flat/*.tar.gz")
    (flat := home / "flat").mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", flat], check=True)
    descriptor = flat / "llama_runtime.cpu-avx2.json"
    descriptor.write_text(descriptor.read_text().replace('"emulated"', '"unverified"'))
    code = """if True:
        import ctypes, os
        llama, ggml = (ctypes.CDLL(os.environ["FLAT"] + n) for n in ("/llama.dll", "/ggml.dll"))
        llama.llama_backend_init()
        llama.llama_print_system_info.restype = ctypes.c_char_p
        print(ggml.ggml_backend_dev_count(), llama.llama_print_system_info())
    """
    wine_python("-m", "llama_runtime", "selftest", "--reset")
    before = set(home.glob("cache/**/*.json"))
    output = wine_python("-c", code, FLAT=f"Z:{flat}", LLAMA_RUNTIME_CPU="avx2")
    assert output.startswith("1 ") and "AVX2 = 1" in output
    (verdict,) = set(home.glob("cache/**/*.json")) - before
    written = verdict.stat().st_mtime_ns
    load = "import llama_runtime; llama_runtime.load()"
    wine_python("-c", load, LLAMA_RUNTIME_DIR=f"Z:{flat}", LLAMA_RUNTIME_CPU="avx2")
    assert set(home.glob("cache/**/*.json")) - before == {verdict}
    assert verdict.stat().st_mtime_ns == written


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


NOTES_ITS_OPENING = """
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void note(void) {
    FILE *log = fopen(getenv("CUBLAS_LOG"), "a");
    fputs(FOLDER "\\n", log);
    fclose(log);
}
"""


@pytest.fixture
def system_dll(windows_dist, cross_compile, cache):
    """For a stand-in that is looked for only in the system's own folder."""
    links = []

    def add(name, source, *options):
        link = cache.root / "wine" / "drive_c" / "windows" / "system32" / name
        link.unlink(missing_ok=True)
        link.symlink_to(cross_compile(WINDOWS, name, source, *options))
        links.append(link)

    yield add
    for link in links:
        link.unlink()


@pytest.mark.parametrize(
    ("torch_is", "expected"),
    [("absent", "nvidia/cublas/bin"), ("later", "torch/lib"), ("open already", "elsewhere/lib")],
)
def test_one_cublas_serves_pytorch_too(
    wine_python, system_dll, cross_compile, project, cache, home, tmp_path, torch_is, expected
):
    """The driver and cuBLAS are stand-ins. The module is empty, so it fails once they are open."""
    system_dll("nvcuda.dll", (SOURCES / "driver.c").read_text(), "-Dpause=getchar")
    windows = Builder(project.for_platform(WINDOWS), cache)
    variant = windows.project.variants["cu12"]
    names = variant.cuda.libraries("windows")
    for folder in {"nvidia/cublas/bin", expected}:
        (tmp_path / folder).mkdir(parents=True)
        for name in names:
            cross_compile(WINDOWS, f"{folder}/{name}", NOTES_ITS_OPENING, f'-DFOLDER="{folder}"')
    empty = File.at(cross_compile(WINDOWS, "empty.dll", "int nothing;"))
    module = Component("cu12", {module_file(variant): empty}, tmp_path)
    about = windows.project, windows.platform, windows.core, module, "unverified", ""
    tree = shutil.copytree(home / "site" / "llama_runtime", tmp_path / "runtime")
    write_files(tree, contents(module) | describe_module(*about))
    code = f"""if True:
        import ctypes, os, sys, llama_runtime
        sys.path.append("Z:{tmp_path}")
        sys.stderr = sys.stdout
        for name in {list(names) if torch_is == "open already" else []}:
            # As PyTorch's __init__.py does, by path.
            ctypes.CDLL("Z:{tmp_path}/{expected}/" + name)
        open(os.environ["CUBLAS_LOG"], "w").close()
        llama_runtime.load()
    """
    settings = {"STAND_IN_CUDA": "8.6:A10", "CUBLAS_LOG": f"Z:{tmp_path}/log"}
    warning = wine_python("-c", code, LLAMA_RUNTIME_DIR=f"Z:{tree}", **settings)
    assert set((tmp_path / "log").read_text().split()) == {expected}, warning


# A stand-in, after Microsoft's pages for ProcessPrng and for RtlGenRandom, its other name.
RANDOM_BYTES = """
char SystemFunction036(void *, unsigned long);
int ProcessPrng(void *bytes, unsigned long long size) { return SystemFunction036(bytes, size); }
"""


def test_a_kit_runs_the_gate_with_a_python_for_windows(
    windows_dist, foreign_python, system_dll, cache, ship, tmp_path
):
    options = "--dist", windows_dist, "--variant=avx2", "--python=3.11"
    assert ship("kit", *options, "--to", tmp_path / "kit.pyz")[0] == 0
    # Wine 8 lacks this DLL, which pydantic needs.
    system_dll("bcryptprimitives.dll", RANDOM_BYTES, "-ladvapi32")
    # NumPy needs Microsoft's C runtime, which lies beside that Python.
    *settings, wine = wine_command(cache.root / "wine")
    settings.append("WINEDLLOVERRIDES=winedbg.exe=;ucrtbase=n,b")
    command = [*settings, wine, foreign_python("windows") / "python.exe", "kit.pyz"]
    done = subprocess.run(command, cwd=tmp_path, input=b"", capture_output=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr

    shutil.unpack_archive(tmp_path / "gate-results.zip", tmp_path / "results")
    (file,) = tmp_path.glob("results/evidence/*.json")
    record = Record.model_validate_json(file.read_bytes())
    assert (record.machine, record.failures) == ("translated", [])
    assert {"conformer", "vision", "backend-ops/MUL_MAT", "coverage"} <= record.judged
