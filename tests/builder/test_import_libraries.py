"""Microsoft's linker cannot be had here, so LLD stands in."""

import subprocess

import lief
import pytest

from llamaship.builder.sdk.import_libraries import import_library
from llamaship.tables.architectures import ARCHITECTURES

FUNCTIONS = ["llama_backend_init", "odd"]


@pytest.mark.parametrize("name", ["llama", "a_runtime_with_a_long_name-shim"])
def test_a_program_links_with_it(zig, cache, tmp_path, name):
    def run(*arguments):
        subprocess.run([*zig[:-1], *arguments], cwd=tmp_path, check=True)

    library = import_library(name, FUNCTIONS, ARCHITECTURES["x86_64"], cache)
    (tmp_path / "ours.lib").write_bytes(library)
    (tmp_path / "a.c").write_text("void odd(void); void start(void) { odd(); }")
    run("cc", "-target", "x86_64-windows-gnu", "-O1", "-c", "a.c", "-o", "a.obj")
    run("lld-link", "-entry:start", "-subsystem:console", "-opt:ref", "a.obj", "ours.lib")
    imported = lief.PE.parse(tmp_path / "a.exe")
    found = [(dll.name, [entry.name for entry in dll.entries]) for dll in imported.imports]
    assert found == [(f"{name}.dll", ["odd"])]
