"""The action's steps: the key of a cached release, and its runtime in a folder for later steps."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.stage import write_files
from llamaship.cache import digest, folder_hashes
from llamaship.config.defaults import DEFAULTS
from llamaship.config.pin_files import BUILT_IN_PINS
from llamaship.config.project import Project
from llamaship.errors import InputError, ShipError
from llamaship.loader._find.system import describe_system
from llamaship.smoke.packaged import native_platform


def install(dist: Path, folder: Path) -> dict[str, str]:
    """Returns what the job needs to know. The folder appears only once the runtime has passed."""
    release = ReleaseDir(dist)
    folder = folder.absolute()
    platform = native_platform(release)
    manifest = release.manifest
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder")
    package = manifest.name.replace("-", "_")
    entries = {entry.variant: entry for entry in manifest.entries if entry.platform == platform}
    loader = release.verified(f"{package}-{manifest.version}-py3-none-any.whl").absolute()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        tree = Path(scratch, "runtime")
        for component in ("core", *(entry.part for entry in entries.values())):
            write_files(tree, release.tree(platform, component))
        # The release's own loader, straight from its wheel.
        environment = os.environ | {"PYTHONPATH": str(loader), f"{package.upper()}_DIR": str(tree)}
        command = [sys.executable, "-P", "-m", package]
        # A GPU that does not work is only left unused, as the loader would leave it.
        _run([*command, "selftest"], environment | {f"{package.upper()}_GPU": "none"})
        report = json.loads(_run([*command, "doctor", "--json"], environment))
        if folder.exists():
            folder.rmdir()
        tree.rename(folder)
    return {
        "runtime-dir": str(folder),
        "lib-dir": str(folder / "lib"),
        "include-dir": str(folder / "include"),
        "loader-wheel": str(loader),
        "variable": f"{package.upper()}_DIR",
        "commit": manifest.commit,
        "cpu": report["cpu"],
        "gpu": report["gpu"] or "",
        "status": entries[report["cpu"]].status,
    }


def _run(command: Sequence[str], env: dict[str, str]) -> str:
    done = subprocess.run(command, env=env, capture_output=True, errors="replace", check=False)
    if done.returncode:
        raise ShipError(f"the runtime does not work here: {done.stdout}{done.stderr}".strip())
    return done.stdout


def release_key(project: Project, variants: Sequence[str]) -> str:
    """Changes whenever `release` could give other files."""
    host = describe_system()
    code = Path(__file__).parents[1]
    folders = project.pins.own, BUILT_IN_PINS, project.root / "recipes", DEFAULTS / "recipes"
    key = digest(
        project.matrix.model_dump(),
        sorted(variant.name for variant in project.for_platform().select(variants)),
        [folder_hashes(folder) for folder in folders],
        [folder_hashes(code, pattern) for pattern in ("**/*.py", "**/*.html", "native/**/*")],
    )
    return f"llamaship-{host['os']}-{host['arch']}-{key[:32]}"
