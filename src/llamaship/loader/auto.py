"""Importing this loads the runtime, points llama-cpp-python at it, and checks its ABI."""

from __future__ import annotations

import os
import sys

from ._runtime import load

runtime = load()


class _Guard:
    """Sees each import, and finds no module. A program that never imports the binding is free."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if (
            name.startswith("llama_cpp.")
            and os.environ.get("LLAMA_CPP_LIB_PATH") == runtime.lib_dir
        ):
            from ._llama_cpp import admit

            admit(name, os.path.dirname(runtime.lib_dir))


_guard = _Guard()
# Our wheel of the binding sets this, and then imports this module before it opens a library.
if "llama_cpp" in sys.modules and not hasattr(sys.modules["llama_cpp"], "_brings_its_runtime"):
    if os.environ.get("LLAMA_CPP_LIB_PATH") == runtime.lib_dir:
        # A parent process passed the setting on.
        _guard.find_spec("llama_cpp.llama_cpp")
    else:
        import warnings

        warnings.warn(
            f"llama_cpp was imported before {__name__} and keeps its own libraries; "
            "swap the imports",
            RuntimeWarning,
            stacklevel=2,
        )

os.environ["LLAMA_CPP_LIB_PATH"] = os.environ["MTMD_CPP_LIB"] = runtime.lib_dir
sys.meta_path.insert(0, _guard)
