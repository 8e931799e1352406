"""Restates cffi's types as ctypes', so that one comparison serves both. It imports no cffi."""

from __future__ import annotations

import ctypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_INTEGERS = {1: ctypes.c_int8, 2: ctypes.c_int16, 4: ctypes.c_int32, 8: ctypes.c_int64}
_FLOATS = {"float": ctypes.c_float, "double": ctypes.c_double, "long double": ctypes.c_longdouble}


class Translator:
    """Each result is named as the binding spells the type."""

    def __init__(self, ffi: Any) -> None:
        self._ffi = ffi
        self._records: dict[Any, type] = {}

    def translate(self, ctype: Any) -> Any:
        if ctype.kind == "void":
            return None
        if ctype.kind in ("struct", "union"):
            return self._records.get(ctype) or self._record(ctype)
        if ctype.kind == "function":
            return ctypes.CFUNCTYPE(self.translate(ctype.result), *map(self.translate, ctype.args))
        if ctype.kind == "array":
            return self.translate(ctype.item) * (ctype.length or 0)
        if ctype.kind == "pointer" and ctype.item.kind == "void":
            return type(ctype.cname, (ctypes.c_void_p,), {})
        if ctype.kind == "pointer":
            return type(ctype.cname, (ctypes._Pointer,), {"_type_": self.translate(ctype.item)})
        size = self._ffi.sizeof(ctype)
        plain = _FLOATS.get(ctype.cname) or _INTEGERS.get(size) or ctypes.c_int8 * size
        return type(ctype.cname, (plain,), {})

    def _record(self, ctype: Any) -> type:
        """Only its size is ctypes' own: the offsets are cffi's, whatever the packing."""
        try:
            size = self._ffi.sizeof(ctype)
        except (ValueError, getattr(self._ffi, "error", ValueError)):
            size = 0
        # Asked for the fields of an opaque struct, cffi may abort the process.
        fields = ctype.fields if size else ()
        members: list[tuple[str, int, Any]] = []
        attributes = {"_fields_": [("bytes", ctypes.c_int8 * size)], "_members_": members}
        # Known before its members are, since they may point back to it.
        record = type(ctype.cname.rpartition(" ")[2], (ctypes.Structure,), attributes)
        self._records[ctype] = record
        members += [(name, field.offset, self.translate(field.type)) for name, field in fields]
        return record
