"""Importing this loads the runtime and points llama-cpp-python at it."""

import os
import sys

from ._runtime import load

runtime = load()

if "llama_cpp" in sys.modules and os.environ.get("LLAMA_CPP_LIB_PATH") != runtime.lib_dir:
    import warnings

    warnings.warn(
        f"llama_cpp was imported before {__name__} and keeps its own libraries; swap the imports",
        RuntimeWarning,
        stacklevel=2,
    )

os.environ["LLAMA_CPP_LIB_PATH"] = os.environ["MTMD_CPP_LIB"] = runtime.lib_dir
