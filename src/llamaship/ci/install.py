"""Puts a release's runtime into a folder, for the steps of a job that follow."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from llamaship.errors import InputError, ShipError
from llamaship.package.parcel import Parcel
from llamaship.smoke.packaged import native_platform
from llamaship.stage import write_files


def install(dist: Path, folder: Path) -> dict[str, str]:
    """Returns what the job needs to know. The folder appears only once the runtime has passed."""
    parcel, folder = Parcel(dist), folder.absolute()
    platform, manifest = native_platform(parcel), parcel.manifest
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder")
    package = manifest.name.replace("-", "_")
    entries = {entry.variant: entry for entry in manifest.entries if entry.platform == platform}
    loader = parcel.verified(f"{package}-{manifest.version}-py3-none-any.whl").absolute()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        tree = Path(scratch, "runtime")
        for part in ("core", *(entry.part for entry in entries.values())):
            write_files(tree, parcel.tree(platform, part))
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
