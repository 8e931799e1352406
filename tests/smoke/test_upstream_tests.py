"""The cases from upstream's tests of each operation and from its tokenisers' samples."""

import re
import subprocess
import zipfile
from pathlib import Path

import pytest

from llamaship.smoke import backend_ops
from llamaship.smoke.execution import execute
from llamaship.smoke.tokenisers import tokeniser_cases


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
    assert "upstream's tests of 99 operations" in pipeline.check(project.variants["avx2"]).reason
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
    monkeypatch.setattr(backend_ops, "KNOWN", backend_ops.KNOWN - {"WIN_PART"})
    status, _, errors = smoke("backend-ops/WIN_*")
    assert (status, re.findall(r"FAILED avx2: (\S+): no case", errors)) == (
        1,
        ["backend-ops/WIN_PART"],
    )
    with (folder / "build_matrix.yaml").open("a") as matrix:
        matrix.write("gate: {waived_operations: {WIN_PART: no model of ours has it}}\n")
    assert smoke("backend-ops/WIN_*")[0] == 0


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
