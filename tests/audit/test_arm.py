"""The audit of arm64 files, on single instructions."""

import re

import pytest

ARM = "linux-aarch64"


@pytest.mark.parametrize(
    ("instruction", "variant", "needs"),
    [
        ("bti c; paciasp; autiasp; fcvt s0, h1; ldaxr w0, [x1]", "armv8", None),
        ("ldadd w0, w1, [x2]", "armv8", "atomics"),
        ("fadd h0, h1, h2", "armv8", "fphp"),
        ("fadd v0.8h, v1.8h, v2.8h", "armv8", "asimdhp"),
        ("sqrdmlah v0.4s, v1.4s, v2.4s; ldadd w0, w1, [x2]", "dotprod", None),
        ("ldapr x0, [x1]", "sve2", "lrcpc"),
        ("smmla v0.4s, v1.16b, v2.16b", "dotprod", "i8mm"),
        ("cntb x0", "i8mm", "sve"),
        ("mul z0.s, p0/m, z0.s, z2.s", "sve", None),
        ("mul z0.s, z1.s, z2.s", "sve", "sve2"),
        ("bfdot v0.4s, v1.8h, v2.8h", "sve2", "bf16"),
        ("smstart", "sve2", "sme"),
        (".inst 0xffffffff", "sve2", "an instruction set that the audit does not know"),
    ],
)
def test_it_judges_by_encoding(cross_compile, violations, instruction, variant, needs):
    source = f'void kernel(void) {{ __asm__ volatile(".arch armv9.2-a+sme; {instruction}"); }}'
    found = violations(cross_compile(ARM, "a.so", source), ARM, variant).get("instructions")
    assert (found and re.fullmatch(r"kernel uses \w+ at \w+, which needs (.*)", found)[1]) == needs


def test_atomics_that_check_first_and_small_pages(cross_compile, violations):
    source = "int add(_Atomic int *n) { return ++*n; }"
    assert "instructions" not in violations(cross_compile(ARM, "a.so", source), ARM, "armv8")
    path = cross_compile(ARM, "a.so", source, "-march=armv8.1-a", "-Wl,-z,max-page-size=4096")
    found = violations(path, ARM, "armv8")
    assert "add uses ldaddal" in found["instructions"]
    assert "aligned for pages of 4096 bytes" in found["page size"]
    assert "it is for aarch64" in violations(path, "linux-x86_64", "x64")["format"]
