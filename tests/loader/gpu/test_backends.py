"""A backend is a row of the table, a recipe, and a file that lists its cards."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import llamaship
from llamaship.builder.sdk.rules import rules
from llamaship.config.defaults import DEFAULTS
from llamaship.errors import ShipError
from llamaship.evaluator.advice import advice
from llamaship.evaluator.gpu import choose_gpu
from llamaship.tables.backends import BACKENDS, Backend

LINUX = {"os": "linux", "arch": "x86_64", "libc": "glibc 2.36"}
ARC = {"vendor": "intel", "name": "Arc", "vulkan": True}
HOST = LINUX | {"cpu_flags": ["sse2"], "gpus": [ARC], "gpu_signs": ["intel"]}


def candidate(backend):
    return LINUX | {"name": backend, "rank": 0, "backend": backend, "extra": backend, "cuda": None}


@pytest.fixture
def sycl(monkeypatch):
    row = Backend(
        "sycl", "SYCL", no_card="finds no Intel card", switches="GGML_SYCL_", vendor="intel"
    )
    monkeypatch.setitem(BACKENDS, "sycl", row)


@pytest.fixture
def oneapi(folder, edit):
    recipe = "format_version: 1\nextends: common\ntarget: ggml-sycl\ncmake: {GGML_SYCL: ON}\n"
    (folder / "recipes" / "sycl.yaml").write_text(recipe)
    where = "platforms: [linux-x86_64], toolchains: {linux-x86_64: linux-x86_64}"
    entry = f"{{name: oneapi, backend: sycl, {where}}}"
    edit("gpu_variants:\n", f"gpu_variants:\n  - {entry}\n")
    edit(
        "  - {name: cu11, variants",
        "  - {name: oneapi, variants: [oneapi]}\n  - {name: cu11, variants",
    )


def test_a_new_backend_is_planned_and_chosen(sycl, oneapi, ship, explain):
    assert "build(oneapi)" in json.loads(ship("plan", "--set", "full")[1])["build"][0]["sessions"]
    assert explain(HOST)["gpu"] == "oneapi"
    assert explain(HOST | {"gpus": []})["rejected"]["oneapi"] == "finds no Intel card"


def test_a_row_whose_cards_nothing_lists_stops_the_build(sycl, project):
    with pytest.raises(ShipError, match="nothing lists the cards of the backend sycl"):
        rules(project.platform)


ADDITIONS = {
    "tables/backends.py": """
# The stand-in for its module is Vulkan's, and reads that variable.
own = {"vendor": "intel", "visible_devices": "GGML_VK_VISIBLE_DEVICES"}
BACKENDS["sycl"] = Backend("sycl", "SYCL", "finds no Intel card", "GGML_SYCL_", **own)
""",
    "smoke/thresholds.py": """
of_the_others = for_gpu
def for_gpu(backend):
    return GPU if backend == "sycl" else of_the_others(backend)
""",
    "native/core/runner/backends/sycl.cpp": """
#include "../cards.hpp"
static const choice::Lister SYCL("sycl", [](choice::Listing &listing) {
    listing.add_card("intel", "Arc", "").indices["sycl"] = 0;
});
""",
}
RELEASE = """
import sys
from llamaship.artifacts.component import Component, File, module_file
from llamaship.builder.builder import Builder
from llamaship.cli.main import main
from pathlib import Path
real, path = Builder.module, Path(sys.argv[1])
def module(builder, variant, *rest):
    if variant.gpu:
        return Component(variant.name, {module_file(variant): File.at(path)}, path.parent)
    return real(builder, variant, *rest)
Builder.module = module
sys.exit(main(["release", "--variant=avx2", "--variant=oneapi", *sys.argv[2:]]))
"""


@pytest.mark.long
def test_a_row_a_recipe_thresholds_and_a_lister_are_all_that_a_backend_takes(
    oneapi, folder, user, answers, library, drivers, pipeline, cache, uv_install, tmp_path
):
    """A copy of llamaship gets them, and releases a stand-in for the module, which is then used."""
    copy = shutil.copytree(
        Path(llamaship.__file__).parent, tmp_path / "source" / "src" / "llamaship"
    )
    for name in ("LICENSE", "build_matrix.yaml", "pins", "recipes"):
        (tmp_path / "source" / name).symlink_to(DEFAULTS / name)
    for name, text in ADDITIONS.items():
        with (copy / name).open("a") as file:
            file.write(text)
    recipe = folder / "recipes" / "sycl.yaml"
    recipe.write_text(recipe.read_text() + "driver_libraries: [libvulkan.so.1]\n")
    matrix = f"--matrix={folder}/build_matrix.yaml"
    machine = {"LD_LIBRARY_PATH": drivers, "STAND_IN_VULKAN": "2:8086:Arc"}
    places = {"LLAMASHIP_CACHE": cache.root, "LLAMASHIP_EVIDENCE": tmp_path / "evidence"}
    settings = {"program": sys.executable, "PYTHONPATH": copy.parent, **machine, **places}

    user(["-m", "llamaship", "release", "--variant=avx2", matrix], **settings)
    shutil.unpack_archive(next(folder.glob("dist/archives/*-core.tar.gz")), tmp_path / "core")
    ggml = pipeline.builder.source() / "ggml"
    source = (Path(__file__).parents[2] / "support" / "stand_ins" / "module.c").read_text()
    options = f"-I{ggml}/include", f"-I{ggml}/src", "-DVULKAN", "-Wl,-rpath,$ORIGIN"
    needs = *tmp_path.glob("core/lib/*-ggml*.so"), drivers / "libvulkan.so.1"
    module = library(tmp_path / "libggml-sycl-oneapi.so", source, *options, *needs)
    user(["-c", RELEASE, module, matrix], **settings)

    entry = json.loads((folder / "dist" / "manifest.json").read_bytes())["variants"][-1]
    assert (entry["variant"], entry["status"]) == ("oneapi", "passed")
    python = uv_install(
        tmp_path / "venv", "--no-index", "-f", folder / "dist", "llama-runtime[oneapi]"
    )
    code = f"{answers}print(llama_runtime.load().gpu_devices)"
    assert user(code, program=python, **machine).stdout == "avx2\n('Arc',)\n"


def test_the_matrix_refuses_a_backend_that_has_no_row(edit, ship):
    edit("backend: vulkan", "backend: sycl")
    status, _, errors = ship("list")
    assert (status, "backend: must be one of cuda, hip, metal, vulkan" in errors) == (2, True)


def test_a_descriptor_of_an_unknown_backend_is_passed_over_with_a_reason():
    unknown = candidate("sycl")
    choice = choose_gpu(HOST, [unknown, candidate("vulkan")])
    assert choice.gpu == "vulkan"
    assert choice.rejected == {"sycl": "is for sycl, which this loader does not know; upgrade it"}
    assert "Arc is not used" in advice(HOST, [unknown], [unknown])


def test_the_installed_loader_passes_over_an_unknown_backend(machine, add, stand_in, tree):
    add(stand_in("vulkan"))
    path = tree / "components" / "gpu-vulkan.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"backend": "sycl"}))
    report = json.loads(machine(["-m", "llama_runtime", "doctor", "--json"]).stdout)
    assert (report["cpu"], report["gpu"], report["error"]) == ("avx2", None, None)
    assert "this loader does not know" in report["rejected"]["vulkan"]
