"""Finds NVIDIA's cuBLAS and CUDA runtime, which do not ship with a module."""

from __future__ import annotations

import contextlib
import ctypes
import glob
import os
import re
import sys
from collections.abc import Iterator, Sequence

from .._gpu_signs import library_path

# By OS: where they lie below site-packages and below a toolkit, and where toolkits lie.
# If PyTorch has its own copies, it opens those by path, and they fail beside any others.
PLACES = {
    "linux": {
        "in_wheels": ["torch/lib", "nvidia/cu*/lib"],
        "in_toolkits": ["lib64", "lib", "targets/*/lib"],
        "toolkits": ["/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda"],
    },
    "windows": {
        "in_wheels": ["torch/lib", "nvidia/cu*/bin", "nvidia/cu*/bin/x86_64"],
        "in_toolkits": ["bin", "bin/x64", "Library/bin"],
        "toolkits": [],
    },
}
_HERE = PLACES["windows" if os.name == "nt" else "linux"]


def find_libraries(
    names: Sequence[str], own: str, first: Sequence[str] = ()
) -> dict[str, str | None]:
    """A path for each SONAME. `own` is the module's folder, and `first` holds folders to prefer."""
    loaded = _loaded(names)
    # The dynamic linker takes a loaded library whatever we ask for, and cuBLAS works only with the
    # cuBLASLt beside it.
    folders = [*map(os.path.dirname, loaded.values()), *first, *_folders(own)]
    return {
        name: loaded.get(name)
        or next(filter(os.path.isfile, (os.path.join(f, name) for f in folders)), None)
        or _registered(name)
        for name in names
    }


def _folders(own: str) -> Iterator[str]:
    """pip's copies come first, because PyTorch, imported later, expects those."""
    entries = [entry for entry in sys.path if isinstance(entry, str) and os.path.isabs(entry)]
    for pattern in _HERE["in_wheels"]:
        for entry in entries:
            yield from glob.glob(os.path.join(glob.escape(entry), pattern))
    yield own
    yield from library_path()
    homes = [os.environ.get(name, "") for name in ("CUDA_HOME", "CUDA_PATH")] + [sys.prefix]
    for home in [*map(glob.escape, filter(os.path.isabs, homes)), *_HERE["toolkits"]]:
        for pattern in _HERE["in_toolkits"]:
            yield from sorted(glob.glob(os.path.join(home, pattern)), reverse=True)


def _loaded(names: Sequence[str]) -> dict[str, str]:
    if sys.platform == "win32":
        return {name: path for name in names if (path := _loaded_dll(name))}
    mapped = _read("/proc/self/maps")
    found = {}
    for name in names:
        # The file behind libcudart.so.11.0 is libcudart.so.11.8.89.
        stem = re.escape(name.removesuffix(".0"))
        if line := re.search(rf" (/.*/{stem}(\.[0-9.]+)?)$", mapped, re.M):
            found[name] = line[1]
    return found


def _loaded_dll(name: str) -> str | None:
    kernel = ctypes.CDLL("kernel32")
    kernel.GetModuleHandleW.restype = ctypes.c_void_p
    if not (handle := kernel.GetModuleHandleW(name)):
        return None
    path = ctypes.create_unicode_buffer(32768)
    kernel.GetModuleFileNameW(ctypes.c_void_p(handle), path, len(path))
    return path.value


def _registered(name: str) -> str | None:
    """What ldconfig knows."""
    paths = (text for text in _read("/etc/ld.so.cache").split("\0") if text.endswith(f"/{name}"))
    return next(filter(os.path.isfile, paths), None)


def _read(path: str) -> str:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read())
    return ""
