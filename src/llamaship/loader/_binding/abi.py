"""Compares what a ctypes binding declares with an ABI description. Pure: it calls nothing."""

from __future__ import annotations

import ctypes
import enum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping, Sequence
    from typing import Any

    from .types import Abi, AbiType

# The ends of constants that describe the library, and are passed to no function.
DESCRIPTIVE = ("_COUNT", "_VERSION")
_RECORDS = (ctypes.Structure, ctypes.Union)
# By the letter of a simple ctypes type; the rest are integers.
_KINDS = {**dict.fromkeys("PzZO", "pointer"), **dict.fromkeys("fdg", "float")}
# What is passed in the same way.
_CLASSES = {"bool": "int", "enum": "int", "union": "struct", "function": "pointer"}


class Comparison:
    """`differences` make calls go wrong; `notes` do not. Both are by the name that they concern."""

    def __init__(self, abi: Abi) -> None:
        self._abi = abi
        self._types = abi["types"]
        self.differences: dict[str, str] = {}
        self.notes: dict[str, str] = {}
        self.functions = self.constants = 0
        self.structs: set[tuple[type, str]] = set()

    def add_function(self, name: str, parameters: Sequence[Any] | None, returns: Any) -> None:
        self.functions += 1
        if name.startswith(("_Z", "?")):
            self.notes[name] = "is a C++ function, which the description does not cover"
        elif name.startswith("lrt_"):
            self.notes[name] = "is a function of lrt.h, which the description does not cover"
        elif name not in self._abi["functions"]:
            self.differences[name] = "is not a function of this runtime"
        elif problems := list(self._signature(parameters, returns, self._abi["functions"][name])):
            self.differences[name] = "; ".join(problems)

    def add_names(self, namespace: Mapping[str, Any]) -> None:
        """The structs and constants among a module's names."""
        constants = self._abi["constants"]
        for name, value in list(namespace.items()):
            if isinstance(value, int) and name in constants:
                self.constants += 1
                if (value - constants[name]) % 2**32:
                    found = self.notes if name.endswith(DESCRIPTIVE) else self.differences
                    found[name] = f"is {int(value)}, but {constants[name]} in C"
            elif isinstance(value, enum.EnumMeta):
                self.add_names(value.__members__)
            elif isinstance(value, type) and issubclass(value, _RECORDS):
                name = value.__name__  # noqa: PLW2901
                described = self._types.get(f"struct {name}") or self._types.get(name)
                if described and described["kind"] in ("struct", "union"):
                    self._record(value, described)

    def _signature(self, parameters: Sequence[Any] | None, returns: Any, c: Any) -> Iterator[str]:
        # Leaving out a result is harmless, unless it is a struct, which is written to memory.
        result = self._types[c["returns"]]["kind"]
        ignored = result == "void" or (returns is None and result not in ("struct", "union"))
        if not ignored and not self._fits(returns, c["returns"]):
            yield f"returns {_shown(returns)}, but {c['returns']} in C"
        if parameters is None:
            return
        wanted = c["parameters"]
        if len(parameters) < len(wanted) or (len(parameters) > len(wanted) and not c["variadic"]):
            yield f"takes {len(parameters)} arguments, but {len(wanted)} in C"
            return
        for number, (ours, theirs) in enumerate(zip(parameters, wanted, strict=False), 1):
            # An array is passed as a pointer.
            passed = ctypes.POINTER(ours._type_) if _kind(ours) == "array" else ours
            if not self._fits(passed, theirs):
                yield f"takes {_shown(ours)} as argument {number}, but {theirs} in C"

    def _fits(self, ours: Any, spelling: str) -> bool:
        theirs = self._types[spelling]
        kind = _kind(ours)
        wanted = _CLASSES.get(theirs["kind"], theirs["kind"])
        if kind == "unknown":
            return True
        if kind != wanted:
            return False
        if kind == "struct":
            self._record(ours, theirs)
            return True
        if kind == "void" or ctypes.sizeof(ours) != theirs["size"]:
            return kind == "void"
        if kind == "array":
            while _kind(ours) == "array":
                ours = ours._type_
            return self._fits(ours, theirs["of"])
        return kind != "pointer" or self._points_alike(ours, theirs["to"])

    def _points_alike(self, ours: Any, spelling: str) -> bool:
        pointee = self._types[spelling]
        if issubclass(ours, ctypes._CFuncPtr):  # type: ignore[attr-defined]
            return pointee["kind"] != "function" or not any(
                self._signature(ours._argtypes_, ours._restype_, pointee)
            )
        if not issubclass(ours, ctypes._Pointer) or "size" not in pointee:
            return True
        # Bindings use a pointer to a pointer, or to a byte, as a handle to what they do not read.
        own = getattr(ours, "_type_", None)
        handle = pointee["kind"] in ("struct", "union") and _kind(own) != "struct"
        return handle or self._fits(own, spelling)

    def _record(self, ours: Any, theirs: AbiType) -> None:
        name = theirs["name"]
        theirs = self._types[f"{theirs['kind']} {name}"]
        # With no fields, either side treats it as opaque.
        if (ours, name) in self.structs or "fields" not in theirs or not ctypes.sizeof(ours):
            return
        self.structs.add((ours, name))
        if ctypes.sizeof(ours) != theirs["size"]:
            self.differences[name] = f"has {ctypes.sizeof(ours)} bytes, but {theirs['size']} in C"
        wanted = {_plain(field["name"]): field for field in theirs["fields"]}
        own = list(_fields(ours, 0, wanted))
        for member, offset, size, kind in own:
            label = f"{name}.{member}"
            field = wanted.get(_plain(member))
            if field is None:
                self.differences[label] = f"is at offset {offset}, and is not a field in C"
            elif offset != field["offset"]:
                self.differences[label] = f"is at offset {offset}, but at {field['offset']} in C"
            elif size != field["size"] or not self._fits(kind, field["type"]):
                in_c = f"{field['type']} of {field['size']} in C"
                self.differences[label] = f"is {_shown(kind)} of {size} bytes, but {in_c}"
        declared = {_plain(member) for member, *_ in own}
        # One member of a union stands for the others.
        covered = {field["offset"] for plain, field in wanted.items() if plain in declared}
        for field in wanted.values():
            if field["offset"] not in covered:
                where = f"is missing; in C it is at offset {field['offset']}"
                self.differences[f"{name}.{field['name']}"] = where


