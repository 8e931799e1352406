"""Opens the core's libraries, by absolute path."""

from __future__ import annotations

import ctypes
import os

from .._errors import LoadError
from .._find.components import Component
from .._find.layout import CORE
from .._find.system import describe_system, platform_mismatch
from .._release import NAME, VERSION

_DEEPBIND: int = getattr(os, "RTLD_DEEPBIND", 0)


def role(core: Component, name: str) -> str:
    """The path of the core's llama, mtmd, shim or runner."""
    try:
        return core.path(core.descriptor["roles"][name])
    except (KeyError, TypeError, AttributeError):
        raise _damaged(core) from None


def _damaged(core: Component) -> LoadError:
    return LoadError(f"{core.path(CORE)} is damaged. Reinstall the runtime.")


def require_fitting(core: Component) -> None:
    """A runtime and its loader are one release. An older core is known by its probe."""
    try:
        mismatch = platform_mismatch(describe_system(), core.descriptor)
        is_older = "probe" in core.descriptor["roles"]
    except (KeyError, TypeError, AttributeError):
        raise _damaged(core) from None
    if mismatch:
        raise LoadError(f"the runtime in {core.root} {mismatch}")
    if core.version != VERSION or is_older:
        wanted = f"{NAME}=={core.version}"
        raise LoadError(f"the runtime in {core.root} needs its own loader; install {wanted}")


def open_core(core: Component) -> ctypes.CDLL:
    """Returns the shim."""
    require_fitting(core)
    mode = binding_mode()
    try:
        for name in core.files:
            if name.endswith(".so"):
                _check_whole(core.path(name))
        # First and by path, so that no other libllama of that file name is taken for it.
        open_library(role(core, "llama"), mode)
        if mode & _DEEPBIND:
            # A binding that opened it later would not ask for the same protection.
            open_library(role(core, "mtmd"), mode)
        return open_library(role(core, "shim"), mode)
    except (OSError, ValueError) as error:
        from .._find.damage import with_damage

        cause = f"cannot open the core: {error}. Reinstall the runtime."
        raise LoadError(with_damage(cause)) from None


def binding_mode() -> int:
    """Another package's ggml in the global scope would capture the calls between our libraries.

    RTLD_DEEPBIND prevents that. It also bypasses a replaced malloc, so it is used only then.
    Windows and macOS bind each call to the library that was linked, and musl has no such mode.
    """
    if not _DEEPBIND:
        return ctypes.RTLD_LOCAL
    process = ctypes.CDLL(None)
    foreign = any(_has_function(process, name) for name in ("ggml_init", "llama_backend_init"))
    return _DEEPBIND if foreign else ctypes.RTLD_LOCAL


def open_library(path: str, mode: int) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(path, mode)
    except UnicodeDecodeError as error:
        # ctypes reads the system's message, which holds the path, as UTF-8.
        raise OSError(bytes(error.object).decode(errors="replace")) from None


def _check_whole(path: str) -> None:
    """Opening a truncated library is a bus error. Its section table, at its end, must be there."""
    with open(path, "rb", buffering=0) as file:
        header = file.read(48)
        if header[:4] == b"\x7fELF" and int.from_bytes(header[40:], "little") > file.seek(0, 2):
            raise OSError(f"{path} is truncated")


def _has_function(library: ctypes.CDLL, name: str) -> bool:
    try:
        return hasattr(library, name)
    except UnicodeDecodeError:
        return False
