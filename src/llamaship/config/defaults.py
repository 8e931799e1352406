"""The built-in matrix, pins and recipes, and `llamaship init`."""

import re
import shutil
from pathlib import Path

from llamaship.errors import InputError

MATRIX_FILE = "build_matrix.yaml"

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package; a checkout has them at its root.
DEFAULTS = _PACKAGE / "defaults" if (_PACKAGE / "defaults").is_dir() else _PACKAGE.parents[1]

_RECIPE = """\
# Extends the built-in recipe of the same name: write only what differs.
format_version: 1
extends: {name}

# Options for {scope}, as NAME: value.
cmake:
"""
_SCOPES = {"common": "the core and every module", "core": "the core", "cpu": "every CPU module"}


def write_project(folder: Path, name: str | None = None) -> list[Path]:
    pins = [Path("pins", pin.name) for pin in sorted((DEFAULTS / "pins").iterdir())]
    recipes = {
        Path("recipes", f"{recipe}.yaml"): _RECIPE.format(name=recipe, scope=scope)
        for recipe, scope in _SCOPES.items()
    }
    files = [Path(MATRIX_FILE), *pins, *recipes]
    if taken := [str(file) for file in files if (folder / file).exists()]:
        raise InputError(f"init would overwrite {', '.join(taken)}; nothing was written")
    for file in files:
        (folder / file).parent.mkdir(exist_ok=True)
        if file in recipes:
            (folder / file).write_text(recipes[file], encoding="utf-8")
        else:
            shutil.copyfile(DEFAULTS / file, folder / file)
    if name:
        matrix = folder / MATRIX_FILE
        renamed = re.sub(rb"(?m)^name: \S+", f"name: {name}".encode(), matrix.read_bytes())
        matrix.write_bytes(renamed)
    return files
