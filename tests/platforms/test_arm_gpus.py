"""The real CUDA and Vulkan modules for arm64, under QEMU."""

import json
import re

import pytest

from llamaship.builder.builder import Builder
from llamaship.config.narrowing import Narrowing
from llamaship.loader._load.steps import step
from llamaship.pipeline.steps import Pipeline
from llamaship.smoke.architectures.cases import architecture_cases
from llamaship.smoke.canaries.catalogue import GPU_TYPES
from llamaship.smoke.gate import Gate
from llamaship.smoke.request import Request
from llamaship.smoke.run import Run
from llamaship.smoke.runner import report_of, run
from llamaship.smoke.testbeds import gpu
from llamaship.smoke.thresholds import for_gpu
from support.other_systems import start_runner_with, unpacked

pytestmark = pytest.mark.gpus

ARM = "linux-aarch64"


@pytest.fixture
def usr(debian_for):
    """Debian 13's own Mesa, 25.0, crashes on a shader with more than 80 nested conditions."""
    return debian_for("arm64-mesa").debian / "usr"


@pytest.fixture
def emulated(usr, arm_system):
    _, qemu = arm_system
    path = f"LD_LIBRARY_PATH={usr}/lib/aarch64-linux-gnu"
    return lambda tree: start_runner_with(tree, qemu, "-cpu", "neoverse-n1", "-L", usr, "-E", path)


def test_cuda_for_dgx_spark_loads_as_far_as_the_driver(
    project, cache, emulated, cross_compile, tmp_path
):
    spark = project.for_platform(ARM).narrow(Narrowing("sm_121a"), ["cu13"])
    pipeline, dist = Pipeline(spark, cache), tmp_path / "dist"
    pipeline.release(spark.select(["armv8", "cu13"]), dist)
    entry = json.loads((dist / "manifest.json").read_bytes())["variants"][-1]
    assert (entry["status"], entry["cuda"]["native"]) == ("unverified", ["121a"])
    assert entry["requires"] == ["nvidia-cublas<14,>=13", "nvidia-cuda-runtime<14,>=13"]
    assert any(dist.glob("llama_runtime_cu13-*-manylinux_2_27_aarch64.whl"))

    runner = emulated(tree := unpacked(dist, tmp_path / "tree"))
    report = report_of(runner, 120, action="choose")
    assert "NVIDIA's driver is not installed" in report["rejected"]["cu13"]

    # NVIDIA's own libraries, with a stand-in for the driver that has only the module's names.
    (module,) = tree.glob("lib/*cu13.so")
    names = set(re.findall(rb"(?<=\0)cu[A-Z]\w+(?=\0)", module.read_bytes()[:8_000_000]))
    source = "".join(f"int {name.decode()}() {{ return 100; }}" for name in names)
    driver = cross_compile(ARM, "libcuda.so.1", source, "-Wl,-soname,libcuda.so.1")
    variant = spark.variants["cu13"]
    folder = pipeline.builder.toolkit(variant) / "lib"
    files = driver, *(folder / name for name in variant.code.libraries("linux")), module
    steps = [step("library", str(file)) for file in files]
    steps += [step("module", str(tree / "lib/libggml-cpu-armv8.so")), step("gpu", str(module))]
    assert "finds no device" in run(str(runner), steps, 600).problem.detail


def short_set(gate, *_):
    """A GPU usually gets the whole gate, which is too slow under QEMU."""
    thresholds = for_gpu("vulkan")
    limits = thresholds.limits["architectures"]
    architectures = architecture_cases(gate.architectures, limits, gate.tree, short=True)
    return [*gate._canary_cases(thresholds, short=True), *architectures], []


def test_vulkan_passes_the_audit_and_the_short_set_on_lavapipe(
    project, cache, usr, emulated, monkeypatch
):
    target = project.for_platform(ARM)
    variant, builder = target.variants["vulkan"], Builder(target, cache)
    verdict = Pipeline(target, cache).audit(variant)
    assert [failure for record in verdict.records for failure in record.failures] == []

    setup = gpu.lavapipe_setup(usr, cache.root / "shaders")[:2]
    # Emulated, LLVM's optimiser would take most of the time.
    setup.append(step("variable", "GALLIVM_PERF=nopt"))
    monkeypatch.setattr(Run, "cases", short_set)
    monkeypatch.setattr(Gate, "_software_gpu", lambda *_: setup)
    monkeypatch.setattr(gpu, "platform_mismatch", lambda *_: None)
    with Gate(builder).staged_run(variant, builder.module(variant)) as gate:
        emulated(gate.tree)
        (record,), not_run = gate.on_each(["lavapipe"], Request(patience=20))
    print(f"{len(record.judged)} cases in {record.seconds:.0f} s")
    assert not_run == {}
    assert not record.failures, "\n".join(f"{r.case}: {r.problem}" for r in record.failures)
    assert {case.partition("/")[0] for case in record.judged} >= {f"llama-{t}" for t in GPU_TYPES}
