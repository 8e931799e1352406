"""`load()`: turns libggml's report into a Runtime, warnings or an error."""

from __future__ import annotations

import _thread
import ctypes
import os

from .._errors import FallbackWarning, LoadError
from .._find.components import Component, find_core
from .._find.layout import named_folder
from .._release import NAME
from .asking import ask
from .libraries import open_core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_lock = _thread.allocate_lock()
_loaded: Runtime | None = None
if hasattr(os, "register_at_fork"):
    # A child would get a runtime that is half loaded, and locks that nobody releases.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Runtime:
    """The llama.cpp of this process."""

    __slots__ = ("_core", "_report", "_shim", "commit", "cpu", "gpu", "gpu_devices", "lib_dir")

    def __init__(self, core: Component, shim: ctypes.CDLL, report: dict[str, Any]) -> None:
        self.cpu: str = report["cpu"]
        self.gpu: str | None = report["gpu"]
        self.gpu_devices: tuple[str, ...] = tuple(report["gpu_devices"])
        self.lib_dir = core.path("lib")
        self.commit: str = report["commit"]
        self._core = core
        self._shim = shim
        self._report = report

    def __repr__(self) -> str:
        return f"<{NAME} cpu={self.cpu} gpu={self.gpu} commit={self.commit[:9]}>"


def load() -> Runtime:
    """Detects, chooses and loads. Later calls, from any thread, return the same runtime."""
    global _loaded  # noqa: PLW0603
    with _lock:
        if _loaded:
            return _loaded
        _loaded = _load_whole()
    for message in _loaded._report["warnings"]:
        import warnings

        warnings.warn(message, FallbackWarning, stacklevel=2)
    return _loaded


def _load_whole() -> Runtime:
    """A `fetch` may put another runtime in the folder's place meanwhile."""
    while True:
        before = _fetched_folder()
        try:
            return _load()
        except LoadError:
            if _fetched_folder() == before:
                raise


def _fetched_folder() -> tuple[int, int] | None:
    try:
        status = os.stat(named_folder() or "")
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns


def _load() -> Runtime:
    core = find_core()
    shim = open_core(core)
    report = ask(shim)
    if not report["cpu"] or report["error"]:
        raise LoadError(report["error"] or "this process has loaded a module by itself already")
    return Runtime(core, shim, report)
