"""A backend is a row of the table, a recipe, and a file that lists its cards."""

import json

import pytest

from llamaship.evaluator.advice import advice
from llamaship.evaluator.gpu import choose_gpu
from llamaship.tables.backends import BACKENDS, Backend

LINUX = {"os": "linux", "arch": "x86_64", "libc": "glibc 2.36"}
RADEON = {"vendor": "amd", "name": "Radeon", "vulkan": True}
HOST = LINUX | {"cpu_flags": ["sse2"], "gpus": [RADEON], "gpu_signs": ["amd"]}


def candidate(backend):
    return LINUX | {"name": backend, "rank": 0, "backend": backend, "extra": backend, "cuda": None}


@pytest.fixture
def hip(monkeypatch):
    row = Backend("hip", "HIP", no_card="finds no AMD card", switches="GGML_HIP_", vendor="amd")
    monkeypatch.setitem(BACKENDS, "hip", row)


def test_a_new_backend_is_planned_and_chosen(hip, folder, edit, ship, explain):
    recipe = "format_version: 1\nextends: common\ntarget: ggml-hip\ncmake: {GGML_HIP: ON}\n"
    (folder / "recipes" / "hip.yaml").write_text(recipe)
    where = "platforms: [linux-x86_64], toolchains: {linux-x86_64: linux-x86_64}"
    entry = f"{{name: rocm, backend: hip, {where}}}"
    edit("gpu_variants:\n", f"gpu_variants:\n  - {entry}\n")
    assert "build(rocm)" in json.loads(ship("plan", "--set", "full")[1])["build"][0]["sessions"]
    assert explain(HOST)["gpu"] == "rocm"
    assert explain(HOST | {"gpus": []})["rejected"]["rocm"] == "finds no AMD card"


def test_the_matrix_refuses_a_backend_that_has_no_row(edit, ship):
    edit("backend: vulkan", "backend: hip")
    status, _, errors = ship("list")
    assert (status, "backend: must be one of cuda, metal, vulkan" in errors) == (2, True)


def test_a_descriptor_of_an_unknown_backend_is_passed_over_with_a_reason():
    unknown = candidate("hip")
    choice = choose_gpu(HOST, [unknown, candidate("vulkan")])
    assert choice.gpu == "vulkan"
    assert choice.rejected == {"hip": "is for hip, which this loader does not know; upgrade it"}
    assert "Radeon is not used" in advice(HOST, [unknown], [unknown])


def test_the_installed_loader_passes_over_an_unknown_backend(machine, add, stand_in, tree):
    add(stand_in("vulkan"))
    path = tree / "components" / "gpu-vulkan.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"backend": "hip"}))
    report = json.loads(machine(["-m", "llama_runtime", "doctor", "--json"]).stdout)
    assert (report["cpu"], report["gpu"], report["error"]) == ("avx2", None, None)
    assert "this loader does not know" in report["rejected"]["vulkan"]
