"""What applications do with our wheel of llama-cpp-python."""

import json
import re
import socket
import subprocess
import time
from xml.etree import ElementTree

import numpy as np
import pytest

from llamaship.artifacts.stage import write_files
from llamaship.smoke.canaries.conformer import OUTPUT_WIDTH, sound
from llamaship.source import binding_source
from support.tiny_models import Type, tiny_llama, with_letters, write_model

# A stand-in for the hub, which picks a local model by a word in the name of the file.
HUB = """
import json
def hf_hub_download(repository, file):
    return next(path for word, path in json.load(open("models.json")).items() if word in file)
"""
CLIENT = """
    import json, os, openai
    client = openai.OpenAI(base_url=os.environ["URL"], api_key="none")
    asked = dict(model="any", temperature=0, max_tokens=12)
    asked["messages"] = [{"role": "user", "content": "What is an apple?"}]
    answer = client.chat.completions.create(**asked).choices[0].message.content
    assert answer.startswith("An apple is a"), answer
    stream = client.chat.completions.create(**asked, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in stream) == answer
    grammar = {"grammar": 'root ::= "plum" | "pear"'}
    reply = client.chat.completions.create(**asked, extra_body=grammar).choices[0].message.content
    assert reply in ("plum", "pear"), reply
    rows = client.embeddings.create(model="any", input="An apple", encoding_format="float")
    assert [len(row) for row in rows.data[0].embedding] == [576, 576]
"""
AUDIO = """
    import ctypes, json, os, llama_cpp, numpy, llama_cpp.mtmd_cpp as m
    text = llama_cpp.Llama("text.gguf", verbose=False, n_ctx=128)
    options = m.mtmd_context_params_default()
    options.warmup = False
    encoder = m.mtmd_init_from_file(os.environb[b"ENCODER"], text.model, options)
    samples = numpy.load("sound.npy")
    start = samples.ctypes.data_as(ctypes.POINTER(ctypes.c_float))
    audio = m.mtmd_bitmap_init_from_audio(len(samples), start)
    prompt = b"Hear" + m.mtmd_default_marker()
    given = m.mtmd_input_text(text=prompt, text_len=len(prompt), parse_special=True)
    chunks = m.mtmd_input_chunks_init()
    assert m.mtmd_tokenize(encoder, chunks, given, (m.mtmd_bitmap_p_ctypes * 1)(audio), 1) == 0
    end = llama_cpp.llama_pos()
    assert m.mtmd_helper_eval_chunks(encoder, text.ctx, chunks, 0, 0, 64, True, end) == 0
    assert end.value == m.mtmd_helper_get_n_tokens(chunks) > 10
    print(json.dumps(m.mtmd_get_output_embd(encoder)[:256]))
"""


@pytest.fixture(scope="module")
def wheel(uv_install, dist, tmp_path_factory):
    constraints = "-c", dist / "site" / "constraints" / "llama-runtime" / "latest.txt"
    wanted = "llama-cpp-python[server]", "openai", "pytest", "scipy"
    return uv_install(tmp_path_factory.mktemp("wheel"), *constraints, *wanted)


def test_the_bindings_own_tests_run_with_local_models(user, wheel, pipeline, model, tmp_path):
    folder = tmp_path / "cwd"
    source = pipeline.builder.source()
    tests = {
        name: data for name, data in binding_source(source).items() if name.startswith("tests/")
    }
    write_files(folder, tests | {"huggingface_hub.py": HUB.encode()})
    (folder / "vendor").mkdir()
    (folder / "vendor" / "llama.cpp").symlink_to(source)

    def generated(name):
        pipeline.gate.materials.architectures.runnable[name].model.write(tmp_path / "plain.gguf")
        return with_letters(tmp_path / "plain.gguf", tmp_path / f"{name}.gguf")

    keys, tensors = tiny_llama()
    models = {
        "bge": write_model(
            tmp_path / "bge.gguf", keys | {"llama.pooling_type": (1, Type.UINT32)}, tensors
        ),
        "mamba": generated("mamba-dense"),
        "Falcon": generated("falcon-h1-dense"),
        "": model,
    }
    (folder / "models.json").write_text(json.dumps(models, default=str))
    user(["-m", "pytest", "tests", "--junit-xml=results.xml"], program=wheel, check=False)
    cases = list(ElementTree.parse(folder / "results.xml").iter("testcase"))
    failures = {case.get("name"): case[0].get("message") for case in cases if len(case)}
    # These get as far as asking for the very tokens or words of a model that cannot be had.
    wanted = {
        "test_real_model": "== [9419, 11, 1814, 0]",
        "test_real_llama": "== ' jumps over the lazy dog.'",
        "test_real_llama_repeated_prompt_cache": "== ' jumps over the lazy dog.'",
    }
    assert (len(cases), failures.keys()) == (26, wanted.keys()), failures
    assert all(wanted[name] in message for name, message in failures.items())


