import re
import subprocess

import pytest

from llamaship.artifacts.component import Component, File
from llamaship.audit.linking import build_paths
from llamaship.audit.policy import Policy, audit


@pytest.fixture
def violations(pipeline, project, tmp_path):
    def run(path, variant=None):
        chosen = project.variants[variant or "x64"]
        component = Component("test", {"lib/libtest.so": File.at(path)}, tmp_path / "no symbols")
        policy = Policy(project.platform, chosen.recipe.recipe, chosen.needs)
        found = {}
        for result in audit(component, pipeline.builder.core, policy):
            found.setdefault(result.group, []).extend([result.problem] * bool(result.problem))
        return {rule: "\n".join(problems) for rule, problems in found.items() if problems}

    return run


def test_a_module_with_a_later_variants_instructions(folder, ship, built):
    assert ship("audit", "--variant", "avx2", "--module", built("avx2"))[0] == 0
    status, _, errors = ship("audit", "--variant", "avx", "--module", built("avx2"))
    assert status == 1
    assert re.search(r"ggml_vec_dot_q4_K_q8_K uses v\w+ at 0x\w+, which needs avx2", errors)
    assert errors.count("FAILED") > 100


def test_a_module_without_the_instructions_of_its_name(folder, ship, built):
    status, _, errors = ship("audit", "--variant", "avx512", "--module", built("avx2"))
    assert status == 1
    assert "holds no avx512f instruction, which the variant is named for" in errors


def test_a_function_that_stripping_made_nameless_is_named(folder, ship, built, tmp_path):
    symbols = built("x64").parents[2] / "symbols" / built("x64").name
    table = subprocess.check_output(["nm", symbols], text=True)
    address, name = re.search(r"^(\w+) t (ggml_graph_compute_thread\S*)$", table, re.M).groups()
    data, at = bytearray(built("x64").read_bytes()), int(address, 16)
    data[at : at + 3] = b"\xc5\xf8\x77"
    (tmp_path / "patched.so").write_bytes(data)
    status, _, errors = ship("audit", "--variant", "x64", "--module", tmp_path / "patched.so")
    assert status == 1
    assert f"{name} uses vzeroupper at {at:#x}, which needs avx" in errors


@pytest.mark.parametrize(
    ("instruction", "variant", "needs"),
    [
        ("%{vex%} vpdpbusd %%ymm0, %%ymm1, %%ymm2", "avx2-vnni", None),
        ("%{evex%} vpdpbusd %%ymm0, %%ymm1, %%ymm2", "avx2-vnni", "avx512_vnni, avx512vl"),
        ("vbroadcastss (%%rax), %%ymm0", "avx", None),
        ("vbroadcastss %%xmm0, %%ymm0", "avx", "avx2"),
        ("tzcnt %%eax, %%eax; pause; cpuid", "x64", None),
        ("lzcnt %%eax, %%eax", "avx2", "abm"),
        ("rdrand %%eax", "avx2", "rdrand"),
        (".byte 0x06", "amx", "an instruction set that the audit does not know"),
    ],
)
def test_it_judges_by_encoding(violations, compile_c, tmp_path, instruction, variant, needs):
    source = f'void kernel(void) {{ __asm__ volatile("{instruction}; nop; nop" :); }}'
    found = violations(compile_c(tmp_path / "a.so", source, "-shared"), variant).get("instructions")
    assert (found and re.fullmatch(r"kernel uses \w+ at \w+, which needs (.*)", found)[1]) == needs


def test_every_violation_is_listed(violations, compile_c, tmp_path):
    (tmp_path / "new.map").write_text("GLIBC_2.34 { global: recent; };")
    newer = [f"-Wl,--version-script={tmp_path}/new.map", "-Wl,-soname,libm.so.6"]
    stand_in = compile_c(tmp_path / "libm.so.6", "void recent(void) {}", "-shared", *newer)
    source = """
        void recent(void);
        const char *file(void) { return "/home/builder/llama.cpp/ggml.c"; }
        void work(void) {
            _Pragma("omp parallel") recent();
        }
    """
    options = ["-shared", "-fopenmp", stand_in, "-Wl,-rpath,/opt/lib::$ORIGIN,-z,execstack"]
    found = violations(compile_c(tmp_path / "a.so", source, *options))
    for rule, words in {
        "dependencies": "needs libgomp.so.1",
        "OpenMP": "GOMP_parallel",
        "symbol versions": "needs GLIBC_2.34 of libm.so.6",
        "RPATH": "/opt/lib\nhas an RPATH that is not relative to $ORIGIN: an empty entry",
        "build paths": "/home/builder/llama.cpp/ggml.c",
        "isolation": "executable stack",
        "manylinux": "auditwheel allows only the tag",
    }.items():
        assert words in found[rule]


@pytest.mark.parametrize(
    ("lost", "words"),
    [
        ("-g0", None),
        ("-fno-stack-protector", "has no stack protector"),
        ("-U_FORTIFY_SOURCE", "compiled without _FORTIFY_SOURCE"),
        ("-Wl,-z,lazy", "linked without -z now"),
        ("-Wl,-z,norelro", "or -z relro"),
    ],
)
def test_each_defence_is_held(violations, compile_c, tmp_path, lost, words):
    source = """
        #include <stdio.h>
        void show(int n) { char text[64]; sprintf(text, "%d", n); puts(text); }
        void large(void) { __asm__(".fill 30000, 1, 0x90"); }
    """
    hardened = "-fstack-protector-strong", "-D_FORTIFY_SOURCE=2", "-Wl,-z,relro,-z,now"
    found = violations(compile_c(tmp_path / "a.so", source, "-shared", *hardened, lost))
    assert words in found["hardening"] if words else found == {}


def test_upstreams_folder_of_settings_is_no_source_file():
    strings = b"\0/etc/llama.cpp\0/src/llama.cpp\0"
    assert list(build_paths(strings, [])) == ["holds the build path /src/llama.cpp"]


@pytest.mark.parametrize("size", [0, 10, 100, 5000, 500_000])
def test_a_file_that_is_no_library(violations, built, tmp_path, size):
    (tmp_path / "cut.so").write_bytes(built("x64").read_bytes()[:size])
    assert "is not an x86-64 library" in violations(tmp_path / "cut.so")["format"]
