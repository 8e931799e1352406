"""A program that does one job with one llama.cpp, named by a JSON argument, and prints JSON.

It must drive any commit, so it treats each struct as opaque and leaves every default as it is.
"""

import ctypes
import json
import math
import mmap
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_char_p, c_void_p
from typing import Any

PROMPT, GENERATED = 128, 32
_LEAST_SECONDS, _STREAMED = 0.35, 1 << 29


class Opaque(ctypes.Structure):
    """Larger than any struct of llama.h. A callee reads and writes only the part that it knows."""

    _fields_ = (("words", ctypes.c_int32 * 256),)


class Library:
    def __init__(self, llama: str, ggml: str, modules: list[str] | None) -> None:
        """With no modules, ggml finds its own."""
        self._files = [ctypes.CDLL(llama), ctypes.CDLL(ggml)]
        if modules is None:
            self.call("ggml_backend_load_all_from_path", None, os.fsencode(os.path.dirname(ggml)))
        for module in modules or ():
            self.call("ggml_backend_load", c_void_p, os.fsencode(module))
        self.call("llama_backend_init", None)

    def call(self, name: str, returns: Any, *arguments: object) -> Any:
        function = next((getattr(f, name) for f in self._files if hasattr(f, name)), None)
        if function is None:
            sys.exit(f"error: this llama.cpp has no {name}")
        function.restype = returns
        result = function(*arguments)
        if (returns is c_void_p and not result) or (returns is ctypes.c_int and result):
            sys.exit(f"error: {name} failed")
        return c_void_p(result) if returns is c_void_p else result


def quantise(llama: Library, source: str, target: str, file_type: int) -> None:
    options = llama.call("llama_model_quantize_default_params", Opaque)
    # It starts with the number of threads and the type.
    options.words[1] = file_type
    paths = os.fsencode(source), os.fsencode(target)
    llama.call("llama_model_quantize", ctypes.c_int, *paths, ctypes.byref(options))


def measure(llama: Library, model: str, threads: int) -> dict[str, Any]:
    defaults = llama.call("llama_model_default_params", Opaque)
    weights = llama.call("llama_model_load_from_file", c_void_p, os.fsencode(model), defaults)
    defaults = llama.call("llama_context_default_params", Opaque)
    context = llama.call("llama_init_from_model", c_void_p, weights, defaults)
    llama.call("llama_set_n_threads", None, context, threads, threads)
    memory = llama.call("llama_get_memory", c_void_p, context)
    tokens = (ctypes.c_int32 * PROMPT)(*range(100, 100 + PROMPT))

    def decode(count: int) -> None:
        batch = llama.call("llama_batch_get_one", Opaque, tokens, count)
        llama.call("llama_decode", ctypes.c_int, context, batch)
        logits = llama.call("llama_get_logits_ith", ctypes.POINTER(ctypes.c_float), context, -1)
        if not logits or not math.isfinite(logits[0]):
            sys.exit("error: the logits are not numbers")

    def run(*batches: int) -> None:
        llama.call("llama_memory_clear", None, memory, False)
        for count in batches:
            decode(count)

    # Brings the weights into memory.
    run(16, 1)
    return {
        "prompt": PROMPT * _per_second(lambda: run(PROMPT)),
        "generation": GENERATED * _per_second(lambda: run(*[1] * GENERATED)),
        "features": llama.call("llama_print_system_info", c_char_p).decode(errors="replace"),
    }


def bandwidth(threads: int) -> float:
    """Bytes a second that libc's memchr reads, from far more memory than any cache holds."""
    memchr = ctypes.CDLL("msvcrt" if sys.platform == "win32" else None).memchr
    memchr.argtypes, share = (c_void_p, ctypes.c_int, ctypes.c_size_t), _STREAMED // threads
    if sys.platform == "linux":
        memory = mmap.mmap(-1, _STREAMED, mmap.MAP_PRIVATE)
        if os.path.isdir("/sys/kernel/mm/transparent_hugepage"):
            memory.madvise(mmap.MADV_HUGEPAGE)
    else:
        memory = mmap.mmap(-1, _STREAMED)
    start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    ctypes.memset(start, 1, _STREAMED)
    shares = [start + number * share for number in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        passes = _per_second(lambda: list(pool.map(lambda at: memchr(at, 0, share), shares)))
    return share * threads * passes


def _per_second(action: Callable[[], object]) -> float:
    """From the median repeat, which a short disturbance does not move."""
    seconds: list[float] = []
    while sum(seconds) < _LEAST_SECONDS:
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return 1 / sorted(seconds)[(len(seconds) - 1) // 2]


if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    jobs: dict[str, Any] = {"quantise": quantise, "measure": measure, "bandwidth": bandwidth}
    library = [Library(**job.pop("library"))] if "library" in job else []
    print(f"\nresult {json.dumps(jobs[job.pop('do')](*library, **job))}", flush=True)
