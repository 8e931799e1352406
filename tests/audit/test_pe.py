"""The PE audit, on MinGW's and Microsoft's files."""

import os
import re

import pytest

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
