"""Written anew, from the matrix, for each release's wheel."""

NAME = "llama-runtime"
VERSION = "0"
