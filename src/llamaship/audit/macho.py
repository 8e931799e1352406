"""The rules for the Metal module, which is a Mach-O file."""

import hashlib
import struct
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import lief

from llamaship.audit.linking import build_paths
from llamaship.loader._gpu_choice import version

_SYSTEM = ("/usr/lib/", "/System/Library/Frameworks/")
_OWN = ("@rpath/", "@loader_path/")
_CODE_DIRECTORY = 0xFADE0C02
_HASHES = {1: "sha1", 2: "sha256", 3: "sha256", 4: "sha384"}


def metal_rules(path: Path, macos: str, folders: Sequence[Path]) -> dict[str, Iterable[str]]:
    """Each rule's violations. `macos` is the oldest release that the wheel claims."""
    data = path.read_bytes()
    lief.logging.disable()
    slices = lief.MachO.parse(str(path)) if lief.is_macho(str(path)) else None
    if not slices or len(slices) != 1:
        return {"format": ["is not a Mach-O file for one architecture"]}
    # The slices own it, and must outlive its use.
    binary: Any = slices.at(0)
    rules = {
        "format": _format(binary),
        "deployment target": _deployment_target(binary, macos),
        "dependencies": _dependencies(binary),
        "RPATH": _search_paths(binary),
        "shaders": _shaders(binary),
        "signature": _signature(binary, data),
        "build paths": build_paths(data, folders),
    }
    return {rule: list(violations) for rule, violations in rules.items()}


def _format(binary: Any) -> Iterator[str]:
    if binary.header.cpu_type != lief.MachO.Header.CPU_TYPE.ARM64:
        yield f"is for {binary.header.cpu_type.name.lower()}, not arm64"
    if "_ggml_backend_init" not in {symbol.name for symbol in binary.exported_symbols}:
        yield "is no ggml module: it does not export ggml_backend_init"


def _deployment_target(binary: Any, macos: str) -> Iterator[str]:
    built = binary.build_version
    if built is None or built.platform.name != "MACOS":
        yield "names no macOS deployment target"
    elif tuple(built.minos) > (*version(macos), 0):
        yield f"needs macOS {'.'.join(map(str, built.minos))}, but the platform claims {macos}"


def _dependencies(binary: Any) -> Iterator[str]:
    for library in binary.libraries:
        if not library.name.startswith(_SYSTEM + _OWN):
            yield f"names {library.name}, which is neither the system's nor relative to the module"


def _search_paths(binary: Any) -> Iterator[str]:
    for command in binary.rpaths:
        if command.path.partition("/")[0] != "@loader_path":
            yield f"has an RPATH that is not relative to @loader_path: {command.path}"


def _shaders(binary: Any) -> Iterator[str]:
    section = binary.get_section("__ggml_metallib")
    if section is None or b"kernel void" not in bytes(section.content):
        yield "has no embedded shaders; build it with GGML_METAL_EMBED_LIBRARY"


def _signature(binary: Any, data: bytes) -> Iterator[str]:
    """On arm64, macOS kills a process that touches a page whose hash is not the signed one."""
    command = binary.code_signature
    blob = data[command.data_offset :][: command.data_size] if command else b""
    start = blob.find(_CODE_DIRECTORY.to_bytes(4, "big"))
    try:
        first, pages, limit, size, kind, shift = struct.unpack_from(">16xI8xIIBBxB", blob, start)
        method = _HASHES[kind]
    except (struct.error, KeyError):
        yield "has no code signature, which arm64 requires"
        return
    code, page = data[:limit], 1 << shift
    hashes = b"".join(
        hashlib.new(method, code[offset : offset + page]).digest()[:size]
        for offset in range(0, len(code), max(page, 4096))
    )
    if limit != command.data_offset or hashes != blob[start + first :][: pages * size]:
        yield "was changed after it was signed; sign it again with `codesign --force --sign -`"
