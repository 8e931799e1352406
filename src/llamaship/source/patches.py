"""Applies a pin's patches to a copy of its tree."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from llamaship.config.pins import Patch
from llamaship.errors import InputError, ShipError
from llamaship.process import run_logged
from llamaship.source.git import new_repository


def read_patch(patch: Patch, root: Path, package: Path) -> bytes:
    """`package` holds the patches that came in the binding's package."""
    try:
        data = ((package if patch.in_package else root) / patch.file).read_bytes()
    except OSError as error:
        home = "the package's folder of patches" if patch.in_package else "the project"
        raise InputError(
            f"cannot read the patch {patch.file} in {home}: {error.strerror}"
        ) from None
    if (found := hashlib.sha256(data).hexdigest()) != patch.sha256:
        raise InputError(
            f"the patch {patch.file} has the SHA-256 {found}, but pins/source.yaml says "
            f"{patch.sha256}. If it was meant to change, run `llamaship pin` again."
        )
    return data


def apply_patches(
    source: Path, patches: Sequence[tuple[str, bytes]], copy: Path, scratch: Path, log: Path
) -> None:
    """`patches` are names and contents."""
    shutil.copytree(source, copy, symlinks=True)
    git = new_repository(scratch / "git", log)
    # The result must not depend on the user's settings, nor on the tree's line-ending rules.
    (scratch / "git" / "info").mkdir(exist_ok=True)
    attributes = "* -text -filter -ident -working-tree-encoding\n"
    (scratch / "git" / "info" / "attributes").write_text(attributes)
    # node-llama-cpp applies its patches with --ignore-whitespace, and so they may need it.
    command = [*git, "--work-tree=.", "apply", "--ignore-whitespace", "--whitespace=nowarn"]
    env = os.environ | {"LC_ALL": "C"}
    for name, data in patches:
        (scratch / "patch").write_bytes(data)
        try:
            run_logged(f"Applying {name}", [*command, scratch / "patch"], log, cwd=copy, env=env)
        except ShipError as error:
            hint = "To go without the binding's and the old pin's patches, pin with --no-patches."
            raise ShipError(f"{error}\n{hint}") from None
