"""Importing this loads the runtime, points llama-cpp-python at it, and checks its ABI."""

from __future__ import annotations

import os
import sys

from ._load.libraries import binding_mode, open_library, role
from ._load.runtime import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

runtime = load()


def _pointed_here() -> bool:
    return os.environ.get("LLAMA_CPP_LIB_PATH") == runtime.lib_dir


def _admit(spec: Any) -> None:
    from ._binding.llama_cpp import admit

    admit(spec, runtime._core.root)
    if spec.name == "llama_cpp.mtmd_cpp":
        # Another ggml may have come into the global scope since the runtime was loaded.
        open_library(role(runtime._core, "mtmd"), binding_mode())


class _Guard:
    """Sees each import. A program that never imports the binding pays for no check."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        declares = name.startswith("llama_cpp.") and name.endswith(("_cpp", "._ggml"))
        # The binding imports NumPy, whose wheels may need a newer CPU than ours do.
        if (declares and _pointed_here()) or (name == "numpy" and _is_old_x86()):
            for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
                if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                    spec.loader = _Checking(spec.loader)  # type: ignore[assignment]
                    return spec
        return None


def _is_old_x86() -> bool:
    flags = runtime._report["host"]["cpu_flags"]
    return "sse2" in flags and not {"ssse3", "sse4_2", "popcnt"}.issubset(flags)


class _Checking:
    """A finder holds the global import lock, under which the check's imports could deadlock."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: Any) -> Any:
        if spec.name == "llama_cpp._ggml":
            return self._loader.create_module(spec)
        spec.loader = self._loader
        if spec.name == "numpy":
            from ._binding.numpy_baseline import refuse_newer_numpy

            refuse_newer_numpy()
        else:
            _admit(spec)
        return self._loader.create_module(spec)

    def exec_module(self, module: Any) -> None:
        from ._binding.llama_cpp import libraries_from

        module.__loader__ = module.__spec__.loader = self._loader
        with libraries_from(runtime.lib_dir):
            self._loader.exec_module(module)


def _users_own() -> str | None:
    """A setting that leads to another of our runtimes was only passed on by a parent process."""
    folder = os.environ.get("LLAMA_CPP_LIB_PATH")
    shim = os.path.basename(role(runtime._core, "shim"))
    return folder if folder and not os.path.exists(os.path.join(folder, shim)) else None


def _warn(message: str) -> None:
    import warnings

    warnings.warn(message, RuntimeWarning, stacklevel=3)


_guard = _Guard()
# Our wheel of the binding imports this module before it gets that far.
_early = sys.modules.get("llama_cpp.llama_cpp")
if _early and not _pointed_here():
    # No variable is set: the binding would pair our libmtmd with its own libllama.
    _warn(f"llama_cpp was imported before {__name__} and keeps its own libraries; swap the imports")
elif _own := _users_own():
    _warn(f"LLAMA_CPP_LIB_PATH is set, so llama_cpp uses {_own}. Unset it to use {runtime.lib_dir}")
    os.environ.setdefault("MTMD_CPP_LIB", _own)
else:
    if _early:
        # A parent process passed the setting on.
        _admit(_early.__spec__)
    os.environ["LLAMA_CPP_LIB_PATH"] = os.environ["MTMD_CPP_LIB"] = runtime.lib_dir
sys.meta_path.insert(0, _guard)
