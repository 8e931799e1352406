"""Reads a component's descriptor, and refuses one that lacks anything that the loader uses."""

from __future__ import annotations

import json

from ._errors import LoadError
from ._release import NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMAT_VERSION = 1

# A shape is a type; a list of one shape; a dict of shapes by key, where `str` stands for any key;
# or a tuple of one shape, for a value that may be null. A key that ends in ? may be absent.
_TARGET = {"os": str, "arch": str, "libc": (str,)}
_SHARED = {"version": str, "commit": str, "core": str, **_TARGET, "files": {str: str}}
_MODULE = {**_SHARED, "module": str, "status": str}
_FAULT = {"reason": str, "with_flags": [str], "without_flags": [str], "sve_bits_other_than": [int]}
_CUDA = {"toolkit": str, "native": [str], "ptx": [str], "compression": str}
_GPU = {**_TARGET, "name": str, "rank": int, "backend": str, "extra": str, "cuda?": (_CUDA,)}
_ROLES = dict.fromkeys(("llama", "mtmd", "probe", "shim", "runner", "selftest"), str)
_CPU = {"name": str, "rank": int, "needs": [str], "known_faults": [_FAULT], "slower_on?": [str]}
SHAPES: dict[object, dict[str, Any]] = {
    "core": {**_SHARED, "roles": _ROLES, "gpu_offers?": [_GPU]},
    "tools": {**_SHARED, "module": str},
    "cpu": {**_MODULE, **_CPU},
    "gpu": {**_MODULE, **_GPU, "libraries": [str]},
}


def read_descriptor(path: str) -> Any:
    try:
        with open(path, "rb", buffering=0) as file:
            descriptor = json.loads(file.readall())
        version = descriptor["format_version"]
        shape = SHAPES.get(descriptor["kind"], {})
        if version != FORMAT_VERSION:
            raise LoadError(f"{path} has format {version}; upgrade {NAME} to read it")
        _check(descriptor, shape, "")
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise LoadError(f"{path} is damaged ({error}). Reinstall the runtime.") from None
    return descriptor


def _check(value: Any, shape: Any, name: str) -> None:
    kind: Any = shape if type(shape) is type else type(shape)
    if kind is tuple:
        if value is not None:
            _check(value, shape[0], name)
    elif not isinstance(value, kind):
        raise ValueError(f"no valid {name}")
    elif kind is list:
        for item in value:
            # Most are plain, and a call for each would show in the time of an import.
            if type(item) is not shape[0]:
                _check(item, shape[0], name)
    elif kind is dict and str in shape:
        _check(list(value.values()), [shape[str]], name)
    elif kind is dict:
        for key, inner in shape.items():
            if (plain := key.rstrip("?")) in value:
                _check(value[plain], inner, plain)
            elif plain == key:
                raise ValueError(f"no valid {key}")
