"""The choice of ROCm, with stand-ins for its runtime and its module."""

import json
import shutil

import pytest

RADEON = "gfx1100:RX 7900@3"
IN_VULKAN = "2:1002:RX 7900@3 (RADV)"
BUILT_IN = "gfx1036:Radeon Graphics@9"


@pytest.fixture
def amd(chosen, rocm):
    def run(cards, vulkan=IN_VULKAN, variants="rocm7 vulkan", **settings):
        usual = {"STAND_IN_HIP": cards, "ROCM_PATH": rocm}
        return chosen(variants, vulkan=vulkan, **usual | settings)

    return run


def test_a_radeon_gets_rocm_and_is_listed_once(amd, machine, rocm):
    assert amd(RADEON) == ("rocm7", ["RX 7900@3"], "")
    doctor = ["-m", "llama_runtime", "doctor", "--json"]
    done = machine(doctor, vulkan=IN_VULKAN, STAND_IN_HIP=RADEON, ROCM_PATH=rocm)
    (card,) = json.loads(done.stdout)["host"]["gpus"]
    assert (card["gfx_target"], card["vulkan"], card["kind"]) == ("gfx1100", True, "discrete")


def test_a_targets_features_do_not_matter(amd):
    assert amd("gfx942:sramecc+:xnack-:MI300X@5", "") == ("rocm7", ["MI300X@5"], "")


def test_a_card_without_code_gets_vulkan_and_the_reason(amd):
    gpu, cards, warning = amd("gfx906:Radeon VII@3", "2:1002:Radeon VII@3")
    assert (gpu, cards) == ("vulkan", ["Radeon VII@3"])
    assert "vulkan is used, because rocm7 has no code for Radeon VII@3 (gfx906)" in warning


def test_a_card_that_rocm_does_not_list_gets_vulkan_and_the_reason(amd):
    gpu, _, warning = amd("", "2:1002:RX 580@3")
    assert (gpu, "ROCm finds no card that it supports" in warning) == ("vulkan", True)


def test_the_target_can_be_overridden(amd):
    later = "gfx1153:Radeon@3", "2:1002:Radeon@3"
    assert amd(*later)[0] == "vulkan"
    assert amd(*later, HSA_OVERRIDE_GFX_VERSION="11.5.1")[0] == "rocm7"


def test_a_verdict_is_for_one_target(amd, tmp_path):
    def verdicts():
        return len(
            [file for file in tmp_path.rglob("*rocm7*.json") if "components" not in file.parts]
        )

    amd(RADEON)
    before = verdicts()
    amd(RADEON, HSA_OVERRIDE_GFX_VERSION="10.3.0")
    assert (before, verdicts()) == (1, 2)


def test_hidden_cards_are_hidden_from_vulkan_too(amd):
    both = f"{RADEON},gfx906:Radeon VII@4", f"{IN_VULKAN},2:1002:Radeon VII@4"
    assert amd(*both, HIP_VISIBLE_DEVICES="0") == ("rocm7", ["RX 7900@3"], "")
    assert amd(*both, HIP_VISIBLE_DEVICES="1")[:2] == ("vulkan", ["Radeon VII@4"])
    assert amd(*both, HIP_VISIBLE_DEVICES="-1")[:2] == (None, [])


def test_without_rocm_its_variable_hides_all_cards_or_none(amd):
    plain = {"variants": "vulkan", "ROCM_PATH": ""}
    assert amd("", HIP_VISIBLE_DEVICES="0", **plain)[0] == "vulkan"
    assert amd("", HIP_VISIBLE_DEVICES="", **plain)[0] is None


def test_a_built_in_gpu_never_takes_the_place_of_a_card(amd):
    vulkan = "1:1002:Radeon Graphics@9,2:8086:Arc"
    assert amd(BUILT_IN, vulkan)[:2] == ("vulkan", ["Arc"])
    assert amd(BUILT_IN, "", "rocm7 cu13", cuda="8.6:RTX")[:2] == ("cu13", ["RTX"])
    assert amd(f"{BUILT_IN},{RADEON}")[:2] == ("rocm7", ["RX 7900@3"])


def test_a_module_that_fails_its_self_test_gives_way_to_vulkan(amd):
    gpu, _, warning = amd("gfx1100:dying@3", "2:1002:RX@4")
    assert (gpu, "rocm7 failed its self-test" in warning) == ("vulkan", True)


@pytest.mark.parametrize(
    ("runtime", "blas"),
    [
        ("_rocm_sdk_core/lib/libamdhip64.so.7", "_rocm_sdk_libraries_gfx1151/lib/libhipblas.so.3"),
        ("torch/lib/libamdhip64.so", "torch/lib/libhipblas.so"),
    ],
)
def test_its_libraries_are_found_in_wheels(amd, rocm, tree, tmp_path, runtime, blas):
    for name, place in (("libamdhip64.so.7", runtime), ("libhipblas.so.3", blas)):
        (tmp_path / "site" / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(rocm / "lib" / name, tmp_path / "site" / place)
    assert amd(RADEON, ROCM_PATH="", PYTHONPATH=f"{tree.parent}:{tmp_path}/site")[0] == "rocm7"


def test_pytorch_for_another_rocm_is_passed_over(amd, library, tree, tmp_path):
    older = library(tmp_path / "site/torch/lib/libamdhip64.so.6", "int older;")
    older.rename(older.with_name("libamdhip64.so"))
    packages = f"{tree.parent}:{tmp_path}/site"
    assert amd(RADEON, PYTHONPATH=packages)[0] == "rocm7"
    gpu, _, warning = amd(RADEON, PYTHONPATH=packages, ROCM_PATH="")
    assert (gpu, "ROCm 7 is not installed" in warning) == ("vulkan", True)


def test_a_missing_hipblas_is_named(amd, rocm, tmp_path):
    part = shutil.copytree(rocm, tmp_path / "part", ignore=shutil.ignore_patterns("*blas*"))
    gpu, _, warning = amd(RADEON, "2:1002:RX 7900@3", ROCM_PATH=part)
    assert gpu == "vulkan"
    assert "needs libhipblas.so.3" in warning and "install ROCm's hipBLAS" in warning


def test_a_runtime_that_crashes_is_survived(amd):
    gpu, _, warning = amd("crash")
    assert (gpu, "ROCm is not used" in warning) == ("vulkan", True)


def test_a_machine_without_rocm_is_not_told_of_it(amd):
    assert amd("", variants="vulkan", ROCM_PATH="") == ("vulkan", ["RX 7900@3 (RADV)"], "")
