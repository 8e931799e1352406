class LlamaRuntimeError(RuntimeError):
    """The base of this package's errors."""


class LoadError(LlamaRuntimeError):
    """No runtime could be loaded, or not the one that was asked for."""


class ModelError(LlamaRuntimeError):
    """A model did not open. `kind` is missing, truncated, pre-gguf or invalid."""

    def __init__(self, message: str, kind: str = "invalid") -> None:
        super().__init__(message)
        self.kind = kind


class InferenceError(LlamaRuntimeError):
    """A model could not do what was asked of it."""


class FetchError(LlamaRuntimeError):
    """A runtime could not be fetched. Only the command line sees this and the next."""


class UsageError(LlamaRuntimeError):
    """An argument is wrong."""


class FallbackWarning(RuntimeWarning):
    """A GPU goes unused, or the best variant did not work, so something slower is in use."""
