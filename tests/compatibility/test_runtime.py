"""Today's loader on a runtime that the released one fetched, with the verdicts that it left."""

import json
import shutil

import pytest

BINDING = """\
import ctypes as c

LLAMA_DEFAULT_SEED = 0xFFFFFFFF
GGML_LOG_LEVEL_WARN = 3

class llama_batch(c.Structure):
    _fields_ = [
        ("n_tokens", c.c_int32),
        ("token", c.POINTER(c.c_int32)),
        ("embd", c.POINTER(c.c_float)),
        ("pos", c.POINTER(c.c_int32)),
        ("n_seq_id", c.POINTER(c.c_int32)),
        ("seq_id", c.POINTER(c.POINTER(c.c_int32))),
        ("logits", c.POINTER(c.c_int8)),
    ]

lib = c.CDLL("libllama.so")
lib.llama_batch_get_one.argtypes = [c.POINTER(c.c_int32), c.c_int32]
lib.llama_batch_get_one.restype = llama_batch
lib.llama_log_set.argtypes = [c.CFUNCTYPE(None, c.c_int, c.c_char_p, c.c_void_p), c.c_void_p]
lib.llama_log_set.restype = None
lib.llama_model_rope_freq_scale_train.argtypes = [c.c_void_p]
lib.llama_model_rope_freq_scale_train.restype = c.c_float
"""


@pytest.fixture
def doctor(loader):
    return lambda **settings: json.loads(loader("doctor", "--json", **settings))


def holds(found, stored):
    return {key: found.get(key) for key in stored} == stored


def test_each_descriptor_is_read_whole(released, doctor):
    folder = released / "runtime" / "components"
    stored = {path.stem: json.loads(path.read_bytes()) for path in folder.iterdir()}
    report = doctor()
    found = {f"{m['kind']}-{m['name']}": m for m in report["components"] + report["gpu_components"]}
    assert found.keys() == {"cpu-x64", "cpu-avx2-vnni", "cpu-avx512", "gpu-cu12"}
    for name, descriptor in found.items():
        assert holds(descriptor, stored[name]), name
    for offer, old in zip(report["gpu_offers"], stored["core"]["gpu_offers"], strict=True):
        assert holds(offer, old)
    assert report["commit"] == stored["core"]["commit"]


def test_the_cores_runner_finds_the_card(released, doctor):
    host = doctor(LLAMA_RUNTIME_GPU="")["host"]
    old = json.loads((released / "doctor.json").read_bytes())["host"]
    assert host["cuda_driver"] == "12.4"
    assert holds(host["gpus"][0], old["gpus"][0])


def test_the_tools_start(loader):
    assert loader("run", "server", "--port", "1").split()[-3:] == ["server", "--port", "1"]


def test_a_remembered_crash_and_a_remembered_pass_count(released, doctor, loader):
    report = doctor()
    assert report["cpu"] == "avx2-vnni"
    assert "crashed: Illegal instruction" in report["rejected"]["avx512"]
    assert "Verdicts forgotten: 2" in loader("selftest", "--reset")
    assert doctor()["cpu"] == "avx512"


def test_a_binding_is_compared_with_the_abi_description(released, loader):
    (file := released / "binding.py").write_text(BINDING)
    report = json.loads(loader("check-binding", file, "--json"))
    counts = {"functions": 3, "structs": 1, "constants": 2, "differences": {}}
    assert holds(report, counts | {"commit": "f5e6915c28f10330885fcb9243a93ae98d3115ab"})

    mistakes = {
        "WARN = 3": "WARN = 2",
        '"embd", c.POINTER(c.c_float)': '"embd", c.POINTER(c.c_double)',
        "None, c.c_int, ": "None, ",
        "restype = c.c_float": "restype = c.c_double",
    }
    text = BINDING
    for right, wrong in mistakes.items():
        text = text.replace(right, wrong)
    file.write_text(text)
    assert json.loads(loader("check-binding", file, "--json", status=1))["differences"].keys() == {
        "GGML_LOG_LEVEL_WARN",
        "llama_batch.embd",
        "llama_log_set",
        "llama_model_rope_freq_scale_train",
    }


def test_a_refused_binding_is_told_what_the_runtime_and_the_fetch_recorded(released, loader):
    (package := released / "project" / "llama_cpp").mkdir()
    (package / "__init__.py").write_text('__version__ = "0.3.38"\n')
    (package / "llama_cpp.py").write_text(BINDING.replace("WARN = 3", "WARN = 2"))
    assert "fits llama-cpp-python==0.3.38" in loader("check-binding", "llama_cpp", status=1)
    # Now only fetched.json knows that version.
    (released / "runtime" / "share" / "binding.json").unlink()
    assert "--version 0.1.0" in loader("check-binding", "llama_cpp", status=1)


def test_a_fetch_replaces_the_runtime_and_keeps_its_users_files(released, loader):
    runtime = released / "runtime"
    (runtime / "model.gguf").write_text("mine")
    loader("fetch", "--from", released / "site", "--to", runtime, "--variant", "x64")
    assert sorted(path.name for path in runtime.glob("lib/libggml-*")) == ["libggml-cpu-x64.so"]
    assert sorted(path.stem for path in runtime.glob("components/*")) == ["core", "cpu-x64"]
    assert not (runtime / "lib" / "llama_runtime-tools").exists()
    assert (runtime / "model.gguf").read_text() == "mine"


def test_fetched_json_alone_marks_a_runtime(released, loader):
    runtime = released / "runtime"
    shutil.rmtree(runtime / "components")
    loader("fetch", "--from", released / "site", "--to", runtime, "--variant", "x64")
    assert json.loads((runtime / "fetched.json").read_bytes())["parts"] == ["core", "cpu-x64"]
