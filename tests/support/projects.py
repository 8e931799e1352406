"""A whole project, for tests that edit a line of the built-in matrix, a recipe or a pin."""

import shutil

import pytest

from llamaship.config.defaults import DEFAULTS, MATRIX_FILE

PINS = "source.yaml", "model.yaml", "*-reference.json", "toolchain-*.yaml"
RECIPE = """\
# Extends the built-in recipe of the same name.
format_version: 1
extends: {}

# Tests put their options here.
cmake:
"""


def write_project(folder):
    shutil.copyfile(DEFAULTS / MATRIX_FILE, folder / MATRIX_FILE)
    (folder / "pins").mkdir(exist_ok=True)
    for pattern in PINS:
        for pin in (DEFAULTS / "pins").glob(pattern):
            shutil.copyfile(pin, folder / "pins" / pin.name)
    (folder / "recipes").mkdir(exist_ok=True)
    for name in ("common", "core", "cpu"):
        (folder / "recipes" / f"{name}.yaml").write_text(RECIPE.format(name), encoding="utf-8")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, with a whole project that inherits nothing."""
    root = tmp_path / "project"
    root.mkdir()
    monkeypatch.chdir(root)
    write_project(root)
    return root
