"""The cases for upstream's architectures and for their operations."""

import re

import gguf
import numpy as np
import pytest

from llamaship.smoke.architectures.models import Architecture, Architectures, load, shrink
from llamaship.smoke.canaries.weights import finish


@pytest.fixture
def smoke(folder, ship):
    def run(module, cases):
        options = "--module", module, "--on", "native", "--case", cases
        return ship("smoke", "--variant", "avx2", *options)

    return run


def test_each_architecture_of_the_pin_runs_or_is_listed(pipeline, project):
    verdict = pipeline.check(project.variants["avx2"])
    (native,) = [r for r in verdict.records if (r.subject.check, r.machine) == ("smoke", "native")]
    results = [result for result in native.results if result.group == "architectures"]
    ran = {result.case for result in results if result.threshold}
    listed = {result.case for result in results if result.skipped}
    assert len(ran) > 2 * len(listed)
    assert {"arch-gemma3-dense", "arch-mamba2-dense", "arch-gpt-oss-moe"} <= ran
    assert f"with {len(ran)} models of upstream's architectures" in verdict.reason
    # Upstream's Python has a list of its own.
    known = (pipeline.builder.source() / "src" / "llama-arch.cpp").read_text()
    wanted = {name for name in gguf.MODEL_ARCH_NAMES.values() if f'"{name}"' in known} - {"clip"}
    found = listed | {case.rpartition("-")[0] for case in ran}
    assert {f"arch-{name}" for name in wanted} <= found


@pytest.mark.parametrize(
    ("function", "operation"),
    [
        ("gated_delta_net", "GATED_DELTA_NET"),
        ("ssm_scan", "SSM_SCAN"),
        ("add_id", "ADD_ID"),
        ("lightning_indexer", "LIGHTNING_INDEXER"),
    ],
)
def test_an_operation_that_does_nothing_is_named(smoke, disabled, pipeline, function, operation):
    architectures = pipeline.gate.materials.architectures
    model = next(
        name
        for name in architectures.covering()
        if any(each.startswith(f"{operation} ") for each in architectures.runnable[name].operations)
    )
    status, _, errors = smoke(disabled(f"ggml_compute_forward_{function}"), f"ops-{model}")
    assert status == 1
    assert re.search(rf"FAILED avx2: ops-{model}: .* against x64's {operation} in layer \d", errors)


def test_a_models_output_is_compared_with_the_unoptimised_build(smoke, disabled):
    status, _, errors = smoke(disabled("ggml_compute_forward_add_id"), "arch-gpt-oss-moe")
    assert status == 1
    assert "against the unoptimised build" in errors


def test_a_model_is_carried_without_its_noise(tmp_path):
    random = np.random.default_rng(0)
    tensors = {
        "noise": random.normal(0, 0.1, (512, 256)).astype("<f4"),
        "ones": np.ones(256, "<f4"),
        "halves": random.normal(0, 0.1, (256, 256)).astype("<f2"),
        "more": random.normal(0, 0.1, (64, 256)).astype("<f4"),
        "indices": np.arange(256, dtype="<i4"),
    }
    writer = gguf.GGUFWriter(tmp_path / "a.gguf", "llama")
    for name, values in tensors.items():
        writer.add_tensor(name, values)
    finish(writer)
    one = Architecture(shrink(tmp_path / "a.gguf"), "logits", np.ones((1, 2), "<f4"), ["ADD"])
    Architectures({"a": one}, {"b": "why"}).save(tmp_path / "all.npz")
    assert (tmp_path / "all.npz").stat().st_size < 5000
    loaded = load(tmp_path / "all.npz")
    assert loaded.left_out == {"b": "why"}
    loaded.runnable["a"].model.write(tmp_path / "b.gguf")
    for tensor in gguf.GGUFReader(tmp_path / "b.gguf").tensors:
        if tensor.name in ("ones", "indices"):
            np.testing.assert_array_equal(tensor.data, tensors[tensor.name])
        else:
            assert tensor.data.shape == tensors[tensor.name].shape
            assert tensor.data.astype(float).std() == pytest.approx(0.1, rel=0.03)


def test_few_models_cover_every_operation():
    operations = {"small": "ab", "large": "abcd", "rare": "ae", "twin": "cd"}
    runnable = {name: Architecture(None, "", None, list(ops)) for name, ops in operations.items()}
    assert Architectures(runnable).covering() == ["large", "rare"]
