"""The gate's cases, run one group at a time on changed copies of a shipped x86-64 module."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import lief
import numpy as np

from llamaship.artifacts.evidence import BACKEND_OPS, NATIVE
from llamaship.smoke.gate import Gate
from llamaship.smoke.request import Request
from llamaship.smoke.testbeds.execution import execute
from llamaship.toolchain import install_toolchain

INT3 = 0xCC


class Function(NamedTuple):
    name: str
    address: int
    code: bytes


class Bench:
    def __init__(self, builder, variant, run):
        (self._testbed,) = run.testbeds(NATIVE)
        self._builder = builder
        self._scratch = run.tree
        self._shipped = self._testbed.module.read_bytes()
        self._binary = lief.parse(self._testbed.module)
        self._symbols = builder.module(variant).symbols / self._testbed.module.name
        self.groups = {}
        for case in run.cases(self._testbed, Request())[0]:
            name = case.name if case.group == BACKEND_OPS else case.name.partition("/")[0]
            self.groups.setdefault(name, []).append(case)

    def functions(self):
        """A cold part is a branch of another function."""
        symbols = lief.parse(self._symbols)
        found = {}
        for symbol in symbols.symtab_symbols:
            if symbol.is_function and symbol.size and ".cold" not in symbol.name:
                start = self._binary.virtual_address_to_offset(symbol.value)
                code = self._shipped[start : start + symbol.size]
                found[symbol.value] = Function(
                    symbol.demangled_name or symbol.name, symbol.value, code
                )
        return list(found.values())

    def change(self, codes):
        """Puts code at each address of the module as it ships."""
        data = bytearray(self._shipped)
        for address, code in codes.items():
            start = self._binary.virtual_address_to_offset(address)
            data[start : start + len(code)] = code
        self._testbed.module.write_bytes(data)

    def results(self, group):
        return execute(self._testbed, self.groups[group], lambda *_: None)

    def reached(self, addresses):
        """For each address of an instruction, the groups that run it."""
        self.change(dict.fromkeys(addresses, bytes([INT3])))
        file = self._scratch / "table"
        table = np.memmap(file, np.uint8, "w+", shape=(max(addresses) + 1, 2))
        for address in addresses:
            table[address, 0] = self._shipped[self._binary.virtual_address_to_offset(address)]
        found = {address: [] for address in addresses}
        settings = {"LD_PRELOAD": str(self._trap()), "TRAP_TABLE": str(file)}
        with mock.patch.dict(os.environ, settings):
            for group in self.groups:
                table[:, 1] = 0
                problems = [result for result in self.results(group) if result.problem]
                assert not problems, problems[0]
                for address in np.flatnonzero(table[:, 1]):
                    found[address].append(group)
        return found

    def _trap(self):
        pin = self._builder.project.toolchains["linux-x86_64"]
        gcc = install_toolchain(pin, self._builder.cache).tool("gcc")
        library = self._scratch / "trap.so"
        source = Path(__file__).with_name("trap.c")
        subprocess.run([gcc, "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
        return library


@contextmanager
def bench_for(builder, variant):
    with Gate(builder).staged_run(variant, builder.module(variant)) as run:
        yield Bench(builder, variant, run)