def test_its_server_answers_the_openai_client(user, wheel, model, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--model", model, "--host", "127.0.0.1", "--port", str(port), "--n_ctx", "128"]
    command = [
        wheel,
        "-m",
        "llama_cpp.server",
        *options,
        "--embedding",
        "true",
        "--verbose",
        "false",
    ]
    with subprocess.Popen(command, env={"XDG_CACHE_HOME": str(tmp_path)}) as server:
        try:
            while socket.socket().connect_ex(("127.0.0.1", port)):
                assert server.poll() is None
                time.sleep(0.1)
            user(CLIENT, program=wheel, URL=f"http://127.0.0.1:{port}/v1", no_proxy="127.0.0.1")
        finally:
            server.kill()


def test_an_audio_prompt(user, wheel, pipeline, tmp_path):
    write_model(tmp_path / "cwd" / "text.gguf", *tiny_llama(width=OUTPUT_WIDTH))
    np.save(tmp_path / "cwd" / "sound.npy", sound())
    found = json.loads(
        user(AUDIO, program=wheel, ENCODER=pipeline.gate.materials.models.conformer).stdout
    )
    assert found == pytest.approx(pipeline.gate.materials.rules.audio.embeddings[:256], abs=1e-3)


def test_its_ggml_module_opens_our_library(user, wheel):
    code = "import llama_cpp._ggml as own; print(own.libggml.ggml_backend_dev_count())"
    assert user(code, program=wheel).stdout == "1\n"


def test_the_users_own_library_path_wins(user, wheel, compile_c, tmp_path):
    compile_c(tmp_path / "own" / "libllama.so", "int mine;", "-shared")
    done = user("import llama_cpp", program=wheel, check=False, LLAMA_CPP_LIB_PATH=tmp_path / "own")
    assert f"LLAMA_CPP_LIB_PATH is set, so llama_cpp uses {tmp_path}/own" in done.stderr
    assert f"{tmp_path}/own/libllama.so: undefined symbol" in done.stderr


def test_a_later_global_ggml_does_not_capture_libmtmd(user, wheel, compile_c, tmp_path):
    compile_c(tmp_path / "cwd" / "libother.so", "void ggml_init(void) {}", "-shared")
    code = """
        import ctypes, llama_runtime.auto
        ctypes.CDLL("./libother.so", ctypes.RTLD_GLOBAL)
        import llama_cpp.mtmd_cpp
    """
    log = user(code, program=wheel, LD_DEBUG="bindings").stderr
    (owner,) = re.findall(r"libmtmd\.so \[0\] to (\S+) .*`ggml_init'", log)
    assert re.search(r"/libllama_runtime-\w+-ggml-base\.so$", owner)


def test_model_stays_quiet_and_gives_causes_beside_the_binding(user, wheel, tmp_path):
    (tmp_path / "cwd" / "bad.gguf").write_bytes(b"GGUF\3" + bytes(19))
    code = """
        import os, llama_runtime, llama_cpp
        llama_runtime.Model(os.environ["MODEL"])
        try:
            llama_runtime.Model("bad.gguf")
        except llama_runtime.ModelError as error:
            print(error)
    """
    done = user(code, program=wheel)
    assert (done.stderr, "architecture" in done.stdout) == ("", True)
    binding = 'import os, llama_runtime, llama_cpp; llama_cpp.Llama(os.environ["MODEL"])'
    assert "llama_model_loader" in user(binding, program=wheel).stderr


def test_a_cpu_that_is_too_old_for_numpy(user, wheel):
    done = user(
        "import llama_cpp", program=wheel, check=False, prefix=["qemu-x86_64", "-cpu", "qemu64"]
    )
    assert (done.returncode, '"numpy<2.4"' in done.stderr) == (1, True)


def test_the_doctor_notices_another_wheel_of_the_binding(user, wheel, tmp_path):
    def doctor(**settings):
        command = ["-m", "llama_runtime", "doctor", "--json"]
        return json.loads(user(command, program=wheel, **settings).stdout)

    assert doctor()["advice"] is None
    for version, words in (("0.3.38", "ignores it"), ("0.4.0", "is not for this runtime")):
        metadata = f"Name: llama_cpp_python\nVersion: {version}\n".encode()
        write_files(
            tmp_path / version, {f"llama_cpp_python-{version}.dist-info/METADATA": metadata}
        )
        advice = doctor(PYTHONPATH=tmp_path / version)["advice"]
        assert words in advice and advice.endswith("/0.1.0.txt llama-cpp-python`.")
