import subprocess

import numpy as np
import pytest

from llamaship import loader
from llamaship.smoke.canaries.catalogue import Canary
from llamaship.smoke.canaries.models import sequence

pytestmark = pytest.mark.usefixtures("loaded_here")


@pytest.fixture(scope="module")
def smol(model):
    with loader.Model(model, context=128, threads=1) as opened:
        yield opened


def test_pieces_are_whole_characters(smol):
    prompt = "🍎林" * 6
    assert len(smol.tokenize("🍎林")) > 2
    pieces = list(smol.generate(prompt, chat=False, max_tokens=13))
    assert pieces[:2] == ["🍎", "林"]
    assert prompt.startswith("".join(pieces))


def test_messages_go_through_the_template(smol):
    messages = [{"role": "system", "content": "Bref."}, {"role": "user", "content": "Où?"}]
    assert smol.chat_prompt(messages) == (
        "<|im_start|>system\nBref.<|im_end|>\n<|im_start|>user\nOù?<|im_end|>\n"
        "<|im_start|>assistant\n"
    )


@pytest.mark.parametrize("text", ["", "Grüße 林檎 🍎", "a\0b", " " * 200])
def test_text_survives_a_round_trip(smol, text):
    assert smol.detokenize(smol.tokenize(text)) == text


def test_markers_can_stay_text(smol):
    assert smol.tokenize("<|im_end|>") == [2]
    assert 2 not in smol.tokenize("<|im_end|>", special=False)


def test_a_seed_repeats_a_sample(smol):
    def sample(seed):
        return "".join(smol.generate("Name a word.", max_tokens=6, temperature=2, seed=seed))

    assert sample(1) == sample(1) != sample(2)


def test_filling_the_context_is_not_taken_for_the_end_of_the_answer(smol):
    pieces = []
    with pytest.raises(loader.InferenceError, match="filled the context of 128"):
        pieces.extend(smol.generate(" 1 2" * 31, chat=False, max_tokens=1000))
    assert len(pieces) == 128 - 124 + 1


def test_logits_and_embeddings_are_numpys(pipeline):
    canary, tokens = Canary("llama", "f32"), sequence("main")[:9].tolist()
    expected = pipeline.gate.materials.models.expected(canary, "main")
    with loader.Model(pipeline.gate.materials.models.model(canary)) as model:
        np.testing.assert_allclose(model.embed(tokens), expected.states[:9].mean(0), atol=5e-3)
        np.testing.assert_allclose(model.all_logits(tokens), expected.logits[:9], atol=1e-2)
        np.testing.assert_allclose(model.logits(tokens), expected.logits[8], atol=1e-2)
        with pytest.raises(loader.InferenceError, match="no tokeniser"):
            model.tokenize("text")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m: m.logits([10**6]), ValueError, "outside the vocabulary"),
        (lambda m: m.detokenize([-1]), ValueError, "outside the vocabulary"),
        (lambda m: m.embed(""), ValueError, "no tokens"),
        (lambda m: m.all_logits([1] * 10**6), loader.InferenceError, "do not fit a context of 128"),
        (lambda m: m.generate("a", temperature=-1), ValueError, "temperature"),
        (lambda m: m.generate("a\0b"), ValueError, "NUL"),
        (lambda m: m.generate([]), ValueError, "at least one message"),
        (lambda m: m.generate([{"role": "user"}]), ValueError, "role and content"),
        (lambda m: m.generate("a", max_tokens=2**64), ValueError, "max_tokens must be"),
        (lambda m: m.generate("a", max_tokens=None), TypeError, "max_tokens must be"),
        (lambda m: m.generate("a", seed=-1), ValueError, "seed must be"),
        (lambda m: m.logits(b"text"), TypeError, "not bytes"),
        (lambda m: m.tokenize("<|im_end|>" * 40_000), ValueError, "more than 20000 special"),
        (lambda m: m.tokenize(b"hi"), TypeError, "not bytes"),
        (lambda m: m.tokenize("hi", special=None), TypeError, "special must be"),
        (lambda m: m.detokenize([2**31]), ValueError, "outside the vocabulary"),
    ],
)
def test_bad_input_raises(smol, call, error, message):
    with pytest.raises(error, match=message):
        call(smol)


def test_a_stream_notices_what_became_of_its_model(model):
    with loader.Model(model, context=64) as opened:
        first, second = opened.generate("Count."), opened.generate("Count.")
        assert next(first) == next(second)
        with pytest.raises(loader.InferenceError, match="later request"):
            next(first)
    with pytest.raises(ValueError, match="closed"):
        next(second)


@pytest.mark.parametrize(
    ("content", "kind", "message"),
    [
        (None, "missing", "is missing"),
        *((size, "truncated", "is truncated") for size in (0, 3, 20, 100, 500_000, 1_770_000)),
        (5_000_000, "truncated", r"has 5000000 of its \d{9} bytes"),
        (b"tjgg\3\0\0\0" + bytes(64), "pre-gguf", "pre-GGUF format GGJT"),
        (b"lmgg" + bytes(64), "pre-gguf", "pre-GGUF format GGML"),
        (b"<!doctype html>", "invalid", "web page"),
        (b"GGUF\x63" + bytes(64), "invalid", "version"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_model_says_what_is_wrong(model, tmp_path, content, kind, message):
    if isinstance(content, int):
        with model.open("rb") as file:
            content = file.read(content)
    if content is not None:
        (tmp_path / "m.gguf").write_bytes(content)
    with pytest.raises(loader.ModelError, match=message) as caught:
        loader.Model(tmp_path / "m.gguf")
    assert caught.value.kind == kind


PROGRAM = r"""
#include <stdio.h>
#include <lrt.h>
static void logged(int32_t level, const char *text, void *count) { ++*(int *)count; }
static int32_t print(const char *piece, int64_t length, void *left) {
    fwrite(piece, 1, length, stdout);
    return --*(int *)left == 0;
}
int main(int argc, char **argv) {
    lrt_model *model;
    int lines = 0, left = 3;
    lrt_set_log_callback(logged, &lines);
    if (lrt_model_open(argv[2], NULL, &model) != LRT_MODULE_FAILED) return 1;
    if (lrt_load_module(argv[1]) || lrt_model_open(argv[2], NULL, &model) || !lines) return 2;
    const char *role = "user", *question = "What is an apple?";
    char prompt[256];
    int32_t tokens[64];
    int64_t length, count;
    if (lrt_chat_prompt(model, &role, &question, 1, prompt, sizeof prompt, &length)) return 3;
    if (lrt_tokenize(model, "\xff", 1, 1, tokens, 64, &count) != LRT_INVALID_ARGUMENT) return 4;
    if (lrt_tokenize(model, prompt, length, 1, NULL, 0, &count) != LRT_BUFFER_TOO_SMALL) return 5;
    if (lrt_tokenize(model, prompt, length, 1, tokens, count, &count)) return 6;
    if (lrt_generate(model, tokens, count, 100, 0, 0, print, &left)) return 7;
    lrt_model_close(model);
}
"""


def test_a_c_program_streams_and_stops(installed, model, compile_c, tmp_path):
    lib = installed / "lib"
    options = [f"-I{installed}/include", f"-L{lib}", "-lllama_runtime-shim", f"-Wl,-rpath,{lib}"]
    program = compile_c(tmp_path / "program", PROGRAM, *options)
    assert subprocess.check_output([program, lib / "libggml-cpu-avx2.so", model]) == b"An apple is"
