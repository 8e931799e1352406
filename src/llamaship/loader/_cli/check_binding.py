"""`check-binding`: imports a ctypes or cffi binding with a stand-in for our libraries."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import importlib.util
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

from .._binding import llama_cpp as _llama_cpp
from .._binding.abi import Comparison
from .._binding.cffi_binding import Declaring, add_declarations, recording
from .._binding.stand_in import StandIn, compare, is_our_library, read_abi
from .._errors import UsageError
from .._fetch.site import Site
from .._find.components import find_core
from .._release import NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._binding.types import Abi


def check_binding(module: str, site: Site | None) -> dict[str, Any]:
    core = find_core()
    # Importing it loads the runtime.
    from .. import auto

    sys.meta_path.remove(auto._guard)
    # As with `python -m`, a module in the current folder is found.
    sys.path.insert(0, os.getcwd())
    if module.endswith(".py") and os.path.isfile(module):
        sys.path.insert(0, os.path.dirname(os.path.abspath(module)))
        module = os.path.basename(module).removesuffix(".py")
    found = _compare(module, read_abi(core.path(_llama_cpp.ABI)))
    advice = None
    if not found.functions and not found.structs:
        raise UsageError(f"importing {module} declares no function or struct of llama.cpp")
    if found.differences and site:
        advice = _fitting_release(module, site, core.descriptor["platform"])
        site.remember(unless_known=True)
    elif found.differences and module.partition(".")[0] == _llama_cpp.PACKAGE:
        version = _llama_cpp.installed_version(sys.modules[_llama_cpp.PACKAGE].__path__[0])
        advice = _llama_cpp.advice(core.root, version)
    return {
        "module": module,
        "commit": core.descriptor["commit"],
        "functions": found.functions,
        "structs": len({name for _, name in found.structs}),
        "constants": found.constants,
        "differences": found.differences,
        "notes": found.notes,
        "advice": advice,
    }


def _fitting_release(module: str, site: Site, platform: str) -> str:
    tried = set()
    for release in site.releases():
        if release["yanked"] is None:
            files = {file["name"]: file for file in site.manifest(release)["files"]}
            # Not by commit: a patch may change the ABI.
            if (file := files.get(f"abi/{platform}.json")) and file["sha256"] not in tried:
                tried.add(file["sha256"])
                with open(site.file(release, file), "rb") as described:
                    if not _compare(module, json.load(described)).differences:
                        return f"{NAME} {release['version']} fits {module}."
    return f"No release of {NAME} on that site fits {module}."


def _compare(module: str, abi: Abi) -> Comparison:
    package = module.partition(".")[0]
    adapted = package == _llama_cpp.PACKAGE
    kept = set(sys.modules)
    ffis: list[Declaring] = []

    def own() -> list[str]:
        return [name for name in sys.modules if name.partition(".")[0] == package]

    def declare(library: StandIn) -> list[dict[str, Any]]:
        # A module beside the binding's may hold its declarations, and must run again too.
        for name in {*own(), *(n for n, found in sys.modules.copy().items() if _declares(found))}:
            del sys.modules[name]
        ffis.clear()
        with _standing_in(library), recording(ffis), contextlib.redirect_stdout(sys.stderr):
            importlib.import_module(module)
            for name in filter(importlib.util.find_spec, _llama_cpp.DECLARING if adapted else ()):
                importlib.import_module(name)
        names = {*own(), *(n for n in sys.modules.keys() - kept if _declares(sys.modules[n]))}
        return [vars(sys.modules[name]) for name in sorted(names)]

    if package == __name__.partition(".")[0] or package in sys.stdlib_module_names:
        raise UsageError(f"{module} is not a binding")
    try:
        comparison = compare(abi, declare)
        for ffi in ffis:
            add_declarations(comparison, ffi)
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot import {module}: {type(error).__name__}: {error}") from None
    return _llama_cpp.excused(comparison) if adapted else comparison


def _declares(module: object) -> bool:
    values = getattr(module, "__dict__", {}).values()
    return any(issubclass(type(value), StandIn | Declaring) for value in values)


@contextlib.contextmanager
def _standing_in(library: StandIn) -> Iterator[None]:
    real = ctypes.CDLL
    loader = ctypes.cdll

    class Opener(ctypes.CDLL):
        def __new__(cls, name: Any, *arguments: Any, **options: Any) -> Any:
            return library if is_our_library(name) else real(name, *arguments, **options)

    ctypes.CDLL = Opener  # type: ignore[misc]
    ctypes.cdll = ctypes.LibraryLoader(Opener)
    try:
        yield
    finally:
        ctypes.CDLL = real  # type: ignore[misc]
        ctypes.cdll = loader
