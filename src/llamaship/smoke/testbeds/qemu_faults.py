"""A fault of QEMU's own, which would be taken for a module's.

Some releases, Debian 12's among them, read register 4 in a gather's address as "no index".
"""

import re
import struct
import tempfile
from pathlib import Path

from llamaship.smoke.runner import Launch

# VEX in the 0F38 map with no extension of the index, a gather's opcode, and a SIB byte for index 4.
_GATHER = re.compile(
    rb"(?s)\xc4[\x42\x62\xc2\xe2].[\x90-\x93].[\x20-\x27\x60-\x67\xa0-\xa7\xe0-\xe7]"
)
# Its exit status is 0 if the gather read the word below its base.
_CODE = bytes.fromhex(
    "c5f576c9"  # vpcmpeqd ymm1, ymm1, ymm1
    "c5dd76e4"  # vpcmpeqd ymm4, ymm4, ymm4
    "6a076a00"  # push 7; push 0
    "488d442408"  # lea rax, [rsp + 8]
    "c4e2759204e0"  # vgatherdps ymm0, [rax + 8 * ymm4], ymm1
    "c5f97ec7"  # vmovd edi, xmm0
    "b83c0000000f05"  # exit(edi)
)
_BASE = 0x400000
_HEADERS = 120


def gathers_correctly(how: Launch, folder: Path) -> bool:
    size = _HEADERS + len(_CODE)
    header = struct.pack("<HHIQQQIHHH6x", 2, 62, 1, _BASE + _HEADERS, 64, 0, 0, 64, 56, 1)
    segment = struct.pack("<IIQQQQQQ", 1, 5, 0, _BASE, _BASE, size, size, 4096)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        program = Path(scratch, "gather")
        program.write_bytes(b"\x7fELF\2\1\1" + bytes(9) + header + segment + _CODE)
        program.chmod(0o755)
        return how([str(program)], b"", 60).returncode == 0


def unfit_for(module: Path, how: Launch) -> str | None:
    """`how` starts a program on an emulated CPU that has AVX2."""
    if _GATHER.search(module.read_bytes()) and not gathers_correctly(how, module.parent):
        return "this QEMU computes one of its instructions wrongly, a gather indexed by register 4"
    return None
