"""The instruction that sets the limit for prompts."""

import re
import subprocess

import pytest

from llamaship.bench.limits import compile_probe
from llamaship.errors import ShipError


@pytest.mark.parametrize(
    ("flags", "mnemonic", "register", "products"),
    [
        ("ssse3 avx2 avx_vnni avx512bw avx512_vnni", "vpdpbusd", "zmm", 64),
        ("ssse3 avx2 avx512bw", "vpmaddubsw", "zmm", 64),
        ("ssse3 avx2 avx_vnni", "{vex} vpdpbusd", "ymm", 32),
        ("ssse3 avx2", "vpmaddubsw", "ymm", 32),
        ("ssse3 avx", "pmaddubsw", "xmm", 16),
    ],
)
def test_a_round_is_twelve_of_the_widest(pipeline, tmp_path, flags, mnemonic, register, products):
    probe = compile_probe(pipeline.builder, flags.split(), tmp_path)
    command = ["objdump", f"--disassemble={probe.instruction.function}", probe.library]
    code = subprocess.check_output(command, text=True)
    sums = re.findall(rf"(?m)\t{re.escape(mnemonic)} .*%{register}(\d+)$", code)
    assert (len(sums), len(set(sums)), probe.instruction.products) == (12, 12, products)


def test_a_cpu_without_one_has_no_limit(tmp_path):
    with pytest.raises(ShipError, match="no instruction for dot products"):
        compile_probe(None, ["sse2"], tmp_path)
