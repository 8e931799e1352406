"""Compilers and build tools from conda-forge, locked by hash."""

import asyncio
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import rattler
import yaml
from rattler import exceptions

from llamaship.cache import Cache, digest
from llamaship.config.schema import LockedPackage, ToolchainPin
from llamaship.errors import InputError, ShipError

# The oldest machine that the tools themselves must run on.
_BUILD_MACHINE = {"__glibc": "2.17", "__linux": "3.10", "__unix": "0"}


@dataclass(frozen=True)
class Toolchain:
    folder: Path
    triple: str

    @property
    def bin(self) -> Path:
        return self.folder / "prefix" / "bin"

    @property
    def licenses(self) -> Path:
        return self.folder / "licenses"

    def tool(self, name: str) -> Path:
        """One of GCC's or binutils' programs."""
        return self.bin / f"{self.triple}-{name}"


def toolchain_key(pin: ToolchainPin) -> str:
    return digest(pin.triple, sorted(package.model_dump_json() for package in pin.packages))[:16]


def install_toolchain(pin: ToolchainPin, cache: Cache) -> Toolchain:
    if not pin.packages:
        raise InputError("the toolchain pin lists no packages; run `llamaship lock`")

    def make(entry: Path) -> None:
        # A private download folder: nothing unpacked by an earlier run escapes the hash check.
        downloads = entry / "downloads"
        records = [_record(package) for package in pin.packages]
        with cache.progress.task(f"install the toolchain ({len(records)} packages)"):
            try:
                asyncio.run(
                    rattler.install(
                        records,
                        entry / "prefix",
                        cache_dir=downloads,
                        execute_link_scripts=False,
                        show_progress=False,
                    )
                )
            except (exceptions.InstallerError, exceptions.IoError) as error:
                raise ShipError(f"installing the toolchain failed: {error}") from None
        for package in pin.packages:
            stem = f"{package.name}-{package.version}-{package.build}"
            for found in downloads.glob(f"**/{stem}*/*/licenses"):
                shutil.copytree(found, entry / "licenses" / package.name, dirs_exist_ok=True)
        shutil.rmtree(downloads)
        # conda-forge's specs add only an RPATH into the toolchain to GCC's own.
        for specs in entry.glob("prefix/lib/gcc/*/*/specs"):
            specs.unlink()

    return Toolchain(cache.entry("toolchains", toolchain_key(pin), make, rehash=False), pin.triple)


def solve_toolchain(pin: ToolchainPin) -> str:
    """The text of the pin, with the newest packages that meet its specs."""
    machine = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in _BUILD_MACHINE.items()
    ]
    try:
        subdirs = [rattler.Subdir(pin.subdir), rattler.Subdir("noarch")]
        records = asyncio.run(
            rattler.solve([_channel()], pin.specs, platforms=subdirs, virtual_packages=machine)
        )
    except Exception as error:  # rattler's errors share no base class
        raise ShipError(f"solving the toolchain failed: {error}") from None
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
        packages.append(package.model_dump(exclude_defaults=True))
    data = pin.model_dump(mode="json") | {"packages": packages}
    text = yaml.safe_dump(data, sort_keys=False, default_flow_style=None, width=200)
    return f"# `llamaship lock` writes `packages` from `specs`.\n{text}"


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
