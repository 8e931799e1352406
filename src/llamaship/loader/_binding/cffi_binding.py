"""Reads what a binding declares to cffi in ABI mode, whether in line or out of line.

cffi is the binding's dependency, not ours: without it, this module does nothing.
"""

from __future__ import annotations

import contextlib
import importlib
import re

from .cffi_types import Translator
from .stand_in import is_our_library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .abi import Comparison

# One FFI may declare the C library's functions too.
_OURS = re.compile(r"(llama|mtmd|ggml|gguf|lrt)_")
# Generated bindings declare these whichever backends were built, and look for them only on use.
_OF_A_BACKEND = re.compile(
    r"ggml_backend_(is_)?(blas|cann|cuda|hexagon|metal|opencl|rpc|sycl|vk|webgpu)(_|$)"
)
# The last of the four bytes before a global's name, in a module that cffi has generated.
_FUNCTION = 35
_INTEGERS = (11, 31)
_MARK = "type_of_"


class Declaring:
    """An FFI that opens none of our libraries, and can list what it was told."""

    def declared_functions(self) -> dict[str, Any]:
        raise NotImplementedError

    def declared_constants(self) -> dict[str, int]:
        raise NotImplementedError

    def dlopen(self, name: Any, flags: int = 0) -> Any:
        if is_our_library(name):
            return _Library(self)
        return super().dlopen(name, flags)  # type: ignore[misc]


class _InLine(Declaring):
    def declared_functions(self: Any) -> dict[str, Any]:
        found = {}
        for key, (declared, _) in list(self._parser._declarations.items()):
            kind, _, name = key.partition(" ")
            if kind == "function" and _OURS.match(name):
                with self._lock:
                    found[name] = self._get_cached_btype(declared)
        return found

    def declared_constants(self: Any) -> dict[str, int]:
        return dict(self._parser._int_constants)


class _OutOfLine(Declaring):
    def __init__(self, *arguments: Any, **tables: Any) -> None:
        self._globals: tuple[bytes, ...] = tables.get("_globals", ())[::2]
        # cffi tells a function's type only once a library has it, but a typedef's at any time.
        typedefs = [
            b"\0" + entry[:3] + _MARK.encode() + entry[4:]
            for entry in self._globals
            if entry[3] == _FUNCTION
        ]
        if typedefs:
            typedefs += tables.get("_typenames", ())
            tables["_typenames"] = tuple(sorted(typedefs, key=lambda entry: entry[4:]))
        super().__init__(*arguments, **tables)

    def declared_functions(self: Any) -> dict[str, Any]:
        names = (entry[4:].decode() for entry in self._globals if entry[3] == _FUNCTION)
        return {name: self.typeof(f"{_MARK}{name} *") for name in names if _OURS.match(name)}

    def declared_constants(self: Any) -> dict[str, int]:
        names = (entry[4:].decode() for entry in self._globals if entry[3] in _INTEGERS)
        return {name: self.integer_const(name) for name in names}


class _Library:
    """Has all that was declared. Its functions do nothing, and return zeros."""

    def __init__(self, ffi: Any) -> None:
        self._ffi = ffi
        self._known: dict[str, Any] = {}

    def _declared(self) -> dict[str, Any]:
        return {**self._ffi.declared_constants(), **self._ffi.declared_functions()}

    def __dir__(self) -> list[str]:
        return list(self._declared())

    def __getattr__(self, name: str) -> Any:
        # A binding may declare more after it has opened the library.
        if name not in self._known:
            self._known = self._declared()
        if name not in self._known:
            raise AttributeError(name)
        found = self._known[name]
        return found if isinstance(found, int) else lambda *_: self._zero(found.result)

    def _zero(self, ctype: Any) -> Any:
        if ctype.kind == "void":
            return None
        if ctype.cname == "char *":
            return self._ffi.new("char[]", 1)
        return self._ffi.new(self._ffi.getctype(ctype, "*"))[0]


@contextlib.contextmanager
def recording(made: list[Declaring]) -> Iterator[None]:
    """Each FFI that is made within the block is added to the list."""
    with contextlib.ExitStack() as undo:
        for name, reader in (("cffi", _InLine), ("_cffi_backend", _OutOfLine)):
            with contextlib.suppress(ImportError):
                module: Any = importlib.import_module(name)
                undo.callback(setattr, module, "FFI", module.FFI)
                module.FFI = _recorded(reader, module.FFI, made)
        yield


def _recorded(reader: Any, real: type, made: list[Declaring]) -> type:
    def initialise(self: Declaring, *arguments: Any, **options: Any) -> None:
        super(recorded, self).__init__(*arguments, **options)
        made.append(self)

    recorded: Any = type("FFI", (reader, real), {"__init__": initialise})
    return recorded  # type: ignore[no-any-return]


def add_declarations(comparison: Comparison, ffi: Any) -> None:
    translate = Translator(ffi).translate
    comparison.add_names(ffi.declared_constants())
    typedefs, structs, unions = ffi.list_types()
    for prefix, names in (("", typedefs), ("struct ", structs), ("union ", unions)):
        for name in filter(_OURS.match, names):
            # Through a pointer, since cffi refuses to name a function's type.
            pointer = ffi.typeof(f"{prefix}{name} *")
            if pointer.kind == "pointer":
                comparison.add_names({name: translate(pointer.item)})
    for name, function in ffi.declared_functions().items():
        if _OF_A_BACKEND.match(name):
            comparison.notes[name] = "belongs to one backend, which the description does not cover"
        else:
            parameters = [translate(parameter) for parameter in function.args]
            comparison.add_function(name, parameters, translate(function.result))
