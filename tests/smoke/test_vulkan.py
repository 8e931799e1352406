"""The real Vulkan module on Mesa's lavapipe, for the few kernels that it compiles in minutes."""

import json

import pytest

from llamaship.smoke.canaries.catalogue import Canary
from llamaship.smoke.canaries.models import sequence
from llamaship.toolchain import install_toolchain
from support.tiny_models import Type, tiny_llama, write_model

# The module takes 18 core-minutes to compile.
pytestmark = pytest.mark.long

LOAD = "import llama_runtime; print(llama_runtime.load().gpu)"


@pytest.fixture
def lavapipe(user, tree, add, pipeline, project, cache):
    add(pipeline.builder.module(project.variants["vulkan"]))
    mesa = install_toolchain(project.toolchains["linux-x86_64-lavapipe"], cache).prefix
    usual = {
        "LLAMA_RUNTIME_DIR": tree,
        "LD_LIBRARY_PATH": mesa / "lib",
        "VK_DRIVER_FILES": next(mesa.glob("share/vulkan/icd.d/*.json")),
        "MESA_SHADER_CACHE_DIR": cache.root / "shaders",
    }
    return lambda code, **settings: user(code, **usual | settings)


def test_the_module_passes_the_audit(pipeline, project):
    verdict = pipeline.audit(project.variants["vulkan"])
    assert [failure for record in verdict.records for failure in record.failures] == []
    assert {record.subject.variant for record in verdict.records} == {"core", "vulkan"}


def test_a_slice_of_the_gate(folder, ship):
    pattern = "llama-q4_0/11tokens-repack*"
    status, output, _ = ship("smoke", "--variant=vulkan", "--on=lavapipe", "--case", pattern)
    assert (status, output) == (0, "vulkan: the cases passed on lavapipe llvmpipe\n")


def test_the_gate_notices_a_module_that_is_no_gpus(folder, ship, built):
    arguments = (
        "--variant=vulkan",
        "--on=lavapipe",
        "--case=llama-f16/11*",
        "--module",
        built("avx"),
    )
    status, _, errors = ship("smoke", *arguments)
    assert status == 1
    assert "matrix products ran on the CPU" in errors


def test_a_software_device_is_never_picked_unasked(lavapipe):
    assert lavapipe(LOAD).stdout == "None\n"
    strict = lavapipe(LOAD, LLAMA_RUNTIME_GPU="require", check=False)
    assert "a software device, unless forced" in strict.stderr


def test_forced_it_takes_the_layers_and_answers(lavapipe):
    code = """
        import ctypes, os, llama_runtime
        runtime, log = llama_runtime.load(), []
        # The first model turns the log off.
        llama_runtime.Model(os.environ["MODEL"], context=256, gpu_layers=0).close()
        kind = ctypes.CFUNCTYPE(None, ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p)
        runtime._shim.lrt_set_log_callback(keep := kind(lambda _, text, __: log.append(text)), None)
        with llama_runtime.Model(os.environ["MODEL"], context=256) as model:
            print("".join(model.generate("What is an apple?", max_tokens=4)))
        llama_runtime.Model(os.environ["MODEL"], context=256, gpu_layers=3).close()
        runtime._shim.lrt_set_log_callback(None, None)
        print(*(line.split()[2].decode() for line in log if b": offloaded " in line))
        assert "GGML_VK_VISIBLE_DEVICES" not in os.environ
    """
    done = lavapipe(code, LLAMA_RUNTIME_GPU="vulkan")
    assert done.stdout == "An apple is a\n31/31 3/31\n"
    assert "is a software device, and slower" in done.stderr


def test_a_module_that_fails_gives_way_to_the_cpu(lavapipe, tree, answers):
    named = {"GGML_VK_VISIBLE_DEVICES": "0"}
    assert lavapipe(LOAD, **named).stdout == "vulkan\n"
    # Every shader starts with SPIR-V's magic number.
    module = tree / "lib" / "libggml-vulkan.so"
    module.write_bytes(module.read_bytes().replace(b"\x03\x02\x23\x07\x00", bytes(5)))
    done = lavapipe(f"{answers}\n{LOAD}", **named)
    assert done.stdout.endswith("None\n")
    assert "llvmpipe" in done.stderr.partition("FallbackWarning")[2]


def test_activations_past_half_precision_are_an_error_whose_cure_works(
    lavapipe, pipeline, tmp_path
):
    canary = Canary("loud", "q8_0")
    models = pipeline.gate.materials.models
    code = f"""
        import json, llama_runtime
        with llama_runtime.Model({str(models.model(canary))!r}) as model:
            print(json.dumps(list(model.logits({sequence("main")[:9].tolist()}))))
    """
    assert "pass 65504" in lavapipe(code, LLAMA_RUNTIME_GPU="vulkan", check=False).stderr
    cured = lavapipe(code, LLAMA_RUNTIME_GPU="vulkan", GGML_VK_DISABLE_F16="1")
    expected = models.expected(canary, "main").logits[8]
    assert json.loads(cured.stdout) == pytest.approx(expected, abs=0.2)

    keys, tensors = tiny_llama(width=256)
    # Only one token of a batch passes the last layer's feed-forward.
    keys["llama.block_count"] = 2, Type.UINT32
    tensors |= {name.replace("blk.0", "blk.1"): t.copy() for name, t in tensors.items()}
    tensors["blk.0.ffn_norm.weight"] *= 300
    halves = {name: t.astype("<f2") if t.ndim > 1 else t for name, t in tensors.items()}
    loud = write_model(tmp_path / "loud.gguf", keys, halves)
    arguments = ["-m", "llama_runtime", "check", str(loud), "--json"]
    report = json.loads(lavapipe(arguments, LLAMA_RUNTIME_GPU="vulkan", check=False).stdout)
    assert (report["verdict"], report["settings"]) == ("runtime", {"GGML_VK_DISABLE_F16": "1"})
    assert "the activations pass 65504" in report["message"]
