"""The archives, used from C, C++ and Rust as their examples say."""

import json
import os
import shlex
import shutil
import subprocess
import tarfile

import pytest

from llamaship.artifacts.component import module_file
from llamaship.artifacts.descriptors import candidate
from llamaship.config.defaults import DEFAULTS, MATRIX_FILE
from llamaship.config.project import load_project
from support import choosers

BUILT_IN = load_project(DEFAULTS / MATRIX_FILE)
VARIANTS = BUILT_IN.variants_of(BUILT_IN.platform)
OLDEST = [(cpu, variant.name) for variant in VARIANTS for cpu in variant.emulate.get("qemu", ())]
# The shim then computes on one thread.
ONE_CPU = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
OWN_API = """
#include <cstdio>
#include <string>
#include <llama.h>
#include <lrt.h>
#include <mtmd.h>

int main() {
    if (lrt_load_cpu() != LRT_OK) return 1;
    std::string marker = mtmd_default_marker();
    std::printf("%s %s %s %s", ggml_type_name(GGML_TYPE_Q8_0), marker.c_str(),
                ggml_backend_dev_name(ggml_backend_dev_get(0)), llama_print_system_info());
}
"""


def run(*command, **settings):
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)  # noqa: PLW1510
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def cmake(source, build, runtime):
    run("cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={runtime}")
    run("cmake", "--build", build)


def pkg_config(runtime, *arguments):
    path = str(runtime / "share" / "pkgconfig")
    return shlex.split(run("pkg-config", *arguments, PKG_CONFIG_PATH=path))


@pytest.fixture(scope="module")
def runtime(dist, more_programs, tmp_path_factory):
    root = tmp_path_factory.mktemp("languages")
    for archive in (dist / "archives").iterdir():
        with tarfile.open(archive) as packed:
            packed.extractall(root / "unpacked")
    return (root / "unpacked").rename(root / "moved since")


@pytest.fixture(scope="module")
def examples(repository, runtime, tmp_path_factory):
    source, out, lib = repository / "examples", tmp_path_factory.mktemp("examples"), runtime / "lib"
    cmake(source / "c", out, runtime)
    flags = pkg_config(runtime, "--cflags", "--libs", "llama-runtime")
    strict = "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"
    run("cc", *strict, source / "c" / "stream.c", "-o", out / "pkg-config", *flags)
    linking = "-L", lib, "-C", f"link-arg=-Wl,-rpath,{lib}", "-o", out / "rust"
    run("rustc", "--edition", "2021", "-D", "warnings", source / "rust" / "stream.rs", *linking)
    return {"cmake": out / "stream", "pkg-config": out / "pkg-config", "rust": out / "rust"}


@pytest.fixture(scope="module")
def chooser(runtime, tmp_path_factory):
    """Has no search path of its own, so that LD_LIBRARY_PATH can lead it to any tree."""
    source = tmp_path_factory.mktemp("chooser") / "chooser.c"
    source.write_text(choosers.SHIM)
    flags = pkg_config(runtime, "--cflags", "--libs-only-L", "--libs-only-l", "llama-runtime")
    run("cc", source, "-o", source.with_suffix(""), *flags)
    return source.with_suffix("")


@pytest.fixture
def shim(user, chooser, tree):
    def choose(*forced, prefix=()):
        return user([*forced], program=chooser, prefix=prefix, LD_LIBRARY_PATH=tree / "lib").stdout

    return choose


@pytest.fixture
def among_all(shim, tree):
    """The x64 module stands in for each of a project's variants, so that all twelve take part."""

    def choose(project, cpu, *forced):
        x64 = json.loads((tree / "components" / "cpu-x64.json").read_bytes())
        for variant in project.variants_of(project.platform)[1:]:
            described = x64 | candidate(variant) | {"module": module_file(variant)}
            (tree / "components" / f"cpu-{variant.name}.json").write_text(json.dumps(described))
            shutil.copyfile(tree / x64["module"], tree / module_file(variant))
        prefix = ["qemu-x86_64", "-cpu", cpu] if cpu else []
        return shim(*forced, prefix=prefix)

    return choose


@pytest.mark.parametrize("way", ["cmake", "pkg-config", "rust"])
def test_an_example_streams_an_answer(examples, user, model, way):
    asked = [model, "What is an apple?", "10"]
    done = user(asked, program=examples[way], prefix=ONE_CPU, LLAMA_RUNTIME_CPU=" AVX2")
    assert done.stdout.startswith("An apple is a")
    assert ("fruit" in done.stdout, done.stderr) == (True, "cpu: avx2\n")


@pytest.mark.parametrize("way", ["cmake", "rust"])
def test_an_example_chooses_for_an_old_cpu_and_says_what_is_wrong(examples, user, way):
    def failure(**settings):
        old = ["qemu-x86_64", "-cpu", "Nehalem"]
        done = user(["no.gguf", "Hi"], program=examples[way], prefix=old, check=False, **settings)
        assert (done.returncode, done.stdout) == (1, "")
        return done.stderr

    assert all(text in failure() for text in ("cpu: x64\n", "no.gguf"))
    assert "avx needs avx, which this CPU lacks" in failure(LLAMA_RUNTIME_CPU="avx")
    assert "LLAMA_RUNTIME_CPU is avx3, but the installed variants" in failure(
        LLAMA_RUNTIME_CPU="avx3"
    )
    assert user([], program=examples[way], check=False).returncode == 2


