"""What a library asks of the system that it is installed on."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from llamaship.audit.elf import Elf
from llamaship.package.backend import write_wheel

_OPENMP_LIBRARY = re.compile(r"lib(gomp|i?omp)")
_OPENMP_SYMBOL = re.compile(r"GOMP_|omp_[gs]et_|__kmpc_")
# A string that starts as an absolute path and ends as a source file.
_SOURCE_PATH = re.compile(rb"\0(/[\w.+ /-]{1,400}\.(?:[ch](?:c|pp|xx)?|in[cl]))(?![\w.])")


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version))


def dependencies(elf: Elf, own: Collection[str], system: Collection[str]) -> Iterator[str]:
    for library in elf.needed:
        if library not in own and library not in system:
            yield f"needs {library}, which neither ships nor is in the recipe's system_libraries"


def openmp(elf: Elf) -> Iterator[str]:
    names = [*filter(_OPENMP_LIBRARY.match, elf.needed), *filter(_OPENMP_SYMBOL.match, elf.symbols)]
    if names:
        yield f"uses OpenMP: {', '.join(names)}"


def symbol_versions(elf: Elf, own: Collection[str], libc: str) -> Iterator[str]:
    """glibc's versions only; auditwheel knows the limits of the other system libraries."""
    for library, version in elf.versions:
        if library in own or not version.startswith("GLIBC_"):
            continue
        if not _numbers(version) or _numbers(version) > _numbers(libc):
            yield f"needs {version} of {library}, which {libc} lacks"


def search_paths(elf: Elf) -> Iterator[str]:
    for path in elf.search_paths:
        if not re.fullmatch(r"(\$ORIGIN|\$\{ORIGIN\})(/.*)?", path):
            shown = path or "an empty entry, which means the current directory"
            yield f"has an RPATH that is not relative to $ORIGIN: {shown}"


def build_paths(elf: Elf, folders: Sequence[Path]) -> Iterator[str]:
    found = set(_SOURCE_PATH.findall(elf.data))
    for folder in folders:
        found.update(re.findall(re.escape(bytes(folder)) + rb"/[^\0\n]{0,400}", elf.data))
    for path in sorted(found):
        yield f"holds the build path {path.decode(errors='replace')}"


def isolation(elf: Elf) -> Iterator[str]:
    if elf.unique_symbols:
        yield (
            f"has {len(elf.unique_symbols)} GNU-unique symbols, such as {elf.unique_symbols[0]}, "
            "which it would share with any C++ library in the process"
        )
    if elf.executable_stack:
        yield "asks for an executable stack, which glibc 2.41 and later refuse"


def auditwheel(libraries: Mapping[str, bytes], libc: str) -> Iterator[str]:
    """Asks about the files in one wheel: on its own, a module would seem to lack the core."""
    with tempfile.TemporaryDirectory() as scratch:
        wheel = Path(scratch) / "audit-0-py3-none-linux_x86_64.whl"
        metadata = b"Metadata-Version: 2.1\nName: audit\nVersion: 0\n"
        write_wheel(wheel, libraries, {"METADATA": metadata}, compress=False)
        done = subprocess.run(
            [sys.executable, "-m", "auditwheel", "show", "--json", wheel],
            capture_output=True,
            text=True,
            check=False,
        )
    if done.returncode != 0:
        yield f"auditwheel failed: {(done.stdout + done.stderr).strip()[-300:]}"
        return
    tag = json.loads(done.stdout)["overall_tag"]
    version = re.match(r"manylinux_(\d+_\d+)_", tag)
    if not version or _numbers(version[1]) > _numbers(libc):
        yield f"auditwheel allows only the tag {tag}, not manylinux for {libc}"
