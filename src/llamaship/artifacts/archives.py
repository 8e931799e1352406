"""Writes reproducible wheels, zips and tars. It ships with the PEP 517 backend, on Python 3.10."""

import base64
import csv
import gzip
import hashlib
import io
import tarfile
import time
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path

# 1980, the earliest time that a wheel can hold.
EPOCH = 315532800


def file_mode(name: str) -> int:
    return 0o755 if "lib" in Path(name).parts[:-1] else 0o644


def write_wheel(
    path: Path, files: Mapping[str, bytes], info: Mapping[str, bytes], *, compress: bool = True
) -> None:
    # A variant's label may follow.
    name, version, _, _, platforms, *_ = path.stem.split("-")
    folder = f"{name}-{version}.dist-info"
    # Pure and binary wheels share one package folder, so all go to the same place.
    wheel = ["Wheel-Version: 1.0", "Generator: llamaship", "Root-Is-Purelib: false"]
    wheel += [f"Tag: py3-none-{platform}" for platform in platforms.split(".")]
    members = dict(sorted(files.items()))
    members |= {f"{folder}/{name}": data for name, data in sorted(info.items())}
    members[f"{folder}/WHEEL"] = "\n".join([*wheel, ""]).encode()
    record = io.StringIO()
    rows = [(name, _record_hash(data), len(data)) for name, data in members.items()]
    csv.writer(record, lineterminator="\n").writerows([*rows, (f"{folder}/RECORD", "", "")])
    write_zip(path, members | {f"{folder}/RECORD": record.getvalue().encode()}, compress=compress)


def write_zip(
    path: Path,
    members: Mapping[str, bytes],
    *,
    compress: bool = True,
    mode: Callable[[str], int] = file_mode,
    level: int = 6,
) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            member = zipfile.ZipInfo(name, time.gmtime(EPOCH)[:6])
            # Unix, also on Windows.
            member.create_system = 3
            member.external_attr = (0o100000 | mode(name)) << 16
            member.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            archive.writestr(member, data, compresslevel=level)


def write_tar(
    path: Path,
    members: Mapping[str, bytes],
    *,
    mode: Callable[[str], int] = file_mode,
    level: int = 6,
) -> None:
    with (
        gzip.GzipFile(path, "wb", compresslevel=level, mtime=EPOCH) as packed,
        tarfile.open(fileobj=packed, mode="w") as archive,
    ):
        for name, data in sorted(members.items()):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            member.mode = mode(name)
            member.mtime = EPOCH
            archive.addfile(member, io.BytesIO(data))


def _record_hash(data: bytes) -> str:
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
