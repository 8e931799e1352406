"""Lays a matrix that `extends: built-in` over the built-in one, which makes it a whole matrix.

It works on the files' nodes, so that a later mistake is still shown where it was typed.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from llamaship.config.defaults import DEFAULTS, MATRIX_FILE
from llamaship.config.document import Document, Node, suggestion
from llamaship.config.mistakes import Mistakes

BUILT_IN = "built-in"
# To replace one of these lists would undo what makes the built-in entry work.
_ADDED_TO = ("needs", "known_faults", "without")
_BY_PLATFORM = ("toolchains", "architectures_on")

# A list's entries, by name.
Entries = dict[str, Node]


def inherit(mistakes: Mistakes) -> Document:
    document = mistakes.document
    own = document.root
    if own.child("extends") is None:
        if own.children and "variants" not in own.children:
            mistakes.add((), f"needs `extends: {BUILT_IN}`, or else a list of all its `variants`")
        return document
    if document.path.samefile(DEFAULTS / MATRIX_FILE):
        raise document.error(("extends",), "this is the built-in matrix, which extends no other")

    base = Document(DEFAULTS / MATRIX_FILE).root
    platforms = _platforms(_by_name(base, "platforms"), mistakes)
    gpu_variants = _gpu_variants(_by_name(base, "gpu_variants"), platforms, mistakes)
    variants = _variants(_by_name(base, "variants"), mistakes)
    lists = {
        "platforms": platforms,
        "variants": variants,
        "gpu_variants": gpu_variants,
        "wheels": _wheels(_by_name(base, "wheels"), variants | gpu_variants, mistakes),
    }
    values = {key: own.holding(list(entries.values())) for key, entries in lists.items()}
    root = replace(own, value=own.children | values, keys=base.keys | own.keys)
    return document.with_root(root)


def _platforms(built_in: Entries, mistakes: Mistakes) -> Entries:
    given = _given("platforms", built_in, mistakes)
    if given is None:
        return built_in
    return _amended({name: entry for name, entry in built_in.items() if name in given}, given)


def _gpu_variants(built_in: Entries, platforms: Entries, mistakes: Mistakes) -> Entries:
    given = _given("gpu_variants", built_in, mistakes)
    chosen = {}
    for name, entry in built_in.items():
        own = given.get(name) if given else None
        if given is not None and own is None:
            continue
        usual = _texts(entry.child("platforms"))
        offered = [platform for platform in usual if platform in platforms]
        if own and own.child("platforms"):
            chosen[name] = _only_on(entry, _texts(own.child("platforms")))
        elif offered:
            chosen[name] = _only_on(entry, offered)
        elif own and given:
            cause = f"{name} needs one of these under `platforms`: {', '.join(usual)}"
            mistakes.add(("gpu_variants", own.row or 0), cause)
            mistakes.unread_names.add(name)
            del given[name]
    return _amended(chosen, given or {})


def _only_on(entry: Node, platforms: Collection[str]) -> Node:
    offered = entry.children["platforms"]
    narrowed = {"platforms": offered.holding([p for p in offered.items if p.text in platforms])}
    return _only_keys(entry.holding(entry.children | narrowed), platforms)


def _only_keys(node: Node, platforms: Collection[str], key: str = "") -> Node:
    if not isinstance(node.value, dict):
        return node
    if key in _BY_PLATFORM:
        return node.holding({name: v for name, v in node.children.items() if name in platforms})
    return node.holding({name: _only_keys(v, platforms, name) for name, v in node.children.items()})


def _variants(built_in: Entries, mistakes: Mistakes) -> Entries:
    given = _given("variants", built_in, mistakes) or {}
    for name, own in given.items():
        place = "variants", own.row or 0
        if own.text:
            mistakes.add(place, "every built-in variant is inherited; `without` leaves some out")
        elif name in built_in and _parent(own) not in ("", _parent(built_in[name])):
            cause = f"{name} is built in, and keeps its parent; give yours another name"
            mistakes.add((*place, "extends"), cause)
    entries = _amended(built_in, given)
    # A new variant ranks just above the built-in one that it comes from.
    order = list(built_in)
    rank = {name: row for row, name in enumerate(order)}
    for name in entries:
        rank.setdefault(name, rank.get(_parent(entries[name]), len(order)))
    return {name: entries[name] for name in sorted(entries, key=rank.__getitem__)}


def _wheels(built_in: Entries, variants: Collection[str], mistakes: Mistakes) -> Entries:
    given = _given("wheels", built_in, mistakes) or {}
    wanted = {
        name: entry
        for name, entry in built_in.items()
        if name in given or all(variant in variants for variant in _texts(entry.child("variants")))
    }
    return _amended(wanted, given)


def _given(key: str, built_in: Entries, mistakes: Mistakes) -> Entries | None:
    """The project's own list, if it has one. Each is a mapping, or a built-in entry's name."""
    node = mistakes.document.root.children.get(key)
    if node is None:
        return None
    # With its last line commented out, a list is empty. It must not come to mean every GPU.
    if not isinstance(node.value, list | None):
        mistakes.add((key,), "must be a list, such as [a, b]")
        return None
    given: Entries = {}
    for row, entry in enumerate(node.items):
        name = entry.text or _name(entry)
        if not name:
            mistakes.add((key, row), "must be a name, or a mapping with a `name`")
        elif name in given:
            mistakes.add((key, row), f"duplicate name {name[:100]!r}")
        elif entry.text and name not in built_in:
            hint = suggestion(name, built_in) or f"; there are {', '.join(built_in)}"
            mistakes.add((key, row), f"{name[:100]!r} is not built in{hint}")
        else:
            given[name] = entry.numbered(row)
    return given


def _amended(built_in: Entries, given: Mapping[str, Node]) -> Entries:
    """The built-in entries keep their order, which is their rank. New ones follow."""
    entries = dict(built_in)
    for name, own in given.items():
        if own.text:
            entries[name] = replace(own, value=built_in[name].value, keys=built_in[name].keys)
        else:
            entries[name] = _merged(built_in[name], own) if name in built_in else own
    return entries


def _merged(base: Node, own: Node, key: str = "") -> Node:
    if own.value is None:
        return base
    if isinstance(base.value, dict) and isinstance(own.value, dict):
        shared = base.value.keys() & own.value.keys()
        merged = {name: _merged(base.value[name], own.value[name], name) for name in shared}
        return replace(own, value=base.value | own.value | merged, keys=base.keys | own.keys)
    if key in _ADDED_TO and isinstance(own.value, list):
        added = [item.numbered(row) for row, item in enumerate(own.items)]
        return own.holding(base.items + added)
    return own


def _by_name(matrix: Node, key: str) -> Entries:
    node = matrix.child(key)
    entries = node.items if node else []
    return {_name(entry): entry.numbered(row) for row, entry in enumerate(entries)}


def _name(entry: Node) -> str:
    node = entry.child("name")
    return node.text if node else ""


def _parent(entry: Node) -> str:
    node = entry.child("extends")
    return node.text if node else ""


def _texts(node: Node | None) -> list[str]:
    return [item.text for item in node.items] if node else []
