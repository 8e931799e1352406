"""`llama-runtime check`, on the real model and on modules with planted faults."""

import json
import math
import shutil

import gguf
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from llamaship.loader._check.outputs import difference
from llamaship.loader._check.trace import read_trace
from llamaship.smoke.cases.real_model import convert

CHECK = ["-m", "llama_runtime", "check"]


@pytest.fixture(scope="session")
def quantised(project, tmp_path_factory):
    """Its weights are repacked, so the plainer module must get them from the file."""
    path = tmp_path_factory.mktemp("check") / "q4_0.gguf"
    convert(project.model, path, gguf.GGMLQuantizationType.Q4_0)
    return path


@pytest.fixture
def check(user, tree, as_released):
    def run(model, module=None, cpu="avx2"):
        if module:
            as_released(shutil.copyfile(module, tree / "lib" / "libggml-cpu-avx2.so"))
        settings = {"LLAMA_RUNTIME_DIR": tree, "LLAMA_RUNTIME_CPU": cpu}
        done = user([*CHECK, str(model), "--json"], check=False, **settings)
        report = json.loads(done.stdout)
        assert "Opening the model" in done.stderr
        assert done.returncode == (report["verdict"] not in ("agree", "alone"))
        return report

    return run


@pytest.fixture
def changed(quantised, tmp_path):
    def path(change):
        copy = shutil.copyfile(quantised, tmp_path / "é changed.gguf")
        change({tensor.name: tensor.data for tensor in gguf.GGUFReader(copy, "r+").tensors})
        return copy

    return path


def test_good_modules_agree(check, quantised):
    report = check(quantised)
    assert (report["verdict"], report["reference"], report["settings"]) == ("agree", "x64", {})
    assert report["message"].endswith("Look at the chat template and the sampling settings.")
    assert 0.5 < report["english_score"] < 1
    (row,) = report["modules"]
    assert row["operations_compared"] == row["operations"] > 1000
    assert row["output_difference"] > 0


def test_a_wrong_kernel_is_named_with_the_module_that_avoids_it(check, quantised, mutant):
    report = check(quantised, mutant("q4_0-batched"))
    assert (report["verdict"], report["settings"]) == ("runtime", {"LLAMA_RUNTIME_CPU": "avx"})
    first = report["modules"][0]["first_wrong"]
    assert (first["operation"], first["layer"], first["type"]) == ("MUL_MAT", 0, "q4_0")
    assert "Set LLAMA_RUNTIME_CPU=avx to avoid it." in report["message"]


def test_it_survives_a_crashing_module(check, quantised, disabled, tree):
    (tree / "components" / "cpu-avx.json").unlink()
    report = check(quantised, disabled("ggml_compute_forward_glu", b"\x0f\x0b"))
    assert (report["verdict"], report["settings"]) == ("runtime", {"LLAMA_RUNTIME_CPU": "x64"})
    assert "avx2 crashed: Illegal instruction, in SWIGLU in layer 0" in report["message"]


def test_a_wrong_gpu_is_named(machine, quantised, tree):
    def report(card):
        done = machine([*CHECK, str(quantised), "--json"], "cu12", f"8.6:{card}", check=False)
        return json.loads(done.stdout)

    for name in ("x64", "avx"):
        (tree / "components" / f"cpu-{name}.json").unlink()
    assert report("Good")["message"].startswith("cu12 on Good agrees with avx2.")
    # The self-test's models have no such size.
    found = report("large-rows")
    assert (found["verdict"], found["settings"]) == ("runtime", {"LLAMA_RUNTIME_GPU": "none"})
    assert found["modules"][0]["first_wrong"]["input"] == "blk.0.ffn_down.weight"


def test_nan_on_every_module_is_the_files_fault(check, changed):
    report = check(changed(lambda tensors: tensors["blk.3.ffn_norm.weight"].fill(np.nan)))
    assert report["verdict"] == "file"
    assert "gives NaN, first in MUL in layer 3" in report["message"]


def test_weights_that_are_numbers_but_nonsense(check, changed, tree):
    for name in ("x64", "avx"):
        (tree / "components" / f"cpu-{name}.json").unlink()
    shuffle = np.random.default_rng(0).shuffle
    report = check(changed(lambda tensors: shuffle(tensors["token_embd.weight"])))
    assert report["verdict"] == "gibberish"
    assert "cannot predict plain English" in report["message"]


def test_a_wrong_rope_base_is_gibberish_though_the_modules_agree(check, quantised, tmp_path):
    copy = shutil.copyfile(quantised, tmp_path / "rope.gguf")
    field = gguf.GGUFReader(copy, "r+").fields["llama.rope.freq_base"]
    field.parts[field.data[0]][0] = 10
    report = check(copy)
    assert (report["verdict"], report["modules"][0]["fault"]) == ("gibberish", None)
    assert report["english_score"] > 2


@pytest.mark.parametrize(
    ("change", "verdict", "words"),
    [
        (lambda data: data[: len(data) // 2], "file", "is truncated"),
        (lambda _: b"<html>", "file", "looks like a web page"),
        (lambda data: data.replace(b"llama", b"okapi", 1), "architecture", "okapi"),
    ],
)
def test_a_file_that_does_not_open(check, quantised, tmp_path, change, verdict, words):
    (tmp_path / "a.gguf").write_bytes(change(quantised.read_bytes()))
    report = check(tmp_path / "a.gguf")
    assert (report["verdict"], words in report["message"]) == (verdict, True)


def test_a_missing_file_is_bad_usage(user):
    done = user([*CHECK, "absent.gguf"], check=False)
    assert (done.returncode, done.stderr) == (2, "llama-runtime: there is no file absent.gguf\n")


def test_the_matrixs_own_model_blocks_a_wrong_module(edit, ship, folder, changed, dist):
    damaged = changed(lambda tensors: tensors["blk.0.ffn_norm.weight"].fill(np.nan))
    damaged.rename(folder / "mine.gguf")
    edit("wheels:", "gate:\n  models: [{name: mine, file: mine.gguf}]\nwheels:")
    status, _, errors = ship("release", "--variant", "avx2")
    assert status == 1
    assert "FAILED avx2: mine:" in errors
    assert "The file is damaged" in errors
    edit("file: mine.gguf", f"file: mine.gguf, sha256: '{'1' * 64}'")
    assert "but build_matrix.yaml says 111" in ship("release", "--variant", "avx2")[2]


def test_the_difference_ignores_an_offset_and_one_odd_row():
    row = [1.0, 2.0, 4.0, -math.inf]
    shifted = [value + 5 for value in row]
    assert difference([shifted, [9.0, 0.0, 0.0, 0.0], row], [row] * 3) == 0
    assert difference([[2.0, 4.0, 8.0, -math.inf]], [row]) == pytest.approx(1)
    assert difference([[math.nan, 2.0, 4.0, 0.0]], [row]) == math.inf


@given(st.integers(0, 90))
def test_a_trace_may_end_anywhere_between_its_writes(count):
    writes = [b"\nADD\tf32\tout-7\tnode_1\tf32", b"\t0.5"] * 45
    nodes = read_trace(b"".join(writes[:count]))
    assert [node.error for node in nodes] == [0.5] * (count // 2) + [None] * (count % 2)
    assert {node.layer for node in nodes} <= {7}
