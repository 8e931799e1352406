"""Packages from conda-forge."""

import asyncio
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import rattler
from rattler import exceptions

from llamaship.config.pins import LockedPackage, ToolchainPin
from llamaship.errors import ShipError


def install(packages: Sequence[LockedPackage], prefix: Path, licenses: Path) -> None:
    # A private download folder: nothing unpacked by an earlier run escapes the hash check.
    downloads = prefix.with_name("downloads")
    subdir = next((package.subdir for package in packages if package.subdir != "noarch"), "noarch")
    try:
        asyncio.run(
            rattler.install(
                [_record(package) for package in packages],
                prefix,
                cache_dir=downloads,
                platform=rattler.Subdir(subdir),
                execute_link_scripts=False,
                show_progress=False,
            )
        )
    except (exceptions.InstallerError, exceptions.IoError) as error:
        raise ShipError(f"installing the toolchain failed: {error}") from None
    for package in packages:
        stem = f"{package.name}-{package.version}-{package.build}"
        for found in downloads.glob(f"**/{stem}*/*/licenses"):
            shutil.copytree(found, licenses / package.name, dirs_exist_ok=True)
    shutil.rmtree(downloads)


def solve(pin: ToolchainPin) -> tuple[LockedPackage, ...]:
    records = _solve(pin, pin.specs)
    for spec in pin.alone:
        records += [r for r in _solve(pin, [spec]) if rattler.MatchSpec(spec).matches(r)]
    packages = []
    for record in sorted(records, key=lambda record: record.name.normalized):
        if record.sha256 is None:
            raise ShipError(f"the channel gives no SHA-256 for {record.file_name}")
        package = LockedPackage(
            name=record.name.normalized,
            version=str(record.version),
            build=str(record.build),
            subdir=record.subdir,
            format="conda" if record.file_name.endswith(".conda") else "tar.bz2",
            sha256=record.sha256.hex(),
        )
        packages.append(package)
    return tuple(packages)


def _solve(pin: ToolchainPin, specs: Sequence[str]) -> list[rattler.RepoDataRecord]:
    systems = {
        "linux": {"__glibc": pin.glibc, "__linux": "3.10", "__unix": "0"},
        "macos": {"__osx": "13.0", "__unix": "0"},
        "windows": {"__win": "10"},
    }
    machine = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in systems[pin.machine[0]].items()
    ]
    try:
        subdirs = [rattler.Subdir(pin.subdir), rattler.Subdir("noarch")]
        return asyncio.run(
            rattler.solve([_channel()], specs, platforms=subdirs, virtual_packages=machine)
        )
    except Exception as error:  # rattler's errors share no base class
        raise ShipError(f"solving the toolchain failed: {error}") from None


def _channel() -> rattler.Channel:
    return rattler.Channel(os.environ.get("LLAMASHIP_CONDA_CHANNEL") or "conda-forge")


def _record(package: LockedPackage) -> rattler.RepoDataRecord:
    file = f"{package.name}-{package.version}-{package.build}.{package.format}"
    channel = _channel().base_url
    record = rattler.PackageRecord(
        package.name,
        package.version,
        rattler.BuildString(package.build),
        0,
        package.subdir,
        sha256=bytes.fromhex(package.sha256),
    )
    return rattler.RepoDataRecord(record, file, f"{channel}{package.subdir}/{file}", channel)
