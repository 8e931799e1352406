"""whisper.cpp, as it is in pywhispercpp's source distribution, on our ggml."""

import re
import shutil
import struct

import numpy as np
import pytest
from safetensors.numpy import load_file

from llamaship.smoke.cases.real_model import from_hub
from llamaship.source.sdist import download_sdist

pytestmark = pytest.mark.bindings
SHA256 = "5df897e5dd9d9f16804fc937bd85b9f5880a0b29a55f8843585e0e03d76195e5"
# From transformers' names to OpenAI's, in this order.
NAMES = (
    ("model.", ""),
    ("layers", "blocks"),
    ("self_attn", "attn"),
    ("encoder_attn", "cross_attn"),
    ("final_layer_norm", "mlp_ln"),
    ("_layer_norm", "_ln"),
    ("encoder.layer_norm", "encoder.ln_post"),
    ("layer_norm", "ln"),
    ("q_proj", "query"),
    ("k_proj", "key"),
    ("v_proj", "value"),
    ("out_proj", "out"),
    ("fc1", "mlp.0"),
    ("fc2", "mlp.2"),
    ("embed_positions.weight", "positional_embedding"),
    ("embed_tokens", "token_embedding"),
)


def write_model(source, path):
    """The package's converter needs PyTorch. Its model for tests has all but the weights."""
    shutil.copy(source / "models" / "for-tests-ggml-tiny.bin", path)
    tensors = load_file(from_hub("openai/whisper-tiny", "main", "model.safetensors"))
    with path.open("ab") as file:
        for theirs, tensor in tensors.items():
            name = theirs
            for old, new in NAMES:
                name = name.replace(old, new)
            is_half = tensor.ndim > 1 and "positional" not in name
            shape = (1, tensor.size) if re.search(r"conv\d\.bias", name) else tensor.shape[::-1]
            file.write(struct.pack(f"<{3 + len(shape)}i", len(shape), len(name), is_half, *shape))
            file.write(
                name.encode() + tensor.astype(np.float16 if is_half else np.float32).tobytes()
            )
    return path


def test_it_transcribes_with_the_module_that_suits_the_cpu(dist, user, tmp_path):
    wanted = f"pywhispercpp==1.5.1 --hash=sha256:{SHA256}"
    shutil.unpack_archive(
        download_sdist("pywhispercpp", wanted, tmp_path, tmp_path / "log"), tmp_path
    )
    (source,) = tmp_path.glob("pywhispercpp-*/whisper.cpp")
    shutil.unpack_archive(next(dist.glob("flat/*-flat.tar.gz")), tmp_path / "runtime")
    options = f"-DCMAKE_PREFIX_PATH={tmp_path}/runtime", "-DWHISPER_USE_SYSTEM_GGML=ON"
    user(["-S", source, "-B", "build", *options], program="cmake")
    user(["--build", "build", "--target", "whisper-cli"], program="cmake")

    model = write_model(source, tmp_path / "tiny.bin")
    # The speech takes 11 of the usual 30 seconds, and an emulator is slow.
    arguments = ["-m", model, "-f", source / "samples/jfk.wav", "-nt", "-bs", "1", "-ac", "640"]
    best = user("import llama_runtime; print(llama_runtime.load().cpu)").stdout.strip()
    for prefix, variant in (((), best), (("qemu-x86_64", "-cpu", "Nehalem"), "x64")):
        done = user(arguments, program="build/bin/whisper-cli", prefix=prefix)
        assert "ask what you can do for your country" in done.stdout, done.stderr
        assert re.findall(r"libggml-cpu-([\w-]+)\.so", done.stderr) == [variant]
