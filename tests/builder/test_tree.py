"""What is asked of a tree, and the check that each hook took hold."""

import json
import os
import shutil

import pytest

from llamaship.builder.tree.couplings import compilations, not_in_effect
from llamaship.builder.tree.facts import ask_tree


def test_the_built_in_pin_goes_without_nothing(pipeline):
    assert pipeline.builder.facts.losses == []


@pytest.mark.parametrize(
    ("file", "old", "new", "lost"),
    [
        ("tools/mtmd/mtmd.h", "text_len;", "// text_len;", "mtmd_text_len"),
        ("ggml/src/ggml-cpu/ggml-cpu.c", "ggml_thread_cpu_relax", "ggml_pause", "barrier"),
        ("ggml/src/ggml-cpu/ggml-cpu.cpp", "ggml_graph_compute(", "ggml_run(", "thread_pool"),
        ("src/llama-context.cpp", "failed to allocate", "no room for", "memory_messages"),
    ],
)
def test_a_change_of_upstreams_is_noticed(pipeline, cache, file, old, new, lost):
    with cache.workspace(f"changed-{lost}") as work:
        tree = shutil.copytree(pipeline.builder.source(), work / "tree", copy_function=os.link)
        text = (tree / file).read_text()
        (tree / file).unlink()
        (tree / file).write_text(text.replace(old, new))
        assert pipeline.builder.facts.has - ask_tree(tree).has == {lost}


@pytest.mark.parametrize(
    ("expectation", "cause"),
    [
        ("a.c\tsymbol\tship_plan", None),
        ("a.c\tsymbol\tship_other", "a.c compiles to code without ship_other"),
        ("a.c\tflag\t-O1", None),
        ("a.c\tflag\t-O3", "a.c is compiled without -O3"),
        ("a.c\tflag\t-fprefetch", "a.c is compiled without -fprefetch"),
        ("b.c\tflag\t-O1", "b.c is not compiled"),
    ],
)
def test_a_hook_that_does_nothing_is_named(tmp_path, expectation, cause):
    entry = {"file": str(tmp_path / "a.c"), "output": "a.o", "command": "cc -O3 -O1 -c a.c"}
    (tmp_path / "compile_commands.json").write_text(json.dumps([entry]))
    (tmp_path / "a.o").write_bytes(b"\0ship_plan\0")
    (tmp_path / "couplings.txt").write_text(f"TUNE_IT\t{tmp_path}/{expectation}\n")
    problems = not_in_effect(tmp_path, compilations(tmp_path, tmp_path / "ours"))
    assert [cause in problem and "`TUNE_IT: OFF`" in problem for problem in problems] == (
        [True] if cause else []
    )
