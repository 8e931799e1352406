"""A model to time when the user names none: three layers of a 1B model in Q4_K_M, made up."""

import random
import struct

_WIDTH = 2048
_HIDDEN = 5632
_KV_WIDTH = 512
_LAYERS = 3
_VOCABULARY = 4096
# ggml's number for each type, and the bytes of 256 values.
_F32 = 0, struct.pack("<f", 1) * 256
_SMALL = struct.pack("<e", 1e-4)


def _blocks() -> tuple[tuple[int, bytes], tuple[int, bytes]]:
    """One of Q4_K, which starts with its two scales, and one of Q6_K, which ends with its one."""
    bits = random.Random(0).randbytes
    return (12, _SMALL * 2 + bits(140)), (14, bits(208) + _SMALL)


def _text(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode()


def _keys() -> list[bytes]:
    texts = {"general.architecture": "llama", "tokenizer.ggml.model": "none"}
    numbers = {
        "vocab_size": _VOCABULARY,
        "context_length": 512,
        "embedding_length": _WIDTH,
        "feed_forward_length": _HIDDEN,
        "block_count": _LAYERS,
        "attention.head_count": _WIDTH // 64,
        "attention.head_count_kv": _KV_WIDTH // 64,
    }
    return [
        *(_text(key) + struct.pack("<I", 8) + _text(text) for key, text in texts.items()),
        *(_text(f"llama.{key}") + struct.pack("<II", 4, value) for key, value in numbers.items()),
        _text("llama.attention.layer_norm_rms_epsilon") + struct.pack("<If", 6, 1e-5),
    ]


def write_model(path: str) -> None:
    q4_k, q6_k = _blocks()
    layer = {
        "attn_norm": (_F32, _WIDTH, 1),
        "ffn_norm": (_F32, _WIDTH, 1),
        "attn_q": (q4_k, _WIDTH, _WIDTH),
        "attn_k": (q4_k, _WIDTH, _KV_WIDTH),
        "attn_v": (q6_k, _WIDTH, _KV_WIDTH),
        "attn_output": (q4_k, _WIDTH, _WIDTH),
        "ffn_gate": (q4_k, _WIDTH, _HIDDEN),
        "ffn_up": (q4_k, _WIDTH, _HIDDEN),
        "ffn_down": (q6_k, _HIDDEN, _WIDTH),
    }
    tensors = {f"blk.{n}.{name}": tensor for n in range(_LAYERS) for name, tensor in layer.items()}
    tensors |= {"token_embd": (q6_k, _WIDTH, _VOCABULARY), "output_norm": (_F32, _WIDTH, 1)}
    keys = _keys()
    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(keys)) + b"".join(keys)
    offset = 0
    for name, ((kind, block), length, rows) in tensors.items():
        header += _text(f"{name}.weight") + struct.pack("<IQQIQ", 2, length, rows, kind, offset)
        # Each size is a multiple of 32, so that no tensor needs padding.
        offset += len(block) * length * rows // 256
    with open(path, "wb") as file:
        file.write(header + bytes(-len(header) % 32))
        for (_, block), length, rows in tensors.values():
            file.write(block * (length * rows // 256))
