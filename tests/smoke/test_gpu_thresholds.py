"""The GPU thresholds, against stand-in cards that round as each backend does.

tests/support/stand_ins/arithmetic.c has the emulation. `-s` prints the noise.
"""

import json
import zlib

import pytest

from llamaship.artifacts.evidence import NATIVE
from llamaship.smoke.request import Request
from llamaship.smoke.run import Run
from llamaship.smoke.testbeds.machines import Surroundings
from llamaship.smoke.thresholds import CPU, CUDA, for_gpu

CARDS = {
    "cuda": ("CUDA tensor cores", "CUDA halves"),
    "hip": ("ROCm matrix cores", "ROCm halves"),
    "vulkan": ("Vulkan integers", "Vulkan halves"),
    "metal": ("Metal",),
}


@pytest.fixture
def gate_on(tree, add, stand_in, drivers, nvidia, pipeline, project, monkeypatch):
    module = stand_in("cu12", emulating=True)
    add(module)
    variant = project.variants["cu12"]
    monkeypatch.setenv("LD_LIBRARY_PATH", str(drivers))
    run = Run(
        tree=tree,
        subject=pipeline.gate.subject(variant, module),
        on_gpu=True,
        rules=pipeline.gate.materials.rules,
        known_limits=variant.known_limits,
        models=pipeline.gate.materials.models,
        architectures=pipeline.gate.materials.architectures,
        operation_tests=pipeline.gate.materials.operation_tests,
        tokenisers=None,
        real_model=lambda: pipeline.gate.materials.real_model,
        progress=pipeline.builder.cache.progress,
        around=Surroundings(library_folders=list(nvidia.glob("nvidia/*/lib"))),
    )

    def results(backend, card, cases):
        """The stand-in is one module, whichever backend's arithmetic and thresholds it is given."""
        monkeypatch.setenv("STAND_IN_CUDA", f"8.6:{card}")
        monkeypatch.setattr("llamaship.smoke.run.for_gpu", lambda _: for_gpu(backend))
        (record,), _ = run.on_each([NATIVE], Request(only=cases))
        assert [(result.case, result.problem) for result in record.failures] == []
        return [result for result in record.results if result.threshold]

    return results


def test_tf32_passes_with_the_bias_that_it_is_known_for(gate_on):
    """Cutting 13 bits takes 0.035% off a value on average, and off each input of each product."""
    results = gate_on("cuda", "CUDA tensor cores", "conformer")
    (bias,) = (result.error for result in results if result.metric == "scale")
    assert 2 * 3.5e-4 < bias < 6 * 3.5e-4


@pytest.mark.long
@pytest.mark.parametrize("backend", CARDS)
def test_each_threshold_leaves_room_but_not_much(gate_on, backend):
    noise = {}
    for card in CARDS[backend]:
        for result in gate_on(backend, card, "*"):
            key = result.metric, result.threshold
            noise[key] = max(noise.get(key, 0), result.error)
    # An operation may always run on the CPU. FP8 and FP4 have a test of their own.
    others = [*CPU.limits.values(), *CUDA.by_type.values()]
    given = {pair for limits in others for pair in limits._asdict().items()}
    given |= {("KL divergence", CPU.divergence), ("operation's error", CPU.operation)}
    for (metric, threshold), worst in sorted(noise.items()):
        print(f"{backend} {metric}: threshold {threshold:.1e}, noise {worst:.1e}")
        assert threshold > 2.3 * worst
        assert threshold < 7 * worst or (metric, threshold) in given


@pytest.mark.parametrize(("backend", "card"), [(b, c) for b in CARDS for c in CARDS[b]])
def test_the_self_test_passes_with_half_its_thresholds(gate_on, tree, backend, card):
    file = tree / "share" / "selftest.bin"
    heading, _, body = file.read_bytes()[:-4].partition(b"\n")
    plan = json.loads(heading)
    for kind in plan["types"]:
        kind["gpu_threshold"] /= 2
    data = json.dumps(plan).encode() + b"\n" + body
    file.write_bytes(data + zlib.crc32(data).to_bytes(4, "little"))
    gate_on(backend, card, "selftest")
