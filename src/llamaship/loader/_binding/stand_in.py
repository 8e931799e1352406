"""Runs a binding's declarations against a stand-in library, so that nothing is called."""

from __future__ import annotations

import ctypes
import json
import os
import re

from .._errors import LoadError
from .._release import NAME
from .abi import Comparison

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from .types import Abi


def is_our_library(name: object) -> bool:
    """`name` is what a binding asks to open."""
    if not isinstance(name, str | bytes | os.PathLike):
        return False
    return bool(re.search("llama|mtmd|ggml", os.path.basename(os.fsdecode(name))))


class _Function:
    argtypes: Any = None
    restype: Any = ctypes.c_int

    def __call__(self, *_: object) -> object:
        if isinstance(self.restype, type) and issubclass(self.restype, ctypes._SimpleCData):
            return b"" if self.restype is ctypes.c_char_p else self.restype().value
        return self.restype() if isinstance(self.restype, type) else None


class StandIn:
    """Notes the functions that are asked for. Unless `lenient`, it has only the ABI's."""

    def __init__(self, abi: Abi, *, lenient: bool) -> None:
        self._known = abi["functions"]
        self._lenient = lenient
        self._functions: dict[str, _Function] = {}
        self._refused = False

    def __getattr__(self, name: str) -> _Function:
        if name.startswith("__"):
            raise AttributeError(name)
        if not self._lenient and name not in self._known:
            self._refused = True
            raise AttributeError(f"undefined symbol: {name}")
        return self._functions.setdefault(name, _Function())

    __getitem__ = __getattr__


def read_abi(path: str) -> Abi:
    try:
        with open(path, "rb") as file:
            abi: Abi = json.load(file)
        if abi["format_version"] != 1:
            raise LoadError(f"{path} has format {abi['format_version']}; upgrade {NAME} to read it")
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise LoadError(f"{path} is damaged ({error}). Reinstall the runtime.") from None
    return abi


def compare(abi: Abi, declare: Callable[[StandIn], Iterable[Mapping[str, Any]]]) -> Comparison:
    """`declare` runs the binding on the library that it is given, and returns its namespaces."""
    # A binding may look for a function, and do without. One that cannot is shown all that it lacks.
    library = StandIn(abi, lenient=False)
    try:
        namespaces = declare(library)
    except Exception:
        if not library._refused:
            raise
        namespaces = declare(library := StandIn(abi, lenient=True))
    comparison = Comparison(abi)
    for namespace in namespaces:
        comparison.add_names(namespace)
    for name, function in library._functions.items():
        comparison.add_function(name, function.argtypes, function.restype)
    return comparison
