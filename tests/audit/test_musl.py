"""What the audit refuses in a library for musl."""

MUSL = "linux-musl-x86_64"


def test_a_library_for_glibc_is_refused(built, violations):
    found = violations(built("x64"), MUSL, "x64")
    assert "which musl 1.2 lacks" in found["symbol versions"]
    assert "needs libc.so.6" in found["dependencies"]


def test_a_function_of_a_later_musl(compile_c, violations, tmp_path):
    source = "int gettid(void); int f(void) { return gettid(); }"
    path = compile_c(tmp_path / "a.so", source, "-shared", "-nostdlib")
    assert "needs gettid, which the first" in violations(path, MUSL, "x64")["symbol versions"]
