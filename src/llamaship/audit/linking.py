"""What a library asks of the system that it is installed on."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from llamaship.artifacts.archives import write_wheel
from llamaship.audit.elf import Elf

_OPENMP_LIBRARY = re.compile(r"lib(gomp|i?omp)")
_OPENMP_SYMBOL = re.compile(r"GOMP_|omp_[gs]et_|__kmpc_")
# musl has no symbol versions.
_AFTER_MUSL_1_2_0 = {
    *("_Fork", "gettid", "reallocarray", "tcgetwinsize", "tcsetwinsize", "qsort_r"),
    *("pthread_getname_np", "statx", "preadv2", "pwritev2", "posix_getdents", "renameat2"),
}
# A string that starts as an absolute path and ends as a source file. llama-common names its
# folder of settings, /etc/llama.cpp, which only looks like one.
_SOURCE_PATH = re.compile(
    rb"\0(?!/etc/llama\.cpp[\0/])"
    rb"((?:[A-Za-z]:[/\\]|/)[\w.+ ()/\\-]{1,400}\.(?:[ch](?:c|pp|xx)?|cuh?|mm?|in[cl]))(?![\w.])"
)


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
    """The C library's only; auditwheel knows the limits of the other system libraries."""
    for library, version in elf.versions:
        if library in own or not version.startswith("GLIBC_"):
            continue
        if libc.startswith("musl") or not _numbers(version) or _numbers(version) > _numbers(libc):
            yield f"needs {version} of {library}, which {libc} lacks"
    if libc.startswith("musl"):
        for name in sorted(_AFTER_MUSL_1_2_0.intersection(elf.symbols).difference(elf.defined)):
            yield f"needs {name}, which the first releases of musl 1.2 lack"


def search_paths(elf: Elf) -> Iterator[str]:
    for path in elf.search_paths:
        if not re.fullmatch(r"(\$ORIGIN|\$\{ORIGIN\})(/.*)?", path):
            shown = path or "an empty entry, which means the current directory"
            yield f"has an RPATH that is not relative to $ORIGIN: {shown}"


def build_paths(data: bytes, folders: Sequence[Path]) -> Iterator[str]:
    found = set(_SOURCE_PATH.findall(data))
    for folder in folders:
        # On Windows, either slash may stand in any place.
        names = map(re.escape, re.split(rb"[/\\]", bytes(folder)))
        found.update(re.findall(rb"[/\\]".join([*names, rb"[^\0\n]{0,400}"]), data))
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


def pages(elf: Elf, largest: int) -> Iterator[str]:
    if elf.page_size < largest:
        yield f"is aligned for pages of {elf.page_size} bytes, and some kernels use {largest}"


def c_library(elf: Elf, libc: str) -> Iterator[str]:
    if elf.interpreter and ("musl" in elf.interpreter) != libc.startswith("musl"):
        yield f"is started by {elf.interpreter}, which is not {libc}'s loader"


def auditwheel(
    libraries: Mapping[str, bytes], libc: str, arch: str, external: Collection[str]
) -> Iterator[str]:
    """Asks about the files in one wheel: on its own, a module would seem to lack the core.

    `external` comes with a driver or another wheel. `auditwheel show` has no way to say so.
    """
    with tempfile.TemporaryDirectory() as scratch:
        wheel = Path(scratch) / f"audit-0-py3-none-linux_{arch}.whl"
        metadata = b"Metadata-Version: 2.1\nName: audit\nVersion: 0\n"
        write_wheel(wheel, libraries, {"METADATA": metadata}, compress=False)
        # With -P, the modules beside it do not hide others of their names.
        command = [sys.executable, "-P", Path(__file__).with_name("ask_auditwheel.py"), wheel, arch]
        done = subprocess.run([*map(str, command), *external], capture_output=True, check=False)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        yield f"auditwheel failed: {cause}"
        return
    tag = done.stdout.decode().strip()
    version = re.match(r"manylinux_(\d+_\d+)_", tag)
    if not version or _numbers(version[1]) > _numbers(libc):
        yield f"auditwheel allows only the tag {tag}, not manylinux for {libc}"
