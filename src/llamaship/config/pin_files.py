"""Where each of a project's pins is: in its own pins/, or else among the built-in ones."""

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from llamaship.config.defaults import DEFAULTS
from llamaship.errors import InputError

BUILT_IN_PINS = DEFAULTS / "pins"
SOURCE_FILE = "source.yaml"
_INHERITED = "toolchain-*.yaml", "model.yaml", "*-reference.json"


@dataclass(frozen=True)
class PinFiles:
    """`pins / name` is the file to read. `own` need not exist."""

    own: Path

    def __truediv__(self, name: str) -> Path:
        path = self.own / name
        if os.path.lexists(path) or not self._inherits(name):
            return path
        if (misnamed := path.with_suffix(".yml")).exists():
            raise InputError(f"{misnamed}: would not be read; name it {name}")
        return BUILT_IN_PINS / name

    def _inherits(self, name: str) -> bool:
        # A project that has lost its source's pin must not build another llama.cpp.
        if name == SOURCE_FILE:
            return not self.own.is_dir()
        is_inherited = any(fnmatchcase(name, pattern) for pattern in _INHERITED)
        return is_inherited and (BUILT_IN_PINS / name).exists()
