"""Writes a pure wheel again with more requirements, which only the whole release can tell."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from llamaship.artifacts.archives import write_wheel


def amend(
    wheel: Path, target: Path, requires: Sequence[str], info: Mapping[str, bytes] | None = None
) -> None:
    """`info` holds further files for the .dist-info folder."""
    folder = "-".join(wheel.name.split("-")[:2]) + ".dist-info/"
    with zipfile.ZipFile(wheel) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    files = {name: data for name, data in members.items() if not name.startswith(folder)}
    own = {name.removeprefix(folder): members[name] for name in members.keys() - files.keys()}
    del own["WHEEL"], own["RECORD"]
    headers = own["METADATA"].rstrip(b"\n").split(b"\n")
    added = [f"Requires-Dist: {text}".encode() for text in requires]
    own["METADATA"] = b"\n".join([*headers, *(line for line in added if line not in headers), b""])
    write_wheel(target, files, own | dict(info or {}))
