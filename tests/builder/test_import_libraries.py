"""Our import libraries beside LLVM's. Microsoft's linker cannot be had here, so LLD stands in."""

import subprocess

import lief
import pytest

from llamaship.builder.sdk.import_libraries import import_library

FUNCTIONS = ["llama_backend_init", "odd"]


def members(archive):
    """Without the index and the table of names."""
    found = []
    start = len(b"!<arch>\n")
    while start < len(archive):
        name = archive[start : start + 16].strip()
        size = int(archive[start + 48 : start + 58])
        if name not in (b"/", b"//"):
            found.append(archive[start + 60 : start + 60 + size])
        start += 60 + size + size % 2
    return found


@pytest.mark.parametrize("name", ["llama", "a_runtime_with_a_long_name-shim"])
def test_it_holds_what_llvms_holds_and_a_program_links_with_it(zig, tmp_path, name):
    def run(*arguments):
        subprocess.run([*zig[:-1], *arguments], cwd=tmp_path, check=True)

    (tmp_path / "a.def").write_text("\n".join([f"LIBRARY {name}.dll", "EXPORTS", *FUNCTIONS]))
    run("dlltool", "-m", "i386:x86-64", "-d", "a.def", "-l", "llvm.lib")
    (tmp_path / "ours.lib").write_bytes(ours := import_library(name, FUNCTIONS))
    assert members(ours) == members((tmp_path / "llvm.lib").read_bytes())

    (tmp_path / "a.c").write_text("void odd(void); void start(void) { odd(); }")
    run("cc", "-target", "x86_64-windows-gnu", "-O1", "-c", "a.c", "-o", "a.obj")
    run("lld-link", "-entry:start", "-subsystem:console", "-opt:ref", "a.obj", "ours.lib")
    imported = lief.PE.parse(tmp_path / "a.exe")
    found = [(dll.name, [entry.name for entry in dll.entries]) for dll in imported.imports]
    assert found == [(f"{name}.dll", ["odd"])]
