"""Tells x86-64 instructions from the data that Apple's and Microsoft's tools put among them."""

import heapq
import re
from collections.abc import Iterator

import iced_x86

from llamaship.audit.code import Code

_LEA = iced_x86.Code.LEA_R64_M
_LOAD = iced_x86.Code.MOV_R32_RM32
_ALIGNMENT = 16


def instructions(code: Code) -> Iterator[iced_x86.Instruction]:
    if code.holds_data:
        return _without_data(code)
    return (i for start, data in code.runs for i in iced_x86.Decoder(64, data, ip=start))


def _without_data(code: Code) -> Iterator[iced_x86.Instruction]:
    """A switch statement's table lies after the code that reads it, so that is decoded first."""
    first = code.runs[0][0] if code.runs else 0
    whole = bytearray()
    for start, data in code.runs:
        whole += bytes(start - first - len(whole)) + data
    tables: list[int] = []
    for start, data in code.runs:
        padding = start + len(data.rstrip(b"\0"))
        while tables and tables[0] < start:
            heapq.heappop(tables)
        decoder = iced_x86.Decoder(64, data, ip=start)
        while decoder.ip < padding:
            if tables and tables[0] <= decoder.ip:
                decoder.position = _next_function(data, start, heapq.heappop(tables))
                decoder.ip = start + decoder.position
                continue
            instruction = decoder.decode()
            if instruction.code in (_LEA, _LOAD) and (table := _table(instruction, whole, first)):
                heapq.heappush(tables, table)
            # The filler that aligns a table need not be a whole instruction.
            if not (tables and instruction.ip < tables[0] < decoder.ip):
                yield instruction


def _table(instruction: iced_x86.Instruction, code: bytearray, first: int) -> int | None:
    """The address of the table that it reads, if that is one whose first entry leads to code."""
    address = instruction.memory_displacement
    if not instruction.ip < address <= first + len(code) - 4:
        return None
    entry = int.from_bytes(code[address - first : address - first + 4], "little", signed=True)
    if instruction.code == _LEA and instruction.is_ip_rel_memory_operand:
        # Clang's entries count from the table.
        target = address + entry
    elif instruction.code == _LOAD and instruction.memory_index_scale == 4:
        # MSVC's count from the start of the file.
        target = entry
    else:
        return None
    return address if first <= target < address else None


def _next_function(data: bytes, start: int, table: int) -> int:
    """Its offset in the run. Windows lists no function without a frame, but pads before each."""
    for padding in re.compile(rb"\xcc+").finditer(data, table - start):
        if (start + padding.end()) % _ALIGNMENT == 0:
            return padding.end()
    return len(data)
