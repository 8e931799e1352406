import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llamaship.config.cuda import Narrowing, architectures
from llamaship.config.project import load_project
from llamaship.errors import InputError


def options(project, name):
    return {option: setting.value for option, setting in project.variants[name].cmake.items()}


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('toolkit: "13.0"', 'toolkit: "13.2"', "nvcc 13.2 is refused: it miscompiles the IQ1_S"),
        ('toolkit: "13.0"', 'toolkit: "10.2"', "knows CUDA 11, 12, 13"),
        ("[sm_75, sm_80", "[sm_70, sm_80", "sm_70 is outside what CUDA 13.0 builds"),
        ("[sm_75, sm_80", "[Turing, sm_80", "'Turing' is not an architecture"),
        ("compression: lz4", "compression: zstd", "nvcc 11.8 cannot write zstd"),
        ("- name: vulkan", "- name: require", "the name 'require' is taken"),
        ("- name: vulkan", "- name: avx2", "the name 'avx2' is taken"),
        ("backend: vulkan", "backend: cuda", "runs only Vulkan"),
        ("backend: vulkan", "backend: vulkan\n    recipe: cpu", "does not build ggml-vulkan"),
        (
            "platforms: [macos-arm64]",
            "platforms: [macos-x86_64]",
            "Metal runs only on macos aarch64",
        ),
        ("platforms: [macos-arm64]", "platforms: [macos-arm]", "did you mean 'macos-arm64'"),
        ('macos: "14.0"', 'macos: "13.0"', "is newer than the macOS 13.0"),
        (": linux-x86_64-cu12,", ": cu12,", "toolchain-cu12.yaml"),
        ("nvidia-cublas>=13,<14", "nvidia cublas", "is not a requirement"),
        ("variants: [cu12]", "variants: [cu12, avx2]", "mixes CPU and GPU"),
        ("libc: glibc 2.27", "cmake: {CMAKE_CUDA_ARCHITECTURES: native}", "`cuda` section"),
    ],
)
def test_a_mistake_in_the_matrix(edit, ship, old, new, words):
    edit(old, new)
    status, _, errors = ship("list")
    assert status == 2
    assert words in errors


@pytest.mark.parametrize(
    "text",
    ["sm_86,sm_120a,compute_86", "8.6+PTX 12.0", "86-real;86-virtual;120", " SM86, 86+ptx,120a,"],
)
def test_architectures_as_people_type_them(text):
    assert architectures([text], "12.9") == (("86", "120a"), ("86",))


@given(st.text("sm_compute0123456789.a+-,; ptxreal٣", max_size=16))
def test_any_list_is_read_back_or_refused(project, text):
    try:
        cuda = project.variants["cu12"].cuda.narrow(Narrowing(text))
    except InputError:
        return
    assert architectures(cuda.architectures, "12.9") == (cuda.native, cuda.ptx)


def test_narrowing_changes_only_the_named_variant_and_is_marked(project):
    narrowed = project.narrow(Narrowing("9.0", flash_attention=False), ["cu13"])
    assert options(narrowed, "cu13")["CMAKE_CUDA_ARCHITECTURES"] == "90-real"
    assert options(narrowed, "cu13")["GGML_CUDA_FA"] == "OFF"
    assert [narrowed.variants[name].cuda.narrowed for name in ("cu12", "cu13")] == [False, True]
    whole = Narrowing(" ".join(project.variants["cu13"].cuda.architectures))
    assert not project.narrow(whole, ["cu13"]).variants["cu13"].cuda.narrowed


def test_a_cuda_option_without_a_cuda_variant(folder, ship):
    status, _, errors = ship("release", "--cuda-archs", "90")
    assert (status, "--cuda-archs is for CUDA variants" in errors) == (2, True)


def test_gpu_variants_are_built_only_when_named(project):
    assert not any(variant.gpu for variant in project.select(every=True))
    assert [v.name for v in project.select(["cu12"], every=True)][-2:] == ["amx", "cu12"]
    with pytest.raises(InputError, match="metal has no toolchain for linux-x86_64"):
        project.select(["metal"])


def test_a_project_from_before_gpu_variants_opens(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data" / "cpu-only", tmp_path, dirs_exist_ok=True)
    project = load_project(tmp_path / "build_matrix.yaml")
    assert [variant.name for variant in project.select()] == ["x64", "avx", "avx2", "avx512"]
    assert project.gpu_variants_of(project.local_platform()) == []


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("gfx908,", "navi31,", "'navi31' is not a target"),
        ("gfx908,", "'gfx90a:xnack+',", "is not a target"),
        ('toolkit: "7.2"', 'toolkit: "6.4"', "knows ROCm 7, not 6.4"),
        ("backend: hip", "backend: vulkan", "needs a `rocm` section if its backend is hip"),
        ("architectures_on: {linux-aarch64", "architectures_on: {macos-arm64", "macos-arm64"),
        ("[sm_80, sm_87", "[sm_61, sm_87", "sm_61 is outside what CUDA 13.0 builds"),
    ],
)
def test_a_mistake_in_the_cards_of_a_variant_is_named(edit, ship, old, new, words):
    edit(old, new)
    status, _, errors = ship("list")
    assert (status, words in errors) == (2, True)


def test_each_platform_gets_its_own_architectures(project):
    def built(platform):
        return project.for_platform(platform).variants["cu13"].cmake["CMAKE_CUDA_ARCHITECTURES"]

    assert "121a-real" in built("linux-aarch64").value
    assert "121a-real" not in built("linux-x86_64").value


def test_an_option_for_other_cards_is_refused(folder, ship):
    status, _, errors = ship("build", "--variant=rocm7", "--cuda-archs=sm_86")
    assert (status, "--cuda-archs is for CUDA variants" in errors) == (2, True)
    status, _, errors = ship("build", "--variant=cu13", "--rocm-targets=gfx1100")
    assert (status, "--rocm-targets is for ROCm variants" in errors) == (2, True)
