"""Stand-ins for models that cannot be downloaded, and changed copies of models."""

import gguf
import numpy as np

from llamaship.smoke.canaries.weights import finish

Type = gguf.GGUFValueType
_PIECES = ["<unk>", "<s>", "</s>", "\N{LOWER ONE EIGHTH BLOCK}", *map(chr, range(33, 127))]
_BYTES = [f"<0x{byte:02X}>" for byte in range(30)]
# 128 tokens, as upstream's generated models have.
LETTERS = {
    "tokenizer.ggml.model": ("llama", Type.STRING),
    "tokenizer.ggml.tokens": (_PIECES + _BYTES, Type.ARRAY, Type.STRING),
    "tokenizer.ggml.token_type": ([2, 3, 3] + [1] * 95 + [6] * 30, Type.ARRAY, Type.INT32),
}


def read_model(path):
    """Its keys, each with its value and types, and its tensors."""
    reader = gguf.GGUFReader(path)
    fields = (field for field in reader.fields.values() if not field.name.startswith("GGUF."))
    keys = {field.name: (field.contents(), *field.types) for field in fields}
    return keys, {tensor.name: tensor.data for tensor in reader.tensors}


def write_model(path, keys, tensors):
    writer = gguf.GGUFWriter(path, keys["general.architecture"][0])
    for key, entry in keys.items():
        if key != "general.architecture" and entry[0] != []:
            writer.add_key_value(key, *entry)
    for name, values in tensors.items():
        writer.add_tensor(name, values)
    finish(writer)
    return path


def tokeniser_of(path):
    return {
        key: entry for key, entry in read_model(path)[0].items() if key.startswith("tokenizer.")
    }


def with_letters(model, path):
    keys, tensors = read_model(model)
    own = {key: entry for key, entry in keys.items() if not key.startswith("tokenizer.")}
    return write_model(path, own | LETTERS, tensors)


def tiny_llama(tokeniser=LETTERS, width=32):
    """The keys and the random tensors of one layer."""
    vocabulary = len(tokeniser["tokenizer.ggml.tokens"][0])
    numbers = {
        "context_length": 512,
        "embedding_length": width,
        "feed_forward_length": width,
        "block_count": 1,
        "attention.head_count": 1,
        "attention.head_count_kv": 1,
        "rope.dimension_count": width,
        "expert_count": 0,
    }
    keys = {
        "general.architecture": ("llama", Type.STRING),
        **{f"llama.{key}": (value, Type.UINT32) for key, value in numbers.items()},
        "llama.attention.layer_norm_rms_epsilon": (1e-5, Type.FLOAT32),
        "llama.rope.freq_base": (1e4, Type.FLOAT32),
    }
    matrices = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    shapes = {"token_embd": (vocabulary, width), **{f"blk.0.{n}": (width, width) for n in matrices}}
    shapes |= dict.fromkeys(("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"), (width,))
    random = np.random.default_rng(0)
    tensors = {f"{n}.weight": random.normal(0, 0.2, s).astype("<f4") for n, s in shapes.items()}
    return keys | tokeniser, tensors
