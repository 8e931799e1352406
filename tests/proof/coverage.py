"""Which functions of a shipped x86-64 module the gate enters. It needs no special build."""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import lief

from llamaship.artifacts.evidence import NATIVE
from llamaship.builder.builder import Builder
from llamaship.cache import Cache
from llamaship.cli.terminal import TerminalProgress
from llamaship.config.project import load_project
from llamaship.smoke.gate import Gate
from llamaship.smoke.request import Request
from llamaship.toolchain import install_toolchain

INT3 = 0xCC
# Why inference does not reach a function, model-labelled by its name. All others count as missed.
KINDS = {
    "training": r"_back\b|_back_|opt_step|cross_entropy|count_equal|out_prod",
    "callbacks of other programs": r"_custom|sleep",
    "plain twins of x86 kernels": r"_generic$",
    "layouts for other CPUs": r"gem[mv]_\w+_(4x4|4x8|8x4|16x1)_|block_\w+, (4l?, 4|8l?, 4|4l?, 8)",
    "calls for programs, not for models": r"ggml_(new|[gs]et)_[if]32|numa|graph_plan_|_with_ctx",
    "quantising weights": r"^quantize_row_(?!q8_[01K])",
}


def entered(builder, variant, scratch):
    """Each function's name, and whether the whole gate entered it."""
    module = builder.module(variant)
    (file,) = module.binaries.values()
    shipped = lief.parse(file.path)
    symbols = lief.parse(module.symbols / file.path.name).symtab_symbols
    # A cold part is a branch of another function.
    starts = {
        symbol.value: symbol.demangled_name or symbol.name
        for symbol in symbols
        if symbol.is_function and symbol.size and ".cold" not in symbol.name
    }
    data = bytearray(file.path.read_bytes())
    table = bytearray(2 * max(starts) + 2)
    for address in starts:
        offset = shipped.virtual_address_to_offset(address)
        table[2 * address] = data[offset]
        data[offset] = INT3
    (scratch / "module.so").write_bytes(data)
    (scratch / "table").write_bytes(table)
    gcc = install_toolchain(builder.project.toolchains["linux-x86_64"], builder.cache).tool("gcc")
    source = Path(__file__).with_name("trap.c")
    subprocess.run([gcc, "-shared", "-fPIC", "-o", scratch / "trap.so", source, "-ldl"], check=True)

    gate = Gate(builder)
    trapped = builder.module(variant, scratch / "module.so")
    # All that must be built is built before anything is preloaded.
    gate.judge(variant, module, Request(machines=(NATIVE,), only="conformer", strict=True))
    settings = {"LD_PRELOAD": str(scratch / "trap.so"), "TRAP_TABLE": str(scratch / "table")}
    with mock.patch.dict(os.environ, settings):
        (record,) = gate.judge(variant, trapped, Request(machines=(NATIVE,), only="*")).records
    assert not record.failures, record.failures[0]
    reached = (scratch / "table").read_bytes()
    return [(name, bool(reached[2 * address + 1])) for address, name in starts.items()]


def report(functions):
    left = {}
    for name, reached in sorted(functions):
        if not reached:
            kinds = (kind for kind, pattern in KINDS.items() if re.search(pattern, name))
            left.setdefault(next(kinds, "missed"), []).append(name)
    for kind, names in left.items():
        print(f"\n{kind}: {len(names)}", *names, sep="\n  ")
    count = sum(reached for _, reached in functions)
    share = count / (count + len(left.get("missed", ())))
    print(f"\nThe gate enters {count} of {len(functions)} functions,")
    print(f"which is {share:.0%} of those that inference may reach.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("nox -s coverage --")
    parser.add_argument("--variant", default="avx2")
    project = load_project(Path("build_matrix.yaml")).for_platform()
    (variant,) = project.select([parser.parse_args().variant])
    with tempfile.TemporaryDirectory() as folder:
        report(entered(Builder(project, Cache.of_user(TerminalProgress())), variant, Path(folder)))
