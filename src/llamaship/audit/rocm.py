"""What device code a ROCm module really holds.

Each source file gives one bundle, in the compressed form of Clang's "Offload Bundler".
"""

import re
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import zstandard

from llamaship.audit.code import UnreadableError
from llamaship.audit.elf import read_elf
from llamaship.config.rocm import Rocm, in_order

# By the header's version, what follows its magic, version and method: the size with the header,
# the size unpacked, and a hash.
_SIZES = {2: struct.Struct("<II8x"), 3: struct.Struct("<QQ8x")}
_START = struct.Struct("<4sHH")
_ZSTD = 1
_BUNDLE = struct.Struct("<24sQ")
# Of an entry: where its code lies, its size, and the length of its name.
_ENTRY = struct.Struct("<QQQ")
# The table of entries comes first, and is far shorter than this.
_TABLE_BYTES = 1 << 16


def read_device_code(module: Path) -> Counter[str]:
    """The number of code objects for each target."""
    data = read_elf(module, module.parent).fat_binaries
    targets: Counter[str] = Counter()
    end = 0
    try:
        # Zeros lie between the bundles.
        while found := re.compile(rb"[^\0]").search(data, end):
            packed, end = _next_bundle(data, found.start())
            with zstandard.ZstdDecompressor().stream_reader(packed) as bundle:
                targets.update(_targets(bundle.read(_TABLE_BYTES)))
    except (struct.error, zstandard.ZstdError):
        raise UnreadableError("a bundle is damaged") from None
    return targets


def _next_bundle(data: bytes, start: int) -> tuple[bytes, int]:
    """Its compressed bytes, and where it ends."""
    magic, version, method = _START.unpack_from(data, start)
    if magic != b"CCOB" or version not in _SIZES or method != _ZSTD:
        raise UnreadableError("a bundle is not compressed with zstd, as --offload-compress does")
    size, _ = _SIZES[version].unpack_from(data, start + _START.size)
    header = _START.size + _SIZES[version].size
    if not header < size <= len(data) - start:
        raise UnreadableError("a bundle is cut short")
    return data[start + header : start + size], start + size


def _targets(table: bytes) -> Iterator[str]:
    _, count = _BUNDLE.unpack_from(table)
    place = _BUNDLE.size
    for _ in range(count):
        _, size, length = _ENTRY.unpack_from(table, place)
        place += _ENTRY.size + length
        name = table[place - length : place].decode(errors="replace")
        if size and (target := name.partition("amdgcn-amd-amdhsa--")[2]):
            yield target


def differences(found: Counter[str], asked: Rocm) -> Iterator[str]:
    files = max(found.values(), default=0)
    for target in in_order({*found, *asked.targets}):
        if target not in asked.targets:
            yield f"holds code for {target}, which was not asked for"
        elif not found[target]:
            yield f"lacks code for {target}"
        elif found[target] < files:
            yield f"has code for {target} for only {found[target]} of its {files} source files"


def other_toolkit(needed: Collection[str], asked: Rocm) -> Iterator[str]:
    for library in asked.libraries("linux"):
        if library not in needed:
            yield f"does not use {library}, which is ROCm {asked.toolkit}'s"
