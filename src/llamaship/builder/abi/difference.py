"""How one ABI description differs from another, and which changes break a binding of the first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from llamaship.loader._binding.abi import DESCRIPTIVE
from llamaship.loader._binding.types import Abi, AbiFunction, AbiType


@dataclass(frozen=True)
class Change:
    name: str
    text: str
    breaks: bool
    # For an enumerator that has another value: its enumeration.
    renumbered_in: str | None = None


def differences(old: Abi, new: Abi) -> list[Change]:
    found = [*_functions(old, new), *_structs(old, new), *_constants(old, new)]
    return sorted(found, key=lambda change: not change.breaks)


def _shape(abi: Abi, described: AbiType | AbiFunction) -> object:
    """What a caller depends on. A struct's fields are compared once, under its own name."""
    types = abi["types"]
    facts = dict(described)
    if isinstance(parameters := facts.get("parameters"), list):
        spellings = [str(facts["returns"]), *parameters]
        return [_shape(abi, types[spelling]) for spelling in spellings], facts["variadic"]
    if facts["kind"] in ("struct", "union"):
        return facts["name"]
    inner = facts.get("to") or facts.get("of")
    kind = "int" if facts["kind"] == "enum" else facts["kind"]
    return kind, facts.get("size"), inner and _shape(abi, types[str(inner)])


def _functions(old: Abi, new: Abi) -> Iterator[Change]:
    for name in sorted(old["functions"].keys() | new["functions"].keys()):
        before = old["functions"].get(name)
        after = new["functions"].get(name)
        if not before or not after:
            yield Change(name, "is removed" if before else "is added", breaks=bool(before))
        elif _shape(old, before) != _shape(new, after) or _reordered(before, after):
            same = before["declaration"] == after["declaration"]
            text = f"was {before['declaration']}, and is {after['declaration']}"
            text = "takes or returns a type that has changed" if same else text
            yield Change(name, text, breaks=True)
        elif before["declaration"] != after["declaration"]:
            yield Change(name, f"is now declared as {after['declaration']}", breaks=False)


def _reordered(before: AbiFunction, after: AbiFunction) -> bool:
    """Parameters of one type that have changed places."""
    first, second = (re.findall(r"(\w+)[,)]", f["declaration"]) for f in (before, after))
    return first != second and sorted(first) == sorted(second)


def _structs(old: Abi, new: Abi) -> Iterator[Change]:
    first, second = (
        {t["name"]: t for t in abi["types"].values() if "fields" in t} for abi in (old, new)
    )
    for name in sorted(first.keys() | second.keys()):
        before = first.get(name)
        after = second.get(name)
        if not before or not after:
            text = "is removed, or opaque" if before else "is added"
            yield Change(name, text, breaks=bool(before))
            continue
        resized = before["size"] != after["size"]
        notes = [f"had {before['size']} bytes, and has {after['size']}"] if resized else []
        was, now = ({field["name"]: field for field in t["fields"]} for t in (before, after))
        notes += [f"loses {field}" for field in was if field not in now]
        notes += [f"gains {f} at offset {now[f]['offset']}" for f in now if f not in was]
        moved = []
        respelled = []
        for field in (field for field in was if field in now):
            ours = was[field]
            theirs = now[field]
            change = f"changes {field} from {ours['type']} to {theirs['type']}"
            if _shape(old, old["types"][ours["type"]]) != _shape(new, new["types"][theirs["type"]]):
                same = ours["type"] == theirs["type"]
                notes.append(f"has {field}, whose type has changed" if same else change)
            elif ours["type"] != theirs["type"]:
                respelled.append(change)
            if ours["offset"] != theirs["offset"]:
                moved.append(f"{field} ({ours['offset']} to {theirs['offset']})")
        if moved:
            notes.append(f"moves {', '.join(moved)}")
        if notes:
            yield Change(name, "; ".join(notes), breaks=True)
        if respelled:
            yield Change(name, "; ".join(respelled), breaks=False)


def _constants(old: Abi, new: Abi) -> Iterator[Change]:
    enumerations = {
        name: described.get("name")
        for described in new["types"].values()
        for name in described.get("values", ())
    }
    for name in sorted(old["constants"].keys() | new["constants"].keys()):
        before = old["constants"].get(name)
        after = new["constants"].get(name)
        if before is None:
            yield Change(name, f"is added, as {after}", breaks=False)
        elif before != after:
            text = "is removed" if after is None else f"was {before}, and is {after}"
            yield Change(name, text, not name.endswith(DESCRIPTIVE), enumerations.get(name))
