"""Loads the build of llama.cpp that suits this machine. Importing this package does nothing."""

from ._errors import FallbackWarning, InferenceError, LlamaRuntimeError, LoadError, ModelError
from ._load.runtime import Runtime, load
from ._release import VERSION as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._model.model import Model

__all__ = [
    "FallbackWarning",
    "InferenceError",
    "LlamaRuntimeError",
    "LoadError",
    "Model",
    "ModelError",
    "Runtime",
    "__version__",
    "load",
]


def __getattr__(name: str) -> object:
    # A binding that only wants the libraries loaded does not pay for Model's imports.
    if name == "Model":
        from ._model.model import Model

        return Model
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
