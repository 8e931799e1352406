"""A program that loads one llama.cpp, and does a job for each line of JSON that it reads.

It must drive any commit, so it treats each struct as opaque and leaves every default as it is.
"""

import ctypes
import functools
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

# As much as a default context holds.
LONGEST_PROMPT = 512
_LEAST_SECONDS = 0.15
# Some milliseconds of dot products.
_ROUNDS = 4_000_000
# Threads that spin for a CPU can take minutes over a few tokens.
_MOST_SECONDS = 3


class Opaque(ctypes.Structure):
    """Larger than any struct of llama.h. A callee reads and writes only the part that it knows."""

    _fields_ = (("words", ctypes.c_int32 * 256),)


class Library:
    def __init__(self, llama: str, ggml: str, modules: list[str] | None) -> None:
        """With no modules, ggml finds its own."""
        try:
            self._files = [ctypes.CDLL(llama), ctypes.CDLL(ggml)]
        except OSError as error:
            sys.exit(f"error: {error}")
        if modules is None:
            self.call("ggml_backend_load_all_from_path", None, os.fsencode(os.path.dirname(ggml)))
        for module in modules or ():
            self.call("ggml_backend_load", c_void_p, os.fsencode(module))
        self.call("llama_backend_init", None)

    def has(self, name: str) -> bool:
        return any(hasattr(file, name) for file in self._files)

    def call(self, name: str, returns: Any, *arguments: object) -> Any:
        function = next((getattr(f, name) for f in self._files if hasattr(f, name)), None)
        if function is None:
            sys.exit(f"error: this llama.cpp has no {name}")
        function.restype = returns
        result = function(*arguments)
        if (returns is c_void_p and not result) or (returns is ctypes.c_int and result):
            sys.exit(f"error: {name} failed")
        return c_void_p(result) if returns is c_void_p else result


def quantise(llama: Library, source: str, target: str, file_type: int, pure: bool) -> None:
    options = llama.call("llama_model_quantize_default_params", Opaque)
    # It starts with the number of threads, three types and four flags, of which `pure` is the last.
    options.words[1] = file_type
    ctypes.c_bool.from_buffer(options, 19).value = pure
    paths = os.fsencode(source), os.fsencode(target)
    llama.call("llama_model_quantize", ctypes.c_int, *paths, ctypes.byref(options))


class Timer:
    def __init__(self, llama: Library) -> None:
        self._call = llama.call
        self._has = llama.has

    def open(self, model: str, threads: int) -> str:
        """Returns the build's features."""
        call = self._call
        defaults = call("llama_model_default_params", Opaque)
        weights = call("llama_model_load_from_file", c_void_p, os.fsencode(model), defaults)
        defaults = call("llama_context_default_params", Opaque)
        self._context = call("llama_init_from_model", c_void_p, weights, defaults)
        call("llama_set_n_threads", None, self._context, threads, threads)
        # Brings the weights into memory.
        self._speed(16, 1)
        return str(call("llama_print_system_info", c_char_p).decode(errors="replace"))

    def prompt(self, tokens: int) -> float:
        return self._speed(tokens)

    def generation(self, tokens: int) -> float:
        return self._speed(*[1] * tokens)

    def _speed(self, *batches: int) -> float:
        call = self._call
        context = self._context
        if self._has("llama_get_memory"):
            call("llama_memory_clear", None, call("llama_get_memory", c_void_p, context), False)
        else:
            call("llama_kv_cache_clear", None, context)
        start = time.perf_counter()
        tokens = 0
        for count in batches:
            # No token comes twice, or its experts would be in the CPU's cache.
            ids = (ctypes.c_int32 * count)(*range(100 + tokens, 100 + tokens + count))
            # Only ik_llama.cpp reads the position and the sequence.
            batch = call("llama_batch_get_one", Opaque, ids, count, tokens, 0)
            call("llama_decode", ctypes.c_int, context, batch)
            logits = call("llama_get_logits_ith", ctypes.POINTER(ctypes.c_float), context, -1)
            if not logits or not math.isfinite(logits[0]):
                sys.exit("error: the logits are not numbers")
            tokens += count
            if time.perf_counter() - start > _MOST_SECONDS:
                break
        return tokens / (time.perf_counter() - start)


def bandwidth(threads: int, size: int) -> float:
    """Bytes a second that libc reads at best, from as much memory as a model has weights.

    So the CPU's caches help it as much as they help the model.
    """
    libc = ctypes.CDLL("msvcrt" if sys.platform == "win32" else None)
    libc.memchr.argtypes = (c_void_p, ctypes.c_int, ctypes.c_size_t)
    libc.memcmp.argtypes = (c_void_p, c_void_p, ctypes.c_size_t)
    half = size // threads // 128 * 64
    if sys.platform == "linux":
        memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        if os.path.isdir("/sys/kernel/mm/transparent_hugepage"):
            memory.madvise(mmap.MADV_HUGEPAGE)
    else:
        memory = mmap.mmap(-1, size)
    start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    ctypes.memset(start, 1, size)
    starts = [start + number * 2 * half for number in range(threads)]

    def passes(read: Callable[[int], object]) -> float:
        with ThreadPoolExecutor(threads) as pool:
            return _per_second(lambda: list(pool.map(read, starts)))

    # Some CPUs keep more loads in flight for two streams than for one.
    one_stream = passes(lambda at: libc.memchr(at, 0, 2 * half))
    two_streams = passes(lambda at: libc.memcmp(at, at + half, half))
    return 2 * half * threads * max(one_stream, two_streams)


def rounds(library: str, function: str, threads: int) -> float:
    """Rounds a second of a function of dot_products.c, on all the threads together."""
    run = getattr(ctypes.CDLL(library), function)
    with ThreadPoolExecutor(threads) as pool:
        return _ROUNDS * threads * _per_second(lambda: list(pool.map(run, [_ROUNDS] * threads)))


def peak_memory() -> int | None:
    """Resident bytes, with the mapped model. getrusage would count the parent's peak too."""
    if sys.platform != "linux":
        return None
    with open("/proc/self/status", "rb") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith(b"VmHWM:"))


def confine(cpus: list[int], group: str | None) -> None:
    """Before any thread is started. `group` is a cgroup's folder."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, cpus)
    if group:
        with open(f"{group}/cgroup.procs", "w", encoding="ascii") as members:
            members.write(str(os.getpid()))


def _per_second(action: Callable[[], object]) -> float:
    """From the median repeat, which a short disturbance does not move."""
    seconds: list[float] = []
    while sum(seconds) < _LEAST_SECONDS:
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return 1 / sorted(seconds)[(len(seconds) - 1) // 2]


def _settle() -> None:
    """A pool's threads spin for a while after their work, which would slow the next build down."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.001:
            return


if __name__ == "__main__":
    jobs: dict[str, Callable[..., object]] = {"bandwidth": bandwidth, "rounds": rounds}
    if files := json.loads(sys.argv[1]):
        # OpenMP counts its CPUs when it is loaded.
        if limits := files.pop("limits"):
            confine(**limits)
        timer = Timer(library := Library(**files))
        jobs = {"open": timer.open, "prompt": timer.prompt, "generation": timer.generation}
        jobs["peak_memory"] = peak_memory
        jobs["quantise"] = functools.partial(quantise, library)
    for line in sys.stdin:
        job, arguments = json.loads(line)
        result = jobs[job](**arguments)
        _settle()
        print(f"\nresult {json.dumps(result)}", flush=True)
