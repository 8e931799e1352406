"""What the machine can do at best: integer products for a prompt, and reading for generation."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from llamaship.artifacts.speeds import Phase
from llamaship.bench.contestant import worker
from llamaship.bench.models import Model
from llamaship.builder.builder import Builder
from llamaship.builder.cmake import NATIVE
from llamaship.cache import Cache
from llamaship.errors import ShipError
from llamaship.process import run_logged
from llamaship.toolchain import install_toolchain

# As in dot_products.c.
_INSTRUCTIONS_A_ROUND = 12


class DotProduct(NamedTuple):
    flag: str
    function: str
    # Of two bytes, in one instruction.
    products: int


# The widest first. Tiles, as in AMX and SME, are not measured.
DOT_PRODUCTS = (
    DotProduct("avx512_vnni", "vpdpbusd_512", 64),
    DotProduct("avx512bw", "vpmaddubsw_512", 64),
    DotProduct("avx_vnni", "vpdpbusd_256", 32),
    DotProduct("avx2", "vpmaddubsw_256", 32),
    DotProduct("ssse3", "pmaddubsw_128", 16),
    DotProduct("i8mm", "smmla_128", 32),
    DotProduct("asimddp", "sdot_128", 16),
)


@dataclass(frozen=True)
class Probe:
    """A library that does nothing but run one instruction."""

    library: Path
    instruction: DotProduct

    @property
    def about(self) -> str:
        mnemonic, _, bits = self.instruction.function.partition("_")
        return f"{mnemonic} on {bits} bits"


def compile_probe(builder: Builder, flags: Collection[str], folder: Path) -> Probe:
    widest = next((one for one in DOT_PRODUCTS if one.flag in flags), None)
    if widest is None:
        raise ShipError("this CPU has no instruction for dot products of bytes")
    pin = builder.project.toolchains[str(builder.platform.toolchain)]
    compiler: Path | str = "cc"
    if pin.compiler == "gcc":
        compiler = install_toolchain(pin, builder.cache).tool("gcc")
    source = NATIVE / "bench" / builder.platform.arch / "dot_products.c"
    library = folder / "dot_products.so"
    command = compiler, "-O1", "-shared", "-fPIC", "-o", library, source
    run_logged(f"Compiling {source.name}", command, builder.cache.log("bench"))
    return Probe(library, widest)


def measure_limits(
    model: Model, probe: Probe | None, threads: int, cache: Cache
) -> dict[Phase, float]:
    """Products a second for the prompt, if there is a probe, and bytes a second for generation."""
    with worker("Measuring the machine", cache.log("bench")) as ask:
        limits: dict[Phase, float] = {}
        limits["generation"] = ask("bandwidth", threads=threads, size=model.bytes_read)
        if probe:
            one = probe.instruction
            rounds = ask("rounds", library=probe.library, function=one.function, threads=threads)
            limits["prompt"] = rounds * _INSTRUCTIONS_A_ROUND * one.products
    return limits
