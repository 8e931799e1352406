"""Uploads a release's npm and NuGet packages, each with its ecosystem's own client."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.errors import InputError

_KEY = "NUGET_API_KEY"


def packages_in_order(release: ReleaseDir, kind: str) -> list[Path]:
    """Each comes after those that it needs: a GPU's after the core's, and after its own pieces."""
    packages = [package for package in release.manifest.packages if package.kind == kind]
    if not packages:
        raise InputError(f"{release.folder} has no package for {kind}")
    cores = [package for package in packages if "core" in package.parts]
    others = [package for package in reversed(packages) if package not in cores]
    return [release.verified(package.file) for package in (*cores, *others)]


def publish_to_npm(file: Path, url: str | None) -> bool:
    """npm finds the credentials, or the workflow's identity for trusted publishing."""
    where = [f"--registry={url}"] if url else []
    # npm refuses to make a pre-release the latest.
    tag = ["--tag=next"] if re.search(r"-\d+\.\d+\.\d+-", file.name) else []
    return _run("npm", ["publish", str(file.absolute()), *where, *tag])


def push_to_nuget(file: Path, url: str | None) -> bool:
    """Without an address, the client takes the `defaultPushSource` of its settings."""
    where = ["--source", url] if url else []
    key = ["--api-key", os.environ[_KEY]] if os.environ.get(_KEY) else []
    return _run("dotnet", ["nuget", "push", str(file.absolute()), *where, *key])


def _run(client: str, arguments: Sequence[str]) -> bool:
    if not (program := shutil.which(client)):
        raise InputError(f"this needs {client}, which is not on PATH")
    return subprocess.run([program, *arguments], check=False).returncode == 0


CLIENTS: dict[str, Callable[[Path, str | None], bool]] = {
    "npm": publish_to_npm,
    "nuget": push_to_nuget,
}
