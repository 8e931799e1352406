"""All that is particular to llama-cpp-python."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import json
import os
import re

from .._errors import LoadError
from .._find.layout import CORE, locate
from .._release import NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .abi import Comparison
    from .stand_in import StandIn

DISTRIBUTION = "llama-cpp-python"
PACKAGE = "llama_cpp"
# The modules that declare functions and structs.
DECLARING = (f"{PACKAGE}.llama_cpp", f"{PACKAGE}.mtmd_cpp")
ABI = "share/abi.json"
PINNED = "share/binding.json"
_MOST_SHOWN = 10
# The binding has these mistakes against its own commit, up to 0.3.38 at least.
_KNOWN = {
    "llama_opt_params": "has 40 bytes, but 48 in C",
    "llama_opt_params.optimizer_type": "is missing; in C it is at offset 40",
}


def admit(spec: Any, root: str) -> None:
    """Raises if that module of the binding, which is about to run, is for another ABI."""
    if spec.name not in DECLARING:
        return
    pinned = read_json(locate(root, PINNED))
    path = spec.origin or ""
    if pinned.get("modules", {}).get(spec.name) == hashlib.sha256(_bytes(path)).hexdigest():
        return
    comparison = _compare(spec, root)
    if not comparison.differences:
        return
    lines = [f"\n  {name} {how}" for name, how in comparison.differences.items()]
    if len(lines) > _MOST_SHOWN:
        more = f"\n  and {len(lines) - _MOST_SHOWN} more: `{NAME} check-binding {PACKAGE}`"
        lines[_MOST_SHOWN:] = [more]
    version = installed_version(os.path.dirname(path))
    raise LoadError(
        f"{DISTRIBUTION} {version or 'here'} is made for another llama.cpp than this runtime's:"
        f"{''.join(lines)}\n{advice(root, version)}"
    )


def _compare(spec: Any, root: str) -> Comparison:
    from .stand_in import compare, read_abi

    try:
        helpers: Any = importlib.import_module(f"{PACKAGE}._ctypes_extensions")
    except ImportError:
        raise LoadError(f"this {DISTRIBUTION} is too old to check. {advice(root, None)}") from None
    code = spec.loader.get_code(spec.name)
    real = helpers.load_shared_library

    def declare(library: StandIn) -> list[dict[str, Any]]:
        namespace = {"__name__": spec.name, "__package__": PACKAGE, "__file__": spec.origin}
        helpers.load_shared_library = lambda *_: library
        try:
            exec(code, namespace)
        finally:
            helpers.load_shared_library = real
        return [namespace]

    return excused(compare(read_abi(locate(root, ABI)), declare))


@contextlib.contextmanager
def libraries_from(folder: str) -> Iterator[None]:
    """For a module of the binding that looks for its library only in the binding's own folder."""
    helpers: Any = importlib.import_module(f"{PACKAGE}._ctypes_extensions")
    real = helpers.load_shared_library
    helpers.load_shared_library = lambda name, own: real(name, type(own)(folder))
    try:
        yield
    finally:
        helpers.load_shared_library = real


def excused(comparison: Comparison) -> Comparison:
    if _KNOWN.items() <= comparison.differences.items():
        for name in _KNOWN:
            mistake = comparison.differences.pop(name)
            comparison.notes[name] = f"{mistake}: a known mistake; do not call llama_opt_init"
    return comparison


def installed_version(folder: str) -> str | None:
    found = re.search(rb'__version__ = "([\w.]+)"', _bytes(os.path.join(folder, "__init__.py")))
    return found[1].decode() if found else None


def advice(root: str, version: str | None) -> str:
    """Which binding fits this runtime, and which release fits that version of the binding."""
    from .._find.origin import FETCHED, own_site

    own = read_json(locate(root, CORE))
    fits = read_json(locate(root, PINNED)).get("version")
    wanted = f"{DISTRIBUTION}=={fits}" if fits else f"a binding of llama.cpp {own['commit'][:9]}"
    text = f"This runtime, {NAME} {own['version']}, fits {wanted}"
    if version and version == fits:
        return f"{text} as it was published; reinstall that."
    if release := read_json(os.path.join(root, FETCHED)).get("bindings", {}).get(version):
        return f"{text}. {NAME} {release} fits {version}: fetch it with --version {release}."
    site = own_site() or "SITE"
    if version:
        constraints = f"{site}/constraints/{NAME}/{DISTRIBUTION}-{version}.txt"
        text += f". If the site has a release for {version}, `pip install -c {constraints}` gets it"
    return f"{text}. `{NAME} check-binding {PACKAGE} --from {site}` names the release that fits."


def _bytes(path: str) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""


def read_json(path: str) -> Any:
    try:
        return json.loads(_bytes(path))
    except ValueError:
        return {}
