"""Written anew, from the matrix, for each release's wheel."""

NAME = "llama-runtime"
VERSION = "0"
SITE: str | None = None
EXTRAS: tuple[str, ...] = ("cpu",)
