"""Import libraries for Microsoft's linker, in the short format of its own lib.exe.

MinGW's tools write another format, which that linker damages under /OPT:REF. LLVM's write this one.
"""

from collections.abc import Sequence
from pathlib import Path

from llamaship.artifacts.component import Component
from llamaship.artifacts.stage import scratch_folder
from llamaship.cache import Cache
from llamaship.process import run_logged
from llamaship.tables.architectures import Architecture
from llamaship.toolchain import install_toolchain, own_pin


def import_library_file(name: str) -> str:
    return f"share/link/{name}.lib"


def import_libraries(
    core: Component, names: Sequence[str], arch: Architecture, cache: Cache
) -> dict[str, bytes]:
    """For those DLLs of the core."""
    exports = {name: _exports(core.files[f"lib/{name}.dll"].path) for name in names}
    return {import_library_file(n): import_library(n, exports[n], arch, cache) for n in names}


def _exports(dll: Path) -> list[str]:
    """The C functions: MinGW's names for C++ mean nothing to Microsoft's compiler."""
    # Imported late: LIEF is large, and only Windows needs it here.
    import lief

    binary = lief.PE.parse(dll.read_bytes())
    exported = binary.get_export() if binary else None
    assert exported is not None
    names = (str(entry.name) for entry in exported.entries)
    return sorted(name for name in names if not name.startswith("_"))


def import_library(name: str, functions: Sequence[str], arch: Architecture, cache: Cache) -> bytes:
    dlltool = install_toolchain(own_pin("llvm"), cache).bin / "llvm-dlltool"
    with scratch_folder(cache.root / "stages") as folder:
        (folder / "a.def").write_text("\n".join([f"LIBRARY {name}.dll", "EXPORTS", *functions]))
        command = [str(dlltool), "-m", arch.dlltool_machine, "-d", "a.def", "-l", "a.lib"]
        run_logged("Writing an import library", command, folder / "log", cwd=folder)
        return (folder / "a.lib").read_bytes()
