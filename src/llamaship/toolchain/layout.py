"""Gathers a toolkit from the files of unpacked packages."""

from pathlib import Path

from llamaship.config.pins import Layout
from llamaship.errors import InputError


def arrange(layout: Layout, unpacked: Path, folder: Path, section: str) -> None:
    """Moves what `layout` names. `section` is the pin's key for it."""
    for place, patterns in layout.items():
        (folder / place).mkdir(parents=True, exist_ok=True)
        for pattern in patterns:
            if not (files := list(unpacked.glob(pattern))):
                raise InputError(f"{section}.toolkit: no package of the pin holds {pattern}")
            for file in files:
                file.rename(folder / place / file.name)
