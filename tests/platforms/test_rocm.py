"""The real ROCm module for one target, and the real HIP runtime. There is no card."""

import json
import shutil

import pytest

from llamaship.config.narrowing import Narrowing
from llamaship.loader._load.steps import step
from llamaship.pipeline.steps import Pipeline
from llamaship.smoke.runner import report_of, run
from support.gpus import SOURCES
from support.other_systems import start_runner_with, unpacked

pytestmark = pytest.mark.gpus


@pytest.fixture(scope="module")
def rocm_dist(project, cache, tmp_path_factory):
    narrowed = project.for_platform().narrow(Narrowing(targets="gfx1100"), ["rocm7"])
    dist = tmp_path_factory.mktemp("rocm") / "dist"
    Pipeline(narrowed, cache).release(narrowed.select(["x64", "rocm7"]), dist)
    return dist


@pytest.fixture
def module(rocm_dist, tmp_path):
    return next(unpacked(rocm_dist, tmp_path / "tree").glob("lib/*rocm7.so"))


def test_it_is_released_unverified_with_the_targets_that_it_holds(rocm_dist):
    entry = json.loads((rocm_dist / "manifest.json").read_bytes())["variants"][-1]
    assert (entry["status"], entry["rocm"]["targets"]) == ("unverified", ["gfx1100"])
    assert any(rocm_dist.glob("llama_runtime_rocm7-*-manylinux_2_28_x86_64.whl"))


def test_the_audit_finds_other_targets_and_damage(module, folder, ship, built):
    def audit(file, targets="gfx1100"):
        status, _, errors = ship(
            "audit", "--variant=rocm7", "--rocm-targets", targets, "--module", file
        )
        assert status == 1
        return errors

    errors = audit(module, "gfx1151")
    assert "holds code for gfx1100, which was not asked for" in errors
    assert "lacks code for gfx1151" in errors
    assert "does not use libamdhip64.so.7" in audit(built("x64"))
    data = module.read_bytes()
    start = data.index(b"CCOB") + 32
    module.write_bytes(data[:start] + bytes(64) + data[start + 64 :])
    assert "a bundle is damaged" in audit(module)


def test_the_real_runtime_finds_no_device(module, debian_for, library, tmp_path, monkeypatch):
    """hipBLAS is a stand-in: the real one needs gigabytes of other libraries."""
    runtime, system = (
        debian_for(name).debian / "usr/lib/x86_64-linux-gnu"
        for name in ("rocm-runtime", "rocm-system")
    )
    words = set(module.read_bytes()[:4_000_000].split(b"\0"))
    names = [word.decode() for word in words if word.startswith(b"hipblas") and word.isalnum()]
    blas = library(
        tmp_path / "rocm/lib/libhipblas.so.3", "".join(f"void {n}() {{}}" for n in names)
    )
    hip = shutil.copy(runtime / "libamdhip64.so.7", blas.parent)
    tree = module.parents[1]
    linker = system / "ld-linux-x86-64.so.2", "--library-path", f"{runtime}:{system}"
    runner = start_runner_with(tree, *linker)
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))

    report = report_of(runner, 120, action="choose")
    assert (report["gpu"], report["host"]["faulty_drivers"]) == (None, [])
    assert "ROCm finds no card that it supports" in report["rejected"]["rocm7"]
    steps = [step("library", str(file)) for file in (hip, blas, module)]
    steps += [step("module", str(tree / "lib/libggml-cpu-x64.so")), step("gpu", str(module))]
    assert "finds no device" in run(str(runner), steps, 120).problem.detail


def test_cards_are_read_as_amds_own_header_lays_them_out(
    module, library, pipeline, project, tmp_path, monkeypatch
):
    headers = pipeline.builder.toolkit(project.variants["rocm7"]) / "include"
    options = "-DHIP", "-D__HIP_PLATFORM_AMD__", f"-I{headers}"
    library(tmp_path / "rocm/lib/libamdhip64.so.7", (SOURCES / "driver.c").read_text(), *options)
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))
    monkeypatch.setenv("STAND_IN_HIP", "gfx1100:RX@3,gfx90c:xnack-:Graphics@4")
    cards = report_of(module.with_name("llama_runtime-runner"), 120, action="choose")["host"][
        "gpus"
    ]
    assert [(card["name"], card["gfx_target"], card["kind"]) for card in cards] == [
        ("RX@3", "gfx1100", "discrete"),
        ("Graphics@4", "gfx90c", "integrated"),
    ]
