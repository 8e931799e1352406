"""Uploads the runtime's own wheels to a package index, with twine."""

import graphlib
import importlib.util
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from email.parser import BytesParser
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from llamaship.artifacts.release_dir import WHEEL_PREFIX, ReleaseDir
from llamaship.errors import InputError, ShipError

MEBIBYTE = 1 << 20


def upload_order(release: ReleaseDir) -> list[Path]:
    """Each wheel comes after all that it requires. The binding's name is not ours to upload."""
    names = [name for name in release.hashes if name.endswith(".whl") and "/" not in name]
    wheels: dict[str, list[Path]] = {}
    for name in names:
        if not name.startswith(WHEEL_PREFIX):
            wheels.setdefault(parse_wheel_filename(name)[0], []).append(release.verified(name))
    graph = {
        name: [other for other in wheels if any(other in _requires(file) for file in files)]
        for name, files in wheels.items()
    }
    return [
        file for name in graphlib.TopologicalSorter(graph).static_order() for file in wheels[name]
    ]


def _requires(wheel: Path, *, in_extras: bool = False) -> set[str]:
    with zipfile.ZipFile(wheel) as archive:
        data = archive.read("-".join(wheel.name.split("-")[:2]) + ".dist-info/METADATA")
    asked = map(Requirement, BytesParser().parsebytes(data).get_all("Requires-Dist", []))
    return {canonicalize_name(r.name) for r in asked if ("extra" in str(r.marker)) == in_extras}


def unpacked_names(wheels: Sequence[Path]) -> list[str]:
    """Those that an extra asks for, and that whoever owns them on the index can supply."""
    packed = {str(parse_wheel_filename(wheel.name)[0]) for wheel in wheels}
    return sorted({name for wheel in wheels for name in _requires(wheel, in_extras=True)} - packed)


def check_wheels(wheels: Sequence[Path], limit: int) -> None:
    """An index keeps what it has taken, so all that it might refuse is looked at first."""
    if parse_wheel_filename(wheels[0].name)[1].local:
        raise InputError(
            "a package index takes no version with a +; change `version` in the matrix"
        )
    large = [wheel for wheel in wheels if wheel.stat().st_size > limit * MEBIBYTE]
    if large:
        lines = [
            f"\n  {wheel.name} has {wheel.stat().st_size / MEBIBYTE:.1f} MiB" for wheel in large
        ]
        raise ShipError(
            f"nothing was uploaded, as the index takes {limit} MiB a file:{''.join(lines)}\n"
            "Ask the index for a higher limit, and give it with --size-limit."
        )


def upload(wheel: Path, url: str | None) -> bool:
    """twine finds the credentials, or the workflow's identity for trusted publishing."""
    if not importlib.util.find_spec("twine"):
        raise InputError('this needs twine: pip install "twine>=6.1"')
    # With --skip-existing, twine would pass over another build's wheel of the same name.
    where = ["--repository-url", url] if url else []
    command = [sys.executable, "-m", "twine", "upload", "--non-interactive", *where, str(wheel)]
    return subprocess.run([*command, "--disable-progress-bar"], check=False).returncode == 0
