"""Packages from conda-forge."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from llamaship.config.pins import LockedPackage, ToolchainPin
from llamaship.errors import ShipError
from llamaship.loader._messages.urls import without_secrets
from llamaship.process import relevant_lines, started


def install(packages: Sequence[LockedPackage], prefix: Path, licenses: Path) -> None:
    # A private download folder: nothing unpacked by an earlier run escapes the hash check.
    downloads = prefix.with_name("downloads")
    subdir = next((package.subdir for package in packages if package.subdir != "noarch"), "noarch")
    _call(
        "install",
        "installing the toolchain",
        packages=[package.model_dump() for package in packages],
        subdir=subdir,
        prefix=str(prefix),
        downloads=str(downloads),
    )
    for package in packages:
        stem = f"{package.name}-{package.version}-{package.build}"
        for found in downloads.glob(f"**/{stem}*/*/licenses"):
            shutil.copytree(found, licenses / package.name, dirs_exist_ok=True)
    shutil.rmtree(downloads)
    # These records hold the channel's URL with its password.
    shutil.rmtree(prefix / "conda-meta")


def solve(pin: ToolchainPin) -> tuple[LockedPackage, ...]:
    systems = {
        "linux": {"__glibc": pin.glibc, "__linux": "3.10", "__unix": "0"},
        "macos": {"__osx": "13.0", "__unix": "0"},
        "windows": {"__win": "10"},
    }
    # rattler's own cache would keep the channel's URL with its password.
    with tempfile.TemporaryDirectory() as cache:
        found = _call(
            "solve",
            "solving the toolchain",
            specs=pin.specs,
            alone=pin.alone,
            subdir=pin.subdir,
            system=systems[pin.machine[0]],
            cache=cache,
        )
    packages = map(LockedPackage.model_validate, found)
    return tuple(sorted(packages, key=lambda package: package.name))


def _call(name: str, what: str, **arguments: object) -> Any:
    channel = os.environ.get("LLAMASHIP_CONDA_CHANNEL") or "conda-forge"
    command = [sys.executable, "-P", str(Path(__file__).with_name("rattler_call.py")), name]
    pipe = subprocess.PIPE
    with started(command, stdin=pipe, stdout=pipe, stderr=pipe) as child:
        output, errors = child.communicate(json.dumps(arguments | {"channel": channel}).encode())
    if child.returncode:
        lines = errors.decode(errors="replace").splitlines()
        raise ShipError(f"{what} failed with status {child.returncode}:\n{relevant_lines(lines)}")
    answer = json.loads(output)
    if "error" in answer:
        # A channel that is no URL is quoted whole, and the benchmark stores this text.
        cause = without_secrets(answer["error"]).replace(channel, channel.rpartition("@")[2])
        raise ShipError(f"{what} failed: {cause}")
    return answer["result"]
