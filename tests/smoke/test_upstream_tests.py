"""The cases from upstream's tests of each operation and from its tokenisers' samples."""

import re
import subprocess
import zipfile
from pathlib import Path

import pytest

from llamaship.smoke.cases import backend_ops
from llamaship.smoke.cases.tokenisers import tokeniser_cases
from llamaship.smoke.testbeds.execution import execute


@pytest.fixture
def smoke(folder, ship):
    def run(cases, *options):
        return ship("smoke", "--variant", "avx2", "--on", "native", "--case", cases, *options)

    return run


def native_results(pipeline, variant, group):
    records = pipeline.check(variant).records
    (native,) = [r for r in records if (r.subject.check, r.machine) == ("smoke", "native")]
    return [result for result in native.results if result.group == group]


def test_each_operation_runs_or_is_listed(pipeline, project):
    results = native_results(pipeline, project.variants["avx2"], "backend-ops")
    left = {result.case.partition("/")[2] for result in results if result.skipped}
    assert left == {"ADD_REL_POS", "GET_REL_POS", "WIN_PART", "WIN_UNPART"}
    assert {result.reference for result in results if not result.skipped} == {"x64"}
    ran = {result.case.partition("/")[2] for result in results} - left
    assert {"MUL_MAT", "ADD", "ROPE", "FLASH_ATTN_EXT"} <= ran
    assert f"tests of {len(ran)} operations" in pipeline.check(project.variants["avx2"]).reason
    source = pipeline.builder.source()
    for name in left:
        # No model uses it.
        search = ["grep", "-rqE", rf"^[^/]*ggml_{name.lower()}\(", "src", "tools"]
        assert subprocess.run(search, cwd=source, check=False).returncode == 1


@pytest.mark.parametrize("operation", ["RWKV_WKV7", "POOL_2D", "CONV_2D_DW", "ROLL"])
def test_an_operation_that_does_nothing_is_named(smoke, disabled, operation):
    module = disabled(f"ggml_compute_forward_{operation.lower()}")
    status, _, errors = smoke(f"backend-ops/{operation}", "--module", module)
    assert status == 1
    assert re.search(rf"\d+ of \d+ tests differ from x64, first {operation}\(", errors)


def test_a_crash_names_its_test(smoke, disabled):
    module = disabled("ggml_compute_forward_roll", b"\x0f\x0b")
    assert "crashed: Illegal instruction (ROLL(" in smoke("*/ROLL", "--module", module)[2]


def test_all_tests_run_on_request(smoke, disabled):
    def ran(cases):
        errors = smoke(cases, "--module", disabled("ggml_compute_forward_pool_2d"))[2]
        return int(re.search(r"of (\d+) tests differ", errors)[1])

    assert ran("all-backend-ops/POOL_2D") > 5 * ran("backend-ops/POOL_2D")


def test_a_new_operation_that_nothing_tests_fails_unless_it_is_waived(smoke, folder, monkeypatch):
    monkeypatch.setattr(backend_ops, "UNUSED", backend_ops.UNUSED - {"WIN_PART"})
    status, _, errors = smoke("backend-ops/WIN_*")
    assert (status, re.findall(r"FAILED avx2: (\S+): no case", errors)) == (
        1,
        ["backend-ops/WIN_PART"],
    )
    with (folder / "build_matrix.yaml").open("a") as matrix:
        matrix.write("gate: {waived_operations: {WIN_PART: no model of ours has it}}\n")
    assert smoke("backend-ops/WIN_*")[0] == 0


@pytest.mark.parametrize("operation", ["MUL_MAT", "ADD", "ROPE"])
def test_an_operation_of_models_whose_tests_are_not_found_fails(tmp_path, operation):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / "ggml.h").write_text(f"enum {{\n    GGML_OP_{operation},\n}};")
    file = tmp_path / "include" / "ggml.h"
    tests = backend_ops.OperationTests(file, tmp_path, file, {}, on_gpu=False)
    (case,) = tests.cases(every_test=False)
    (result,) = case.judge(case, [b"0 0"])
    assert "no case runs this operation" in result.problem


@pytest.mark.parametrize("reply", [b"", b" 1\n", b" 1\n 2\n 3\n"])
def test_too_few_or_too_many_replies_fail_a_tokeniser(tmp_path, reply):
    with zipfile.ZipFile(tmp_path / "samples.zip", "w") as samples:
        samples.writestr("a.gguf", "")
        samples.writestr("a.gguf.inp", "a\n__ggml_vocab_test__\nb\n__ggml_vocab_test__\n")
        samples.writestr("a.gguf.out", " 1\n 2\n")
    (case,) = tokeniser_cases(tmp_path / "samples.zip", tmp_path)
    assert not next(case.judge(case, [b" 1\n 2\n"])).problem
    assert "for 2 samples" in next(case.judge(case, [reply])).problem


def test_the_vision_encoder_is_compared_with_numpy(smoke, disabled):
    status, _, errors = smoke("vision", "--module", disabled("ggml_compute_forward_pool_2d"))
    assert (status, "against NumPy embeddings" in errors) == (1, True)


def test_the_first_variant_splits_each_of_upstreams_samples(pipeline, project, tmp_path):
    variant = project.variants["x64"]
    listed = (pipeline.builder.source() / "tests" / "CMakeLists.txt").read_text()
    wanted = set(re.findall(r"NAME test-tokenizer-0-(\S+)", listed))
    results = native_results(pipeline, variant, "tokenisers")
    assert {r.case.removeprefix("tokeniser-") for r in results if not r.problem} == wanted

    with (
        zipfile.ZipFile(pipeline.gate.materials.tokenisers) as real,
        zipfile.ZipFile(tmp_path / "mixed.zip", "w") as mixed,
    ):
        for name in ("gpt-2.gguf", "gpt-2.gguf.inp", "mpt.gguf.out"):
            mixed.writestr(name.replace("mpt", "gpt-2"), real.read(name))
    cases = list(tokeniser_cases(Path(mixed.filename), tmp_path))
    with pipeline.gate.testbed(variant) as testbed:
        result, _ = execute(testbed, cases, lambda *_: None)
    assert "is split into" in result.problem
