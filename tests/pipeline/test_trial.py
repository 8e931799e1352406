"""`llamaship pin` on real trees: the oldest that is supported, and forks of the built-in one."""

import difflib

import pytest

from llamaship.config.project import load_project
from support.packages import FILES, commit_files

# From the source distribution's .git/modules/vendor/llama.cpp/HEAD.
OLDEST, OLDEST_COMMIT = "0.3.16", "4227c9be4268ac844921b90f31595f81236bd317"


@pytest.fixture
def fork(folder, ship, pipeline, project):
    """Pins the built-in source with one change, as a patch."""

    def pin(file, old, new):
        text = (pipeline.builder.source() / file).read_text()
        assert old in text
        lines = (each.splitlines(keepends=True) for each in (text, text.replace(old, new)))
        patch = "".join(difflib.unified_diff(*lines, f"a/{file}", f"b/{file}"))
        (folder / "pins" / "fork.diff").write_text(patch)
        before = (folder / "pins" / "source.yaml").read_bytes()
        target = "==".join(project.source.followed)
        with pytest.MonkeyPatch.context() as patched:
            # It would download the source distribution once more, to find what is known.
            patched.setattr("llamaship.pipeline.pinning.pin_sdist", lambda *_: project.source)
            status, output, errors = ship("pin", target, "--patch", "pins/fork.diff")
        assert (status == 0) == ((folder / "pins" / "source.yaml").read_bytes() != before)
        return status, output + errors

    return pin


def test_the_oldest_pin_is_accepted_and_its_report_fits_a_screen(folder, ship, cache):
    status, output, errors = ship("pin", f"llama_cpp_python == {OLDEST}", "--report", "all.md")
    assert status == 0, errors
    moved = load_project(folder / "build_matrix.yaml").source
    assert (moved.commit, moved.sdist.version, moved.git) == (OLDEST_COMMIT, OLDEST, None)
    lines = output.splitlines()
    assert len(lines) <= 40
    assert "that the followed one uses" in lines[2]
    assert lines[3].lower().startswith("  llama_")
    assert "the case of the audio encoder" in output
    whole = (folder / "all.md").read_text()
    assert "llama_context_params had" in whole
    assert whole.count("GGML_OP_") > 0
    assert whole.count("ggml_op renumbers") == 1


def test_a_tree_that_is_not_llama_cpp_is_refused(folder, ship, tmp_path, local_git, cache):
    before = (folder / "pins" / "source.yaml").read_bytes()
    for files, words in (({"README": b""}, "no include/llama.h"), (FILES, "GGML_BACKEND_DL")):
        commit, _ = commit_files(tmp_path / "old", files)
        status, _, errors = ship("pin", commit, "--git", tmp_path / "old")
        assert (status, words in errors) == (2, True), errors
    assert (folder / "pins" / "source.yaml").read_bytes() == before


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        (
            "ggml/src/ggml-backend-reg.cpp",
            "void ggml_backend_load_all_from_path(",
            "void ggml_backend_load_from_folder(",
            "It lacks:\n  ggml_backend_load_all and",
        ),
        ("include/llama.h", "vocab_only;", "only_vocab;", "has no member named"),
        # The rename then reaches no definition, though the text still has one.
        (
            "ggml/src/ggml-backend-reg.cpp",
            "void ggml_backend_load_all() {",
            "#undef ggml_backend_load_all_from_path\n"
            'extern "C" void ggml_backend_load_all_from_path(const char *);\n'
            "void ggml_backend_load_all() {",
            "hook loading does nothing at this commit",
        ),
    ],
    ids=["function", "field", "rename"],
)
def test_a_fork_that_lacks_what_is_needed_is_refused(fork, file, old, new, words):
    status, said = fork(file, old, new)
    assert (status, words in said) == (2, True), said


@pytest.mark.long
def test_a_hook_that_does_not_fit_is_left_out_and_named(fork, ship):
    status, said = fork("ggml/src/ggml-cpu/ggml-cpu.c", "n_barrier_passed", "n_passed")
    assert (status, "go without:\n  TUNE_SHARED_CPUS" in said) == (0, True), said


@pytest.mark.long
def test_a_test_of_upstreams_that_does_not_compile_stops_unless_it_is_waived(fork, edit, ship):
    change = "tests/test-backend-ops.cpp", "struct test_mul_mat ", "struct test_product "
    status, said = fork(*change)
    assert (status, "gate.waived_tests.test-backend-ops" in said) == (2, True), said
    edit("wheels:", "gate: {waived_tests: {test-backend-ops: we rewrite it}}\nwheels:")
    assert fork(*change)[0] == 0
