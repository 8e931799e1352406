"""Signs a component's files with the platform's own command, before any check sees them."""

import os
import shutil
import sys
from pathlib import Path

from llamaship.artifacts.component import Component, File
from llamaship.cache import Cache, digest, file_hash
from llamaship.config.project import Project
from llamaship.errors import ShipError
from llamaship.process import run_logged

KEY_VARIABLE = "LLAMASHIP_SIGNING_KEY"


def signed(component: Component, project: Project, cache: Cache) -> Component:
    """A signature holds its time, so it is made once and kept: each step gets the same bytes."""
    platform = project.platform
    if not (command := platform.sign):
        return component
    label = f"{platform.name}-{component.name}"

    def make(entry: Path) -> None:
        log = cache.log(f"sign-{label}")
        with cache.progress.task(f"sign {component.name}"):
            for file in component.binaries.values():
                copy = Path(shutil.copy(file.path, entry))
                _sign(copy, command, project.root, log)
                if file_hash(copy) == file.sha256:
                    cache.progress.note(f"The signing command left {copy.name} as it was")

    # A script or a certificate that the command names. isfile bears a word that is too long.
    paths = [project.root / word for word in command]
    named = [file_hash(path) for path in paths if os.path.isfile(path)]
    key = digest(component.digest, command, named, os.environ.get(KEY_VARIABLE, ""))
    entry = cache.entry("signed", f"{label}-{key[:16]}", make)
    files = {name: File.at(entry / file.path.name) for name, file in component.binaries.items()}
    return Component(component.name, {**component.files, **files}, component.symbols)


def _sign(file: Path, command: tuple[str, ...], root: Path, log: Path) -> None:
    """No shell is involved. The command sees the whole environment, where its key may be."""
    words = [sys.executable if w == "{python}" else w.replace("{file}", str(file)) for w in command]
    try:
        run_logged(f"Signing {file.name}", words, log, cwd=root)
    except OSError as error:
        raise ShipError(f"the signing command could not start: {error}") from None
    if not file.is_file():
        raise ShipError(f"the signing command removed {file.name}; it must sign the file in place")
