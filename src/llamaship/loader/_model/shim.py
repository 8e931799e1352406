"""The shim's functions, typed as in lrt.h, with error codes raised as exceptions."""

import ctypes
import functools
from ctypes import c_char_p, c_float, c_int32, c_int64, c_uint32, c_void_p
from typing import Any

from .._errors import InferenceError, ModelError
from .._load.asking import last_error
from .._load.runtime import load

BUFFER_TOO_SMALL = 2
_INVALID_ARGUMENT = 1
_OUT_OF_MEMORY = 3
_MODEL_ERRORS = {5: "missing", 6: "truncated", 7: "pre-gguf", 8: "invalid"}

_P = c_void_p
_SIGNATURES: dict[str, list[Any]] = {
    "options_set": [_P, c_char_p, c_int64],
    "model_open": [c_char_p, _P, _P],
    "model_get": [_P, c_char_p, _P],
    "tokenize": [_P, c_char_p, c_int64, c_int32, _P, c_int64, _P],
    "detokenize": [_P, _P, c_int64, _P, c_int64, _P],
    "chat_prompt": [_P, _P, _P, c_int64, _P, c_int64, _P],
    "chat_tokens": [_P, _P, _P, c_int64, _P, c_int64, _P],
    "reset": [_P],
    "logits": [_P, _P, c_int64, c_int32, _P, c_int64],
    "embed": [_P, _P, c_int64, _P, c_int64],
    "begin": [_P, _P, c_int64, c_int64, c_float, c_uint32],
    "next": [_P, _P, _P],
}


@functools.cache
def shim() -> ctypes.CDLL:
    library = load()._shim
    # The log of our calls is dropped, and does not go to another binding's callback.
    library.lrt_set_log_callback(None, None)

    def check(status: Any, *_: object) -> Any:
        if status in (0, BUFFER_TOO_SMALL):
            return status
        message = last_error(library).decode(errors="replace")
        if status in _MODEL_ERRORS:
            raise ModelError(message, _MODEL_ERRORS[status])
        kinds = {_INVALID_ARGUMENT: ValueError, _OUT_OF_MEMORY: MemoryError}
        raise kinds.get(status, InferenceError)(message)

    for name, arguments in _SIGNATURES.items():
        function = getattr(library, f"lrt_{name}")
        function.argtypes = arguments
        function.errcheck = check
    library.lrt_options_new.restype = _P
    for function in (library.lrt_options_free, library.lrt_model_close):
        function.argtypes = [_P]
        function.restype = None
    return library
