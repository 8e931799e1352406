"""A binding in a few lines, which imports nothing of ours. It prints what ggml ends up with.

Its arguments are the folder of the libraries and the calls to make. Calls that are joined by a plus
are made at once, from two threads.
"""

import ctypes
import json
import os
import sys
import threading

folder, *calls = sys.argv[1:]
base, ggml, llama = (ctypes.CDLL(f"{folder}/lib{n}.so") for n in ("ggml-base", "ggml", "llama"))
ggml.ggml_backend_dev_get.restype = ggml.ggml_backend_reg_get.restype = ctypes.c_void_p
base.ggml_backend_dev_description.restype = ctypes.c_char_p
WARNING = 3
log = []


@ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)
def note(level, text, _):
    if level >= WARNING:
        log.append(os.fsdecode(text))


def shim():
    return ctypes.CDLL(f"{folder}/libllama_runtime-shim.so")


def unload():
    while ggml.ggml_backend_reg_count():
        ggml.ggml_backend_unload(ctypes.c_void_p(ggml.ggml_backend_reg_get(0)))


CALLS = {
    "init": llama.llama_backend_init,
    "all": ggml.ggml_backend_load_all,
    "path": lambda: ggml.ggml_backend_load_all_from_path(os.fsencode(folder)),
    "elsewhere": lambda: ggml.ggml_backend_load_all_from_path(b"."),
    "shim": lambda: shim().lrt_load_cpu(),
    "unload": unload,
    "warn": lambda: base.ggml_log_internal(WARNING, b"a warning"),
    "leave": lambda: os.chdir("/"),
}
llama.llama_log_set(note, None)
for call in calls:
    threads = [threading.Thread(target=CALLS[name]) for name in call.split("+")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

devices = map(ctypes.c_void_p, map(ggml.ggml_backend_dev_get, range(ggml.ggml_backend_dev_count())))
with open("/proc/self/maps", errors="replace") as maps:
    mapped = {line.rpartition("/libggml-")[2].strip().removesuffix(".so") for line in maps}
found = {
    "devices": [base.ggml_backend_dev_description(device).decode() for device in devices],
    "modules": sorted(name for name in mapped if name.startswith(("cpu", "cuda", "vulkan"))),
    "log": log,
}
print(json.dumps(found))
