"""Detection on macOS, with a stand-in for the probe, and on arm64 Linux."""

import ctypes
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from llamaship.artifacts.descriptors import candidate
from llamaship.evaluator.cpu import choose
from llamaship.loader._find.system import KNOWN_FLAGS, arm_host, ask_probe

ON, OFF = b"\1\0\0\0", bytes(4)
M1 = {f"hw.optional.arm.FEAT_{name}": ON for name in ("LSE", "RDM", "DotProd", "FP16", "FHM")}


def probe(sysctl, **functions):
    def ask(name, value, capacity):
        answer = sysctl.get(name.decode(), b"")
        ctypes.memmove(value, answer, len(answer))
        return len(answer)

    return SimpleNamespace(lrt_sysctl=ask, **functions)


def best(project, platform, host):
    target = project.for_platform(platform)
    return choose(host, map(candidate, target.variants_of(target.platform))).cpu


def test_apple_silicon(project):
    name = {"machdep.cpu.brand_string": b"Apple M1\0", "hw.optional.arm.FEAT_I8MM": OFF}
    host = ask_probe(probe(M1 | name))
    assert (host["cpu_model"], best(project, "macos-arm64", host)) == ("Apple M1", "dotprod")
    later = ask_probe(probe(M1 | {"hw.optional.arm.FEAT_I8MM": ON}))
    assert best(project, "macos-arm64", later) == "i8mm"


def test_an_intel_mac_and_rosetta(project):
    def cpuid(leaf, subleaf, registers):
        """Has every flag of the basic leaves, but none after AVX-512's first five."""
        answers = {0: (7, 0, 0, 0), 1: (0, 0, 2**32 - 1, 2**32 - 1), 7: (0, 2**32 - 1, 0, 0)}
        registers[:] = answers.get(leaf.value, (0, 0, 0, 0))

    def host(sysctl, xcr0=0b111):
        return ask_probe(probe(sysctl, lrt_cpuid=cpuid, lrt_xcr0=lambda: xcr0))

    assert best(project, "macos-x86_64", host({"hw.optional.avx512f": ON})) == "avx512"
    plain = host({"hw.optional.avx512f": OFF})
    assert (best(project, "macos-x86_64", plain), plain["translated"]) == ("avx2", False)
    rosetta = host({"sysctl.proc_translated": ON}, xcr0=0)
    assert (best(project, "macos-x86_64", rosetta), rosetta["translated"]) == ("sse42", True)


@given(st.integers(0, 2**64 - 1), st.integers(0, 2**64 - 1), st.integers(0, 16))
def test_any_hwcap_gives_known_flags_and_never_wide_sve(project, first, second, quads):
    host = arm_host(first | 0x501702, second, quads * 128)
    assert set(host["cpu_flags"]) <= KNOWN_FLAGS["aarch64"]
    if quads not in (1, 2):
        assert best(project, "linux-aarch64", host) in ("dotprod", "i8mm")