@pytest.mark.parametrize("way", ["cmake", "pkg-config"])
def test_a_cpp_program_calls_llama_cpps_own_api(runtime, user, tmp_path, way):
    (tmp_path / "own.cpp").write_text(OWN_API)
    if way == "cmake":
        (tmp_path / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.16)\nproject(own CXX)\n"
            + "find_package(llama-runtime CONFIG REQUIRED)\n" * 2
            + "add_executable(own own.cpp)\ntarget_link_libraries(own llama-runtime::mtmd)\n"
        )
        cmake(tmp_path, tmp_path, runtime)
    else:
        flags = pkg_config(runtime, "--cflags", "--libs", "llama-runtime-llama")
        run("g++", tmp_path / "own.cpp", "-o", tmp_path / "own", *flags)
    output = user([], program=tmp_path / "own", LLAMA_RUNTIME_CPU="avx2").stdout
    assert output.startswith("q8_0 <__media__> CPU ")
    assert "AVX2 = 1" in output


def test_both_packages_know_their_version(runtime, project, tmp_path):
    version = project.matrix.version
    assert pkg_config(runtime, "--modversion", "llama-runtime") == [version]
    asked = "0.0.1", f"{version} EXACT", "0.0.1 EXACT", "9999"
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(versions NONE)\n"
        + "".join(
            f"find_package(llama-runtime {text} CONFIG QUIET)\n"
            'file(APPEND found "${llama-runtime_FOUND} ")\n'
            for text in asked
        )
        + 'file(APPEND found "${llama-runtime_COMMIT}")\n'
    )
    cmake(tmp_path, tmp_path / "build", runtime)
    assert (tmp_path / "found").read_text() == f"1 1 0 0 {project.source.commit}"


@pytest.mark.parametrize(
    ("cpu", "best"), [*OLDEST, ("Haswell,-xsave", "sse42"), ("Haswell,-bmi2", "avx-fma")]
)
def test_the_shim_takes_each_variant_that_the_cpu_can_run(among_all, cpu, best):
    names = [variant.name for variant in VARIANTS]
    free, *forced, unknown = choosers.chosen(among_all(BUILT_IN, cpu, "", *names, "avx3"))
    usable = names[: names.index(best) + 1]
    assert (free, unknown) == (best, "none")
    assert forced == [name if name in usable else "none" for name in names]


@pytest.mark.parametrize(("cpu", "best"), [("Haswell", "avx2"), ("Haswell,-bmi2", "avx-f16c")])
def test_the_shim_avoids_a_known_fault(among_all, folder, edit, cpu, best):
    fault = "{reason: a stand-in fault, with_flags: [f16c], without_flags: [bmi2]}"
    edit("    needs: [fma]\n", f"    needs: [fma]\n    known_faults: [{fault}]\n")
    output = among_all(load_project(folder / MATRIX_FILE), cpu, "", "avx-fma")
    assert choosers.chosen(output) == [best, "avx-fma" if best == "avx2" else "none"]
    assert ("a stand-in fault" in output) == (best != "avx2")


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        ("another core", "was tested with another build of the core"),
        ("truncated", "is truncated"),
        ("missing", "did not load"),
        ("wrong", "failed its self-test"),
    ],
)
def test_the_shim_passes_over_a_faulty_module(shim, tree, describe, mutant, trouble, reason):
    module = tree / "lib" / "libggml-cpu-avx2.so"
    if trouble == "another core":
        describe("avx2", core="0" * 64)
    elif trouble == "truncated":
        os.truncate(module, 100_000)
    elif trouble == "missing":
        module.unlink()
    else:
        describe("avx2", status="unverified")
        shutil.copy(mutant("q3_K-lane"), module)
    output = shim("", "avx2", prefix=["qemu-x86_64", "-cpu", "Haswell"])
    assert choosers.chosen(output) == ["avx", "none"]
    assert reason in output


def test_a_variant_that_failed_once_is_used_when_it_is_mended(shim, tree, describe, mutant, built):
    (tree / "components" / "cpu-avx512.json").unlink()
    describe("avx2", status="unverified")
    shutil.copy(mutant("q3_K-lane"), tree / "lib")
    assert choosers.chosen(shim("", "avx2")) == ["avx", "none"]
    shutil.copy(built("avx2"), tree / "lib")
    assert choosers.chosen(shim("", "avx2")) == ["avx2", "avx2"]


def test_the_shim_chooses_nothing_without_its_rules(shim, tree):
    rules = tree / "share" / "rules.json"
    for text in (rules.read_text()[:-100], '{"format_version": 2}', '{"format_version": 1}', ""):
        rules.write_text(text)
        assert choosers.chosen(shim("")) == ["none"]
