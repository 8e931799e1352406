"""The Mach-O audit, on files that Zig cross-links. Apple's compiler is not used."""

import os
import subprocess

import pytest

from llamaship.toolchain import install_toolchain

SWITCH = """
    int f(int); int g(int);
    int pick(int n) {
        switch (n) { case 0: return f(3); case 1: return g(9) * 2; case 2: return f(1) + g(2);
                     case 3: return f(7) - 1; case 4: return g(n) ^ 5; default: return 0; }
    }
"""


@pytest.fixture
def link(project, cache, tmp_path):
    toolchain = install_toolchain(project.toolchains["linux-musl-x86_64"], cache)
    caches = {"ZIG_GLOBAL_CACHE_DIR": str(cache.root / "zig" / toolchain.folder.name)}

    def run(target, source="int f(void) { return 1; }", *options, name="libone.dylib"):
        (tmp_path / "a.c").write_text(source)
        zig = [next(toolchain.bin.glob("*-zig")), "cc", "-target", target, "-shared", "-O2", "-g0"]
        names = f"-Wl,-install_name,@loader_path/{name},-undefined,dynamic_lookup"
        command = [*zig, names, *options, "a.c", "-o", name]
        subprocess.run(command, cwd=tmp_path, env=os.environ | caches, check=True)
        return tmp_path / name

    return run


def test_good_files_pass(link, violations):
    assert violations(link("aarch64-macos.14.0", SWITCH), "macos-arm64", "dotprod") == {}
    assert violations(link("x86_64-macos.13.0", SWITCH), "macos-x86_64", "sse42") == {}


def test_architecture_and_deployment_target(link, violations):
    found = violations(link("aarch64-macos.15.0"), "macos-x86_64", "avx2")
    assert found == {
        "architecture": "is for arm64, not x86_64",
        "deployment target": "needs macOS 15.0.0, but the platform claims 14.0",
    }


def test_install_names(link, violations):
    other = link("aarch64-macos.14.0", name="libother.dylib")
    path = link("aarch64-macos.14.0", "int f(void); int g(void) { return f(); }", other)
    assert violations(path, "macos-arm64", "dotprod", {path.name, other.name}) == {}
    found = violations(path, "macos-arm64", "dotprod", {path.name})
    assert found == {"install names": "names @loader_path/libother.dylib, which does not ship"}


def test_an_edit_breaks_the_signature_and_arm64_needs_one(link, violations):
    path = link("aarch64-macos.14.0")
    signed = path.read_bytes()
    path.write_bytes(signed.replace(b"libone", b"libtwo", 1))
    assert "was changed after" in violations(path, "macos-arm64", "dotprod")["signature"]
    path.write_bytes(signed.replace(bytes.fromhex("fade0c02"), bytes(4)))
    assert "has no code signature" in violations(path, "macos-arm64", "dotprod")["signature"]


@pytest.mark.parametrize(
    ("target", "platform", "variant", "code", "needs"),
    [
        ("aarch64-macos.14.0", "macos-arm64", "dotprod", ".inst 0x4e82a420", "i8mm"),
        ("x86_64-macos.14.0", "macos-x86_64", "sse42", "vzeroupper", "avx"),
    ],
)
def test_instructions(link, violations, target, platform, variant, code, needs):
    path = link(target, f'void kernel(void) {{ __asm__ volatile("{code}"); }}')
    found = violations(path, platform, variant)["instructions"]
    assert found.startswith("kernel uses ")
    assert found.endswith(f"which needs {needs}")
