"""Importing this loads the runtime, points llama-cpp-python at it, and checks its ABI."""

from __future__ import annotations

import os
import sys

from ._installation import is_flat
from ._runtime import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

runtime = load()


def _pointed_here() -> bool:
    return os.environ.get("LLAMA_CPP_LIB_PATH") == runtime.lib_dir


def _admit(spec: Any) -> None:
    from ._binding.llama_cpp import admit

    folder = runtime.lib_dir
    admit(spec, folder if is_flat(folder) else os.path.dirname(folder))


class _Guard:
    """Sees each import. A program that never imports the binding pays for no check."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name.startswith("llama_cpp.") and name.endswith("_cpp") and _pointed_here():
            for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
                if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                    spec.loader = _Checking(spec.loader)  # type: ignore[assignment]
                    return spec
        return None


class _Checking:
    """A finder holds the global import lock, under which the check's imports could deadlock."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: Any) -> Any:
        spec.loader = self._loader
        _admit(spec)
        return self._loader.create_module(spec)


_guard = _Guard()
# Our wheel of the binding imports this module before it gets that far.
_early = sys.modules.get("llama_cpp.llama_cpp")
if _early and not _pointed_here():
    import warnings

    # No variable is set: the binding would pair our libmtmd with its own libllama.
    warnings.warn(
        f"llama_cpp was imported before {__name__} and keeps its own libraries; swap the imports",
        RuntimeWarning,
        stacklevel=2,
    )
else:
    if _early:
        # A parent process passed the setting on.
        _admit(_early.__spec__)
    os.environ["LLAMA_CPP_LIB_PATH"] = os.environ["MTMD_CPP_LIB"] = runtime.lib_dir
sys.meta_path.insert(0, _guard)