def _fields(record: Any, start: int, known: Iterable[str]) -> Iterator[tuple[str, int, int, Any]]:
    """A union or struct under a name that C lacks is one that has no name there."""
    for name, offset, kind in _members(record):
        if _kind(kind) == "struct" and _plain(name) not in known:
            yield from _fields(kind, start + offset, known)
        else:
            yield name, start + offset, ctypes.sizeof(kind), kind


def _members(record: Any) -> Iterator[tuple[str, int, Any]]:
    """With their offsets. A struct that was translated from cffi brings its own list."""
    if hasattr(record, "_members_"):
        yield from record._members_
        return
    for base in reversed(record.__mro__):
        for name, kind, *_ in vars(base).get("_fields_", ()):
            yield name, getattr(base, name).offset, kind


def _plain(name: str) -> str:
    """Bindings write `from_` for `from`, and `nCtx` for `n_ctx`."""
    return name.replace("_", "").lower()


def _kind(ours: Any) -> str:
    if ours is None:
        return "void"
    if isinstance(ours, type):
        if issubclass(ours, _RECORDS):
            return "struct"
        if issubclass(ours, ctypes.Array):
            return "array"
        if issubclass(ours, ctypes._Pointer | ctypes._CFuncPtr):  # type: ignore[attr-defined]
            return "pointer"
        if issubclass(ours, ctypes._SimpleCData):
            return _KINDS.get(ours._type_, "int")  # type: ignore[attr-defined]
    # An object with from_param, which decides at each call.
    return "unknown"


def _shown(ours: Any) -> str:
    if _kind(ours) == "pointer" and hasattr(ours, "_argtypes_"):
        return f"{_shown(ours._restype_)} ({', '.join(map(_shown, ours._argtypes_))})"
    return str(getattr(ours, "__name__", ours))
