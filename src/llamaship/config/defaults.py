"""Where the built-in matrix, pins and recipes are."""

from pathlib import Path

MATRIX_FILE = "build_matrix.yaml"

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package; a checkout has them at its root.
DEFAULTS = _PACKAGE / "defaults" if (_PACKAGE / "defaults").is_dir() else _PACKAGE.parents[1]
