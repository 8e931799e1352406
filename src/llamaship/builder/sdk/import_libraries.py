"""Import libraries for Microsoft's linker, in the short format of its own lib.exe.

MinGW's tools write another format, which that linker damages under /OPT:REF. The layout is in the
section "Import Library Format" of Microsoft's "PE Format".
"""

import itertools
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from llamaship.artifacts.component import Component

_AMD64 = 0x8664
_EXTERNAL, _STATIC, _SECTION = 2, 3, 104
_IMAGE_RELATIVE = 3
_CODE_BY_NAME = 1 << 2
_NULL_DESCRIPTOR = "__NULL_IMPORT_DESCRIPTOR"


class _Section(NamedTuple):
    name: str
    data: bytes
    alignment: int
    # Each is an offset, and the index of a symbol.
    relocations: Sequence[tuple[int, int]] = ()


def import_library_file(name: str) -> str:
    return f"share/link/{name}.lib"


def import_libraries(core: Component, names: Sequence[str]) -> dict[str, bytes]:
    """For those DLLs of the core."""
    return {
        import_library_file(name): import_library(
            name, _exports(core.files[f"lib/{name}.dll"].path)
        )
        for name in names
    }


def _exports(dll: Path) -> list[str]:
    """The C functions: MinGW's names for C++ mean nothing to Microsoft's compiler."""
    # Imported late: LIEF is large, and only Windows needs it here.
    import lief

    binary = lief.PE.parse(dll.read_bytes())
    exported = binary.get_export() if binary else None
    assert exported is not None
    names = (str(entry.name) for entry in exported.entries)
    return sorted(name for name in names if not name.startswith("_"))


def import_library(name: str, functions: Sequence[str]) -> bytes:
    dll = f"{name}.dll\0".encode()
    descriptor = f"__IMPORT_DESCRIPTOR_{name}"
    thunk = f"\x7f{name}_NULL_THUNK_DATA"
    # The descriptor points to the DLL's name, and to its lookup and address tables.
    head = _object(
        [
            _Section(".idata$2", bytes(20), 4, [(12, 2), (0, 3), (16, 4)]),
            _Section(".idata$6", dll, 2),
        ],
        [
            (descriptor, 1, _EXTERNAL),
            (".idata$2", 1, _SECTION),
            (".idata$6", 2, _STATIC),
            (".idata$4", 0, _SECTION),
            (".idata$5", 0, _SECTION),
            (_NULL_DESCRIPTOR, 0, _EXTERNAL),
            (thunk, 0, _EXTERNAL),
        ],
    )
    last_descriptor = [_Section(".idata$3", bytes(20), 4)]
    ends_of_tables = [_Section(".idata$5", bytes(8), 8), _Section(".idata$4", bytes(8), 8)]
    members = [
        (head, [descriptor]),
        (_object(last_descriptor, [(_NULL_DESCRIPTOR, 1, _EXTERNAL)]), [_NULL_DESCRIPTOR]),
        (_object(ends_of_tables, [(thunk, 1, _EXTERNAL)]), [thunk]),
    ]
    for function in functions:
        names = f"{function}\0".encode() + dll
        header = struct.pack("<4H2I2H", 0, 0xFFFF, 0, _AMD64, 0, len(names), 0, _CODE_BY_NAME)
        members.append((header + names, [f"__imp_{function}", function]))
    return _archive(f"{name}.dll", members)


def _object(sections: Sequence[_Section], symbols: Sequence[tuple[str, int, int]]) -> bytes:
    """Each symbol is a name, the number of its section, and its class."""
    start = 20 + 40 * len(sections)
    headers = body = table = strings = b""
    for name, data, alignment, relocations in sections:
        place = start + len(body)
        # Writable data.
        flags = 0xC000_0040 | alignment.bit_length() << 20
        places = len(data), place, place + len(data) if relocations else 0
        headers += struct.pack("<8s8x3I4xH2xI", name.encode(), *places, len(relocations), flags)
        body += data + b"".join(struct.pack("<IIH", *r, _IMAGE_RELATIVE) for r in relocations)
    for name, section, kind in symbols:
        spelled = name.encode()
        if len(spelled) > 8:
            spelled = struct.pack("<II", 0, 4 + len(strings))
            strings += f"{name}\0".encode()
        table += struct.pack("<8s4xH2xBx", spelled, section, kind)
    header = struct.pack("<HH4xII4x", _AMD64, len(sections), start + len(body), len(symbols))
    return header + headers + body + table + struct.pack("<I", 4 + len(strings)) + strings


def _archive(dll: str, members: Sequence[tuple[bytes, Sequence[str]]]) -> bytes:
    """Each member has the DLL's name, and the symbols that it defines go into the index."""

    def member(name: str, data: bytes) -> bytes:
        header = f"{name:16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n"
        return header.encode() + data + b"\n" * (len(data) % 2)

    def opening(offsets: Sequence[int]) -> bytes:
        pairs = [
            (s, at) for (_, symbols), at in zip(members, offsets, strict=False) for s in symbols
        ]
        index = struct.pack(f">{len(pairs) + 1}I", len(pairs), *(at for _, at in pairs))
        index += "".join(f"{symbol}\0" for symbol, _ in pairs).encode()
        return b"!<arch>\n" + member("/", index) + member("//", f"{dll}/\n".encode())

    packed = [member("/0", data) for data, _ in members]
    start = len(opening([0] * len(members)))
    return opening(list(itertools.accumulate(map(len, packed), initial=start))) + b"".join(packed)
