"""`Model` and the shim never take the process down. Each test has a process of its own."""

import math
import random
import re

import pytest

from support.tiny_models import LETTERS, Type, tiny_llama, tokeniser_of, write_model

# Prints what became of each model in the current folder.
TRY_EACH = """
    import os, llama_runtime
    for name in sorted(os.listdir()):
        print(name, end=" ", flush=True)
        try:
            with llama_runtime.Model(name, context=32) as model:
                "".join(model.generate("An apple", chat=False, max_tokens=2))
            print("ran")
        except (llama_runtime.LlamaRuntimeError, ValueError, MemoryError) as error:
            print(type(error).__name__)
"""
TOKENS = "tokenizer.ggml.tokens"


@pytest.fixture
def outcomes(user):
    def run():
        done = user(TRY_EACH, check=False)
        assert done.returncode == 0, (done.stdout.splitlines()[-1], done.stderr[-500:])
        return dict(line.split() for line in done.stdout.splitlines())

    return run


def test_what_upstream_only_asserts_is_a_model_error(outcomes, tmp_path):
    keys, tensors = tiny_llama()
    twice = [*LETTERS[TOKENS][0][:-1], "a"]
    changes = {
        "good": {},
        "no-blocks": {"llama.block_count": (0, Type.UINT32)},
        "many-blocks": {"llama.block_count": (1000, Type.UINT32)},
        "negative": {"llama.attention.layer_norm_rms_epsilon": (-1, Type.FLOAT32)},
        "nan": {"llama.attention.layer_norm_rms_epsilon": (math.nan, Type.FLOAT32)},
        "twice": {TOKENS: (twice, Type.ARRAY, Type.STRING)},
    }
    for name, change in changes.items():
        write_model(tmp_path / "cwd" / name, keys | change, tensors)
    assert outcomes() == dict.fromkeys(changes, "ModelError") | {"good": "ran"}


def test_any_number_or_any_missing_key(outcomes, tmp_path):
    keys, tensors = tiny_llama()
    odd = {
        Type.UINT32: (0, 1, 3, 1000, 2**31, 2**32 - 1),
        Type.FLOAT32: (0, -1, math.inf, math.nan),
    }
    for key, (_, kind, *_) in list(keys.items())[1:]:
        without = {other: entry for other, entry in keys.items() if other != key}
        write_model(tmp_path / "cwd" / f"{key}-missing", without, tensors)
        write_model(tmp_path / "cwd" / f"{key}-text", keys | {key: ("1", Type.STRING)}, tensors)
        for value in odd.get(kind, ()):
            write_model(tmp_path / "cwd" / f"{key}={value}", keys | {key: (value, kind)}, tensors)
    assert {"ran", "ModelError"} <= set(outcomes().values())


def test_a_header_with_changed_or_lost_bytes(outcomes, tmp_path):
    good = write_model(tmp_path / "good", *tiny_llama()).read_bytes()
    header = good.rindex(b".weight") + 40
    seeded = random.Random(0)
    for number in range(300):
        at = seeded.randrange(header)
        changed = good[:at] + seeded.choice([b"\0", b"\xff", b"\1", b""]) + good[at + 1 :]
        (tmp_path / "cwd" / str(number)).write_bytes(changed if number % 10 else good[:at])
    assert {"ran", "ModelError"} <= set(outcomes().values())


def test_a_very_long_word(user, pipeline, tmp_path):
    """That pre-tokeniser's regular expression calls itself for each letter."""
    tokeniser = tokeniser_of(pipeline.builder.source() / "models" / "ggml-vocab-gpt-2.gguf")
    tokeniser["tokenizer.ggml.pre"] = "gpt-4o", Type.STRING
    write_model(tmp_path / "cwd" / "m.gguf", *tiny_llama(tokeniser))
    user("""
        import llama_runtime
        model = llama_runtime.Model("m.gguf")
        for text in ("a" * 30_000, "林" * 30_000, " " * 30_000, "\\N{NO-BREAK SPACE} " * 30_000):
            assert model.detokenize(model.tokenize(text)) == text
    """)


def test_more_threads_than_there_is_room_for(user, answers):
    code = answers.replace('["MODEL"])', '["MODEL"], threads=128, context=64)')
    user(code, prefix=["prlimit", f"--as={1_200_000 * 1024}"])


def test_a_path_may_start_at_home(user, tmp_path):
    write_model(tmp_path / "m.gguf", *tiny_llama())
    user("import llama_runtime; llama_runtime.Model('~/m.gguf')", HOME=tmp_path)


BUSY = """
    import os, signal, sys, threading, time, llama_runtime
    model = llama_runtime.Model(os.environ["MODEL"], context=512)
    def work():
        while True:
            model.logits([1] * 200)
    threading.Thread(target=work, daemon=True).start()
    time.sleep(0.2)
"""


@pytest.mark.parametrize(("ending", "status"), [("", 0), ("raise KeyboardInterrupt", -2)])
def test_the_process_ends_while_a_thread_computes(user, ending, status):
    for _ in range(4):
        done = user(f"{BUSY}    {ending}", check=False)
        assert done.returncode == status
        assert not re.search("Exception in thread|GGML_ASSERT", done.stderr)


def test_a_fork_during_a_call(user):
    user(f"""{BUSY}
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            model.logits("An")
        except llama_runtime.InferenceError as error:
            assert "forked" in str(error)
        model.close()
        llama_runtime.Model(os.environ["MODEL"], context=32).logits("An")
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
    """)


def test_a_fork_during_load(user):
    user("""
        import os, signal, sys, threading, time, llama_runtime
        loading = threading.Event()
        def slowly(event, details):
            if event == "ctypes.dlopen" and "shim" in str(details[0]):
                loading.set()
                time.sleep(0.3)
        sys.addaudithook(slowly)
        threading.Thread(target=llama_runtime.load).start()
        loading.wait()
        if (child := os.fork()) == 0:
            signal.alarm(20)
            os._exit(not llama_runtime.load().cpu)
        assert os.waitpid(child, 0)[1] == 0
    """)
