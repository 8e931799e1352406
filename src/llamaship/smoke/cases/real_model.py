"""Downloads the pinned model and converts it to GGUF in F16, without PyTorch."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors

from llamaship.cache import Cache, code_digest, digest, file_hash
from llamaship.config.pins import ModelPin
from llamaship.errors import InputError, ShipError
from llamaship.smoke.canaries.weights import Floats, finish

_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")


def from_hub(repository: str, revision: str, name: str) -> Path:
    # Imported late: it is slow, and a warm run never gets here.
    import huggingface_hub
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # the hub's client lets its transport's errors through
        raise ShipError(f"cannot download {name} of {repository}: {error}") from None


def checked(path: Path, sha256: str, pinned_in: str) -> Path:
    if (found := file_hash(path)) != sha256:
        raise ShipError(f"{path} has the SHA-256 {found}, but {pinned_in} says {sha256}")
    return path


def download(pin: ModelPin) -> dict[str, Path]:
    files = {}
    for name in _FILES:
        if name not in pin.files:
            raise InputError(f"pins/model.yaml gives no hash for {name}")
        path = from_hub(pin.repository, pin.revision, name)
        files[name] = checked(path, pin.files[name], "pins/model.yaml")
    return files


def real_model(pin: ModelPin, cache: Cache) -> Path:
    def make(folder: Path) -> None:
        with cache.progress.task(f"download and convert {pin.repository}"):
            convert(pin, folder / "model.gguf", gguf.GGMLQuantizationType.F16)

    key = digest(pin.files, pin.pre_tokenizer, code_digest(sys.modules[__name__]))[:16]
    return cache.entry("models", key, make) / "model.gguf"


def convert(pin: ModelPin, path: Path, matrix_type: gguf.GGMLQuantizationType) -> None:
    files = download(pin)
    config, tokenizer, settings = (
        json.loads(files[f"{name}.json"].read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    kind = config["model_type"], tokenizer["model"]["type"], config.get("rope_scaling")
    if kind != ("llama", "BPE", None):
        raise InputError("the gate converts only Llama models with plain RoPE and a BPE tokeniser")
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    _add_vocabulary(writer, tokenizer, config)
    writer.add_tokenizer_pre(pin.pre_tokenizer)
    writer.add_chat_template(settings["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    tensors = safetensors.deserialize(files["model.safetensors"].read_bytes())  # type: ignore[no-untyped-call]
    for name, tensor in sorted(tensors):
        values = _values(tensor)
        if re.search(r"\.[qk]_proj\.", name):
            # transformers pairs a head's first half with its second; ggml pairs neighbours.
            halves = values.reshape(-1, 2, head_size // 2, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        stored = matrix_type if values.ndim > 1 else gguf.GGMLQuantizationType.F32
        renamed = str(names.get_name(name, try_suffixes=(".weight",)))
        writer.add_tensor(renamed, gguf.quantize(values, stored), raw_dtype=stored)
    finish(writer)


def _values(tensor: dict[str, Any]) -> Floats:
    data = np.frombuffer(tensor["data"], np.uint8)
    values = gguf.dequantize(data, gguf.GGMLQuantizationType[tensor["dtype"]])
    return values.reshape(tensor["shape"])


def _add_vocabulary(writer: gguf.GGUFWriter, tokenizer: Any, config: Any) -> None:
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in tokens]
    )
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
