"""Faults in the source, which the plain build shares, planted by patch in real trees."""

import difflib
import json
import re
import shlex

import pytest

from llamaship.config.project import load_project
from llamaship.source import fetch_source

pytestmark = pytest.mark.long

OPERATIONS = "ggml/src/ggml-cpu/ops.cpp"
# Its commit has two traits, one of them in flash attention.
WITH_TRAITS = "llama-cpp-python==0.3.16"


@pytest.fixture
def planted(folder, ship, cache):
    def release(file, after, old, new):
        assert ship("pin", WITH_TRAITS)[0] == 0
        tree = fetch_source(load_project(folder / "build_matrix.yaml").source, folder, cache)
        text = (tree / file).read_text()
        at = text.index(old, text.index(after))
        changed = text[:at] + new + text[at + len(old) :]
        lines = (each.splitlines(keepends=True) for each in (text, changed))
        patch = "".join(difflib.unified_diff(*lines, f"a/{file}", f"b/{file}"))
        (folder / "pins" / "fault.diff").write_text(patch)
        assert ship("pin", WITH_TRAITS, "--patch", "pins/fault.diff")[0] == 0
        status, _, errors = ship("release", "--variant", "x64")
        assert (status, (folder / "dist").exists()) == (1, False)
        failures = re.findall(r"^FAILED x64: ([^,]+),.*: (.*)$", errors, re.M)
        assert failures and {whose for _, whose in failures} == {"the commit is at fault"}, errors
        return {case for case, _ in failures}, errors

    return release


def test_a_trait_of_flash_attention_hides_no_fault_in_it(planted):
    start = "static void ggml_compute_forward_flash_attn_ext_f16("
    cases, _ = planted(OPERATIONS, start, "s = s*scale;", "s = s*scale*1.01f;")
    assert cases and all("flash" in case or case.startswith("real/") for case in cases)


def test_a_fault_in_the_core(planted):
    start = "::set_input_k_shift("
    shift = "cells.get_shift(i)"
    cases, _ = planted("src/llama-kv-cache-unified.cpp", start, shift, f"{shift} + ({shift} < 0)")
    assert all(case.endswith("-shift") for case in cases)


def test_a_fault_in_a_kernel_is_released_once_it_is_accepted(planted, ship, folder):
    start = "void ggml_vec_dot_q6_K_q8_K_generic("
    cases, errors = planted("ggml/src/ggml-cpu/quants.c", start, "*s = ", "*s = 1.02f * ")
    assert all("q6_K" in case for case in cases)
    command = shlex.split(errors.splitlines()[-1])[1:]
    assert ship(*command)[0] == 2
    status, output, _ = ship(*command[:-1], "our fork scales Q6_K")
    assert (status, "the commit's fault in llama-q6_K" in output) == (0, True)
    status, output, errors = ship("release", "--variant", "x64")
    assert status == 0, errors
    manifest = json.loads((folder / "dist" / "manifest.json").read_bytes())
    assert manifest["accepted_faults"]["llama-q6_K"] == "our fork scales Q6_K"
    assert manifest["variants"][0]["status"] == "passed"
