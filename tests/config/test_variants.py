"""Deleting variants from a whole matrix changes none of the rest."""

from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from llamaship.config.project import load_project

ROOT = Path(__file__).parents[2]
BUILT_IN = ROOT / "build_matrix.yaml"
RELEASED = ROOT / "tests" / "data" / "released" / "project" / "build_matrix.yaml"


def read(file):
    return yaml.load(file.read_bytes(), yaml.CBaseLoader)


def delete(file, names, folder):
    """As by hand: a variant whose parent has gone gets that one's `extends`, or its `arch`."""
    matrix = read(file)
    for gone in [entry for entry in matrix["variants"] if entry["name"] in names]:
        matrix["variants"].remove(gone)
        for entry in matrix["variants"]:
            if entry.get("extends") == gone["name"]:
                del entry["extends"]
                entry.update({key: gone[key] for key in ("extends", "arch") if key in gone})
    for platform in matrix["platforms"]:
        platform.pop("without", None)
    (folder / "build_matrix.yaml").write_text(yaml.safe_dump(matrix))
    return load_project(folder / "build_matrix.yaml").variants


def options(variant):
    return {name: setting.value for name, setting in variant.cmake.items()}


@pytest.mark.parametrize("file", [BUILT_IN, RELEASED])
def test_avx2_keeps_fma_and_f16c(file, tmp_path):
    avx2 = delete(file, ["sse42", "avx-f16c", "avx-fma"], tmp_path)["avx2"]
    assert " ".join(avx2.needs) == "sse2 pni ssse3 sse4_1 sse4_2 popcnt avx f16c fma avx2 bmi2"
    enabled = {name for name in avx2.recipe.switches if options(avx2)[name] == "ON"}
    assert enabled == {f"GGML_{name}" for name in ("SSE42", "AVX", "F16C", "FMA", "AVX2", "BMI2")}


@settings(max_examples=25)
@given(names=st.sets(st.sampled_from([entry["name"] for entry in read(BUILT_IN)["variants"]])))
def test_no_deletion_changes_another_variant(project, tmp_path_factory, names):
    for name, variant in delete(BUILT_IN, names, tmp_path_factory.mktemp("matrix")).items():
        whole = project.variants[name]
        assert (variant.needs, options(variant)) == (whole.needs, options(whole))
        assert (variant.signature, variant.known_faults) == (whole.signature, whole.known_faults)
