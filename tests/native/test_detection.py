"""Detection on CPUs and systems that are only described, by the makers' documents."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llamaship.artifacts.descriptors import candidate
from llamaship.builder.sdk.rules import rules
from llamaship.evaluator.cpu import choose
from llamaship.tables.architectures import ARCHITECTURES

ALL = 2**32 - 1
M1 = {f"hw.optional.arm.FEAT_{name}": "1" for name in ("LSE", "RDM", "DotProd", "FP16", "FHM")}


@pytest.fixture(scope="module")
def detect(ask_runner, project):
    def ask(platform, **probe):
        """The host, and the best of that platform's variants for it."""
        target = project.for_platform(platform)
        host = ask_runner("detect", rules=json.loads(rules(target.platform)), probe=probe)
        return host, choose(host, map(candidate, target.variants_of(target.platform))).cpu

    return ask


def every_bit(last_leaf=7, last_subleaf=1):
    """Every feature bit is set, as it may be past a CPU's last leaf."""
    first = {"0 0": last_leaf, "7 0": last_subleaf, f"{0x8000_0000} 0": 0x8000_0008}
    leaves = *first, "1 0", "7 1", f"{0x8000_0001} 0"
    return {leaf: [first.get(leaf, ALL), ALL, ALL, ALL] for leaf in leaves} | {
        "0 0": [last_leaf, 0, 0, 0]
    }


@pytest.mark.parametrize(
    ("cpuid", "xcr0", "amx_allowed", "expected"),
    [
        (every_bit(), 0x602E7, True, "amx"),
        (every_bit(), 0x602E7, False, "avx512-bf16"),
        (every_bit(), 0xE7, True, "avx512-bf16"),
        (every_bit(), 0x67, True, "avx2-vnni"),
        (every_bit(), 0x3, True, "sse42"),
        (every_bit(), 0, True, "sse42"),
        (every_bit(last_subleaf=0), 0xE7, True, "avx512-vbmi"),
        (every_bit(last_leaf=5), 0xE7, True, "avx-fma"),
    ],
)
def test_a_flag_counts_only_if_the_os_enables_it(detect, cpuid, xcr0, amx_allowed, expected):
    assert detect("linux-x86_64", cpuid=cpuid, xcr0=xcr0, amx=amx_allowed)[1] == expected


def test_apple_silicon(detect):
    host, best = detect("macos-arm64", sysctl=M1 | {"machdep.cpu.brand_string": "Apple M1"})
    assert (host["cpu_model"], best) == ("Apple M1", "dotprod")
    assert detect("macos-arm64", sysctl=M1 | {"hw.optional.arm.FEAT_I8MM": "1"})[1] == "i8mm"


def test_an_intel_mac_and_rosetta(detect):
    # It has every flag of the basic leaves, but none after AVX-512's first five.
    cpuid = {"0 0": [7, 0, 0, 0], "1 0": [0, 0, ALL, ALL], "7 0": [0, ALL, 0, 0]}

    def mac(sysctl, xcr0=0b111):
        host, best = detect("macos-x86_64", cpuid=cpuid, xcr0=xcr0, sysctl=sysctl)
        return best, host["translated"]

    assert mac({"hw.optional.avx512f": "1"}) == ("avx512", False)
    assert mac({}) == ("avx2", False)
    assert mac({"sysctl.proc_translated": "1"}, xcr0=0) == ("sse42", True)


@given(st.integers(0, 2**64 - 1), st.integers(0, 2**64 - 1), st.integers(0, 16))
def test_any_hwcap_gives_known_flags_and_never_wide_sve(detect, first, second, quads):
    host, best = detect("linux-aarch64", hwcap=[first | 0x501702, second, quads * 128])
    assert set(host["cpu_flags"]) <= ARCHITECTURES["aarch64"].flags
    assert quads in (1, 2) or best in ("dotprod", "i8mm")


@pytest.mark.parametrize(
    ("features", "expected"),
    # The numbers are from Microsoft's page on IsProcessorFeaturePresent. A Snapdragon 835 has none
    # of them, an 8cx has atomics and dot products, and an X Elite reports i8mm from 24H2 on.
    [([], "armv8"), ([34], "armv8"), ([34, 43], "dotprod"), ([34, 43, 46, 66, 67, 68], "i8mm")],
)
def test_windows_on_arm(detect, features, expected):
    assert detect("windows-arm64", features=features)[1] == expected
