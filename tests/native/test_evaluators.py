"""libggml's choice and llamaship's evaluator give the same pick, reasons and advice."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llamaship.artifacts.descriptors import candidate, gpu_candidate
from llamaship.evaluator.advice import advice
from llamaship.evaluator.cpu import choose
from llamaship.evaluator.gpu import choose_gpu

RECORDED = json.loads((Path(__file__).parents[1] / "data" / "hosts.json").read_bytes())["hosts"]
FLAGS = ["sse2", "avx", "avx2", "fma", "sve", "i8mm"]
NAMES = ["a", "b", "c", "d"]
KINDS = ["AuthenticAMD", "AuthenticAMD-2", "AuthenticAMD-25-1", "GenuineIntel-6-207"]
NOTHING = {"cpus": [], "gpus": [], "broken": {}, "failed": {}, "offered": []}


@pytest.fixture(scope="module")
def in_c(ask_runner):
    return lambda question: ask_runner("evaluate", **NOTHING | question)


def in_python(question):
    asked = NOTHING | question
    host = asked["host"]
    cpu = choose(host, asked["cpus"], asked.get("forced_cpu"), asked["broken"], asked.get("tuned"))
    settled = asked.get("forced_gpu"), asked["failed"]
    gpu = choose_gpu(host, asked["gpus"], *settled)
    return {
        "usable": cpu.usable,
        "cpu_rejected": list(map(list, cpu.rejected.items())),
        "gpu": gpu.gpu,
        "cards": gpu.cards,
        "gpu_rejected": gpu.rejected,
        "advice": advice(host, asked["gpus"], asked["offered"], *settled),
    }


@pytest.mark.parametrize("recorded", RECORDED, ids=lambda host: host["name"])
def test_each_recorded_machine(in_c, project, recorded):
    platforms = project.matrix.platforms
    same = [p for p in platforms if (p.os, p.arch) == (recorded["os"], recorded["arch"])]
    platform = same[0] if same else platforms[0]
    question = {
        "host": recorded,
        "cpus": [candidate(variant) for variant in project.variants_of(platform)],
        "gpus": [gpu_candidate(project, platform, v) for v in project.gpu_variants_of(platform)],
    }
    answer = in_c(question)
    assert answer == in_python(question)
    assert answer["gpu"] in recorded["expect"]["gpu"]


def some(values, most=3):
    return st.lists(st.sampled_from(values), max_size=most, unique=True)


def maybe(*values):
    return st.sampled_from([None, *values])


def candidates(**keys):
    one = st.fixed_dictionaries({"name": st.sampled_from(NAMES), "rank": st.integers(0, 2), **keys})
    return st.lists(one, max_size=4, unique_by=lambda found: found["name"])


words = st.sampled_from(["it slips", "größer {als} 𝄞", 'a "quote"\\'])
fault = st.fixed_dictionaries(
    {
        "reason": words,
        "with_flags": some(FLAGS, 1),
        "without_flags": some(FLAGS, 1),
        "sve_bits_other_than": some([128, 256]),
    }
)
card = st.fixed_dictionaries(
    {"vendor": st.sampled_from(["nvidia", "nvidia", "amd", "amd", "apple"]), "name": words},
    optional={
        "compute_capability": maybe("5.0", "6.1", "8.6", "8.9", "9.0", "12.0", "12.1", "14.0"),
        "gfx_target": maybe("gfx1100", "gfx1100", "gfx906"),
        "vulkan": st.sampled_from([True, True, False]),
        "kind": st.sampled_from(["discrete", "integrated", "software"]),
        "named": st.booleans(),
    },
)
# Most are alike, so that the choice gets past the platform.
system = {
    "os": st.sampled_from(["linux"] * 6 + ["macos"]),
    "arch": st.sampled_from(["x86_64"] * 6 + ["aarch64"]),
    "libc": maybe(None, "glibc", "glibc 2.17", "glibc 2.17", "glibc 2.31", "musl 1.2"),
}
host = st.fixed_dictionaries(
    {**system, "cpu_flags": some(FLAGS, 6), "gpus": st.lists(card, max_size=4)},
    optional={
        "sve_bits": maybe(128, 512),
        "translated": st.booleans(),
        "cpu_id": st.sampled_from(KINDS[2:]),
        "cuda_driver": maybe("11.4", "12.0", "12.4", "12.9", "13.0", "13.3"),
        "gpu_problems": st.dictionaries(st.sampled_from(["cuda", "hip", "vulkan"]), words),
        "faulty_drivers": some(["cuda", "hip", "vulkan"], 1),
        "unasked_drivers": some(["cuda", "hip", "vulkan"], 1),
        "gpu_signs": some(["amd", "intel", "nvidia"], 2),
    },
)
code = st.fixed_dictionaries(
    {
        "toolkit": st.sampled_from(["11.8", "12.6", "12.9", "13.0"]),
        "native": some(["50", "61", "80", "86", "90", "100f", "120a"], 5),
        "ptx": some(["61", "90", "120a"]),
        "compression": st.sampled_from(["lz4", "zstd"]),
    }
)
backends = st.sampled_from([*["cuda", "hip", "vulkan"] * 2, "cuda", "metal", "unknown"])


def with_its_own_code(one):
    if one["backend"] == "cuda":
        return one
    return one | {"cuda": None, "gfx_targets": ["gfx1100"] * (one["backend"] == "hip")}


gpus = candidates(**system, backend=backends, cuda=code, extra=st.sampled_from(NAMES)).map(
    lambda found: list(map(with_its_own_code, found))
)
names = st.sampled_from(NAMES)
questions = st.fixed_dictionaries(
    {
        "host": host,
        "cpus": candidates(
            needs=some(FLAGS), known_faults=st.lists(fault, max_size=2), slower_on=some(KINDS, 1)
        ),
        "tuned": maybe("b"),
        "gpus": gpus,
        "offered": gpus,
        "forced_cpu": maybe(None, None, "a"),
        "forced_gpu": maybe(None, None, "a", "require", "none"),
        "broken": st.dictionaries(names, words, max_size=1),
        "failed": st.dictionaries(
            names, st.dictionaries(st.sampled_from(["*", "0", "1"]), words), max_size=2
        ),
    }
)


@settings(max_examples=400)
@given(question=questions)
def test_generated_machines(in_c, question):
    assert in_c(question) == in_python(question)
