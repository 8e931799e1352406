"""The rules for macOS's libraries, modules and programs."""

import hashlib
import struct
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import lief

from llamaship.audit.code import Code, FormatError, function_spans, split_at
from llamaship.loader._find.system import version
from llamaship.tables.architectures import Architecture

_SYSTEM = ("/usr/lib/", "/System/Library/Frameworks/")
_OWN = ("@rpath/", "@loader_path/")
_CODE_DIRECTORY = 0xFADE0C02
_HASHES = {1: "sha1", 2: "sha256", 3: "sha256", 4: "sha384"}


class MachO:
    def __init__(self, path: Path) -> None:
        self.data = path.read_bytes()
        lief.logging.disable()
        # The slices own the binary, and must outlive its use.
        self._slices = lief.MachO.parse(str(path)) if lief.is_macho(str(path)) else None
        if not self._slices or len(self._slices) != 1:
            raise FormatError("it is not a Mach-O file for one architecture")
        self._binary: Any = self._slices.at(0)
        segments = self._binary.segments if self._binary else ()
        if any(s.file_offset + s.file_size > len(self.data) for s in segments):
            raise FormatError("it is cut short")

    def rules(
        self, arch: Architecture, macos: str, own: Collection[str]
    ) -> dict[str, Iterable[str]]:
        """`macos` is the oldest release that the wheel claims, and `own` the files that ship."""
        binary = self._binary
        return {
            "architecture": _architecture(binary, arch.machines["macos"]),
            "deployment target": _deployment_target(binary, macos),
            "install names": _install_names(binary, own),
            "RPATH": _search_paths(binary),
            "signature": _signature(binary, self.data, required=arch.needs_signature),
        }

    @property
    def symbols(self) -> list[str]:
        return [symbol.name for symbol in self._binary.symbols]

    def metal(self) -> Iterator[str]:
        if "_ggml_backend_init" not in {symbol.name for symbol in self._binary.exported_symbols}:
            yield "is no ggml module: it does not export ggml_backend_init"
        section = self._binary.get_section("__ggml_metallib")
        if section is None or b"kernel void" not in bytes(section.content):
            yield "has no embedded shaders; build it with GGML_METAL_EMBED_LIBRARY"

    @property
    def code(self) -> Code:
        if (text := self._binary.get_section("__text")) is None:
            return Code([], [])
        base = text.virtual_address
        data = bytes(text.content)
        # Apple's linker no longer lists the tables in LC_DATA_IN_CODE, but it lists each function.
        listed = self._binary.function_starts
        starts = [self._binary.imagebase + offset for offset in listed.functions] if listed else []
        names = {
            symbol.value: symbol.name.removeprefix("_")
            for symbol in self._binary.symbols
            if symbol.name and base <= symbol.value < base + len(data)
        }
        runs = split_at(base, data, [*starts, *names])
        return Code(runs, function_spans(names, base + len(data)), holds_data=True)


def _architecture(binary: Any, wanted: str) -> Iterator[str]:
    if (found := binary.header.cpu_type.name.lower()) != wanted:
        yield f"is for {found}, not {wanted}"


def _deployment_target(binary: Any, macos: str) -> Iterator[str]:
    built = binary.build_version
    if built is None or built.platform.name != "MACOS":
        yield "names no macOS deployment target"
    elif tuple(built.minos) > (*version(macos), 0):
        yield f"needs macOS {'.'.join(map(str, built.minos))}, but the platform claims {macos}"


def _install_names(binary: Any, own: Collection[str]) -> Iterator[str]:
    for library in binary.libraries:
        if not library.name.startswith(_SYSTEM + _OWN):
            yield f"names {library.name}, which is neither the system's nor relative to the module"
        elif own and library.name.startswith(_OWN) and library.name.partition("/")[2] not in own:
            yield f"names {library.name}, which does not ship"


def _search_paths(binary: Any) -> Iterator[str]:
    for command in binary.rpaths:
        if command.path.partition("/")[0] != "@loader_path":
            yield f"has an RPATH that is not relative to @loader_path: {command.path}"


def _signature(binary: Any, data: bytes, *, required: bool) -> Iterator[str]:
    """On arm64, macOS kills a process that touches a page whose hash is not the signed one."""
    if not (command := binary.code_signature) and not required:
        return
    blob = data[command.data_offset :][: command.data_size] if command else b""
    start = blob.find(_CODE_DIRECTORY.to_bytes(4, "big"))
    try:
        first, pages, limit, size, kind, shift = struct.unpack_from(">16xI8xIIBBxB", blob, start)
        method = _HASHES[kind]
    except (struct.error, KeyError):
        yield "has no code signature, which arm64 requires"
        return
    code = data[:limit]
    page = 1 << shift
    hashes = b"".join(
        hashlib.new(method, code[offset : offset + page]).digest()[:size]
        for offset in range(0, len(code), max(page, 4096))
    )
    if limit != command.data_offset or hashes != blob[start + first :][: pages * size]:
        yield "was changed after it was signed; sign it again with `codesign --force --sign -`"
