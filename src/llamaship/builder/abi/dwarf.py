"""Reads types from the debugging information of one object file."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo
from elftools.elf.elffile import ELFFile

from llamaship.loader._binding.types import AbiField, AbiType

Entry = Any

_POINTER = 8
_QUALIFIERS = {"const_type": "const ", "volatile_type": "volatile ", "restrict_type": ""}
_TAGGED = {"structure_type": "struct", "union_type": "union", "enumeration_type": "enum"}
# By DW_AT_encoding.
_BOOLEAN = 2
_FLOAT = 4
_SIGNED = (5, 6)


def top_entries(path: Path, os: str) -> list[Entry]:
    if os == "linux":
        dwarf = ELFFile(io.BytesIO(path.read_bytes())).get_dwarf_info()
    else:
        dwarf = _unrelocated(path, os)
    return [entry for unit in dwarf.iter_CUs() for entry in unit.get_top_DIE().iter_children()]


def _unrelocated(path: Path, os: str) -> DWARFInfo:
    """In COFF and Mach-O, an offset into another section stands in the data as it is."""
    import lief

    file: Any = lief.COFF.parse(str(path)) if os == "windows" else lief.MachO.parse(str(path))
    sections = {}
    for section in file.sections if os == "windows" else file.at(0).sections:
        long_name = getattr(section, "coff_string", None)
        name = long_name.string if long_name else section.name
        data = bytes(section.content)
        sections[f"{name.lstrip('._')}_sec"] = DebugSectionDescriptor(
            io.BytesIO(data), name, 0, len(data), 0
        )
    wanted = DWARFInfo.__init__.__code__.co_varnames
    given: Any = {name: sections.get(name) for name in wanted if name.endswith("_sec")}
    return DWARFInfo(DwarfConfig(True, "x64", _POINTER), **given)


def tag(entry: Entry) -> str:
    return str(entry.tag).removeprefix("DW_TAG_")


def value(entry: Entry, attribute: str) -> Any:
    found = entry.attributes.get(f"DW_AT_{attribute}")
    return found and (found.value.decode() if isinstance(found.value, bytes) else found.value)


def target(entry: Entry) -> Entry | None:
    """The type of a variable or a member, or the one that a type is made from. None is void."""
    return entry.get_DIE_from_attribute("DW_AT_type") if "DW_AT_type" in entry.attributes else None


def enumerators(entry: Entry) -> dict[str, int]:
    return {value(child, "name"): value(child, "const_value") for child in entry.iter_children()}


class Types:
    """Each type by its spelling in C."""

    def __init__(self) -> None:
        self.table: dict[str, AbiType] = {"void": {"kind": "void"}}

    def add(self, entry: Entry | None, alias: str | None = None) -> str:
        """`alias` is the name of a typedef or a field, which stands in for a missing tag."""
        if entry is None:
            return "void"
        kind = tag(entry)
        if kind in _TAGGED:
            name = value(entry, "name") or alias or self._anonymous(entry)
            if (spelling := f"{_TAGGED[kind]} {name}") not in self.table:
                self._tagged(spelling, _TAGGED[kind], entry)
            return spelling
        if kind == "base_type":
            spelling, described = self._base(entry)
        elif kind == "subroutine_type":
            described = self.signature(entry)
            listed = ", ".join(described["parameters"] + (["..."] if described["variadic"] else []))
            spelling = f"{described['returns']} ({listed})"
        else:
            spelling, described = self._derived(kind, entry)
        self.table.setdefault(spelling, described)
        return spelling

    def signature(self, entry: Entry) -> AbiType:
        children = list(entry.iter_children())
        return {
            "kind": "function",
            "returns": self.add(target(entry)),
            "parameters": [self.add(target(c)) for c in children if tag(c) == "formal_parameter"],
            "variadic": bool(value(entry, "prototyped"))
            and any(tag(child) == "unspecified_parameters" for child in children),
        }

    def _base(self, entry: Entry) -> tuple[str, AbiType]:
        name, size, code = (value(entry, key) for key in ("name", "byte_size", "encoding"))
        if code in (_BOOLEAN, _FLOAT):
            kind = "bool" if code == _BOOLEAN else "float"
            return name.replace("_Bool", "bool"), {"kind": kind, "size": size}
        return name, {"kind": "int", "size": size, "signed": code in _SIGNED}

    def _derived(self, kind: str, entry: Entry) -> tuple[str, AbiType]:
        name = value(entry, "name")
        inner = self.add(target(entry), name if kind == "typedef" else None)
        if kind == "pointer_type":
            return f"{inner} *", {"kind": "pointer", "size": _POINTER, "to": inner}
        if kind == "array_type":
            count = 1
            for part in entry.iter_children():
                last = value(part, "upper_bound")
                count *= value(part, "count") or (0 if last is None else last + 1)
            size = count * self.table[inner]["size"]
            return f"{inner}[{count}]", {"kind": "array", "size": size, "of": inner, "count": count}
        qualifier = _QUALIFIERS.get(kind, "_Atomic ")
        qualified = f"{inner} {qualifier}".strip() if inner.endswith("*") else qualifier + inner
        return name or qualified, self.table[inner]

    def _tagged(self, spelling: str, kind: str, entry: Entry) -> None:
        # Entered before its fields are read, as one may point back to it.
        name = spelling.partition(" ")[2]
        described = self.table[spelling] = {"kind": kind, "name": name}
        if value(entry, "declaration"):
            return
        described["size"] = value(entry, "byte_size")
        if kind == "enum":
            described["values"] = enumerators(entry)
        # What is inside FILE and its like is the C library's affair, and changes with its version.
        elif not name.startswith("_"):
            described["fields"] = list(self._fields(entry, name, 0))

    def _fields(self, entry: Entry, owner: str, start: int) -> Iterator[AbiField]:
        """The members of a nameless struct or union count as its parent's, as they do in C."""
        for member in (child for child in entry.iter_children() if tag(child) == "member"):
            offset = start + (value(member, "data_member_location") or 0)
            if not (name := value(member, "name")):
                yield from self._fields(target(member), owner, offset)
                continue
            spelling = self.add(target(member), f"{owner}.{name}")
            size = self.table[spelling]["size"]
            yield {"name": name, "offset": offset, "size": size, "type": spelling}

    def _anonymous(self, entry: Entry) -> str:
        names = (value(child, "name") for child in entry.iter_children())
        return f"with {' '.join(filter(None, names)) or 'nothing'}"
