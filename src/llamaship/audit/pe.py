"""The rules for Windows' DLLs and programs."""

import re
import struct
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import lief

from llamaship.audit.code import Code, FormatError, function_spans, split_at

_REDISTRIBUTABLE = re.compile(r"(msvc[pr]|vcruntime|vcomp|concrt)\d|lib(gcc|stdc|winpthread|gomp)")
_UNWIND_ROW = struct.Struct("<III")
_CONTINUES_A_FUNCTION = 0x20


@dataclass(frozen=True)
class Pe:
    # As LIEF calls it.
    machine: str
    code: Code
    # In lower case. A DLL to which an export is forwarded counts.
    needed: list[str]
    defined: list[str]
    # Otherwise it is from Microsoft's linker or LLVM's, and holds parts of Microsoft's runtime.
    by_gnu: bool
    protections: dict[str, bool]
    fat_binaries: bytes


def read_pe(path: Path, symbols: Path) -> Pe:
    """`symbols` holds the names that stripping removed; it counts if its layout agrees."""
    binary = _parse(path)
    size = path.stat().st_size
    if binary is None or any(s.offset + s.sizeof_raw_data > size for s in binary.sections):
        raise FormatError("it is no PE file, or is cut short")
    exports = list(binary.get_export().entries) if binary.has_exports else []
    needed = [library.name for library in (*binary.imports, *binary.delay_imports)]
    needed += [f"{e.forward_information.library}.dll" for e in exports if e.is_forwarded]
    has = binary.optional_header.has
    traits = lief.PE.OptionalHeader.DLL_CHARACTERISTICS
    device = binary.get_section(".nv_fatb")
    return Pe(
        machine=binary.header.machine.name,
        code=_code(binary, _parse(symbols) if symbols.is_file() else None),
        needed=list(dict.fromkeys(name.lower() for name in needed)),
        defined=[entry.name for entry in exports],
        by_gnu=binary.optional_header.major_linker_version == 2,
        protections={"ASLR": has(traits.DYNAMIC_BASE), "DEP": has(traits.NX_COMPAT)},
        fat_binaries=bytes(device.content) if device else b"",
    )


def _parse(path: Path) -> Any:
    lief.logging.disable()
    return lief.PE.parse(path.read_bytes()) if path.stat().st_size else None


def _code(binary: Any, twin: Any) -> Code:
    executable = lief.PE.Section.CHARACTERISTICS.MEM_EXECUTE
    sections = [s for s in binary.sections if s.has_characteristic(executable)]
    runs = [(s.virtual_address, bytes(s.content)[: s.virtual_size]) for s in sections]
    text = twin and twin.get_section(".text")
    starts = {}
    if text and runs and (text.virtual_address, text.virtual_size) == (runs[0][0], len(runs[0][1])):
        starts = {
            text.virtual_address + symbol.value: symbol.name
            for symbol in twin.symbols
            if symbol.section_idx == 1 and not symbol.name.startswith(".")
        }
    # Older GNU linkers end the code with the list of constructors, which starts with -1.
    runs = [(start, data[: _constructors(data)]) for start, data in runs]
    functions = function_spans(starts, max((a + len(b) for a, b in runs), default=0))
    # Elsewhere instructions are all of one length, and the table has another form.
    edges = _unwound(binary) if binary.header.machine == lief.PE.Header.MACHINE_TYPES.AMD64 else []
    runs = [run for start, data in runs for run in split_at(start, data, edges)]
    return Code(runs, functions, holds_data=True)


def _unwound(binary: Any) -> list[int]:
    """Where each function starts and ends that has a stack frame. The rest lie between these."""
    read = binary.get_content_from_virtual_address
    table = binary.data_directory(lief.PE.DataDirectory.TYPES.EXCEPTION_TABLE)
    rows = bytes(read(table.rva, table.size))
    rows = rows[: len(rows) - len(rows) % _UNWIND_ROW.size]
    edges = set()
    for start, end, about in _UNWIND_ROW.iter_unpack(rows):
        if any(flags & _CONTINUES_A_FUNCTION for flags in bytes(read(about, 1))):
            edges.discard(start)
        else:
            edges.add(start)
        edges.add(end)
    return list(edges)


def _constructors(text: bytes) -> int | None:
    lists = re.search(rb"(?s)\xff{8}(?:.{5}\0{3})*\0{8}\xff{8}(?:.{5}\0{3})*\0{8}$", text[-65536:])
    return lists and len(text) - len(lists[0])


def imports(pe: Pe, own: Collection[str], system: Collection[str]) -> Iterator[str]:
    for library in pe.needed:
        if _REDISTRIBUTABLE.match(library):
            yield f"needs {library}, a compiler's redistributable; link it statically"
        elif not any(fnmatchcase(library, name.lower()) for name in (*own, *system)):
            yield f"needs {library}, which neither ships nor is in the recipe's system_libraries"


def protections(pe: Pe) -> Iterator[str]:
    for name, present in pe.protections.items():
        if not present:
            yield f"is linked without {name}, which a hardened Windows refuses"
