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
from llamaship.config.project import Project
from llamaship.errors import InputError, ShipError
from llamaship.loader._host import describe_system
from llamaship.smoke.packaged import native_platform


def install(dist: Path, folder: Path) -> dict[str, str]:
    """Returns what the job needs to know. The folder appears only once the runtime has passed."""
    release_dir = ReleaseDir(dist)
    folder = folder.absolute()
    platform = native_platform(release_dir)
    manifest = release_dir.manifest
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder")
    package = manifest.name.replace("-", "_")
    entries = {entry.variant: entry for entry in manifest.entries if entry.platform == platform}
    loader = release_dir.verified(f"{package}-{manifest.version}-py3-none-any.whl").absolute()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        tree = Path(scratch, "runtime")
        for part in ("core", *(entry.part for entry in entries.values())):
            write_files(tree, release_dir.tree(platform, part))
        # The release's own loader, straight from its wheel.
        environment = os.environ | {"PYTHONPATH": str(loader), f"{package.upper()}_DIR": str(tree)}
        # A GPU that does not work is only left unused, as the loader would leave it.
        on_cpu = {f"{package.upper()}_GPU": "none"}
        for arguments, settings in ((["selftest"], on_cpu), (["doctor", "--json"], {})):
            command = [sys.executable, "-P", "-m", package, *arguments]
            done = subprocess.run(
                command,
                env=environment | settings,
                capture_output=True,
                errors="replace",
                check=False,
            )
            if done.returncode:
                raise ShipError(
                    f"the runtime does not work here: {done.stdout}{done.stderr}".strip()
                )
        if folder.exists():
            folder.rmdir()
        tree.rename(folder)
    report = json.loads(done.stdout)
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


def release_key(project: Project, variants: Sequence[str]) -> str:
    """Changes whenever `release` could give other files."""
    host = describe_system()
    code = Path(__file__).parents[1]
    folders = project.pins, project.root / "recipes", DEFAULTS / "recipes"
    key = digest(
        project.matrix.model_dump(),
        sorted(variant.name for variant in project.for_platform().select(variants)),
        [folder_hashes(folder) for folder in folders],
        [folder_hashes(code, pattern) for pattern in ("**/*.py", "**/*.html", "native/**/*")],
    )
    return f"llamaship-{host['os']}-{host['arch']}-{key[:32]}"
