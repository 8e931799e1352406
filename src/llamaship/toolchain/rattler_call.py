"""One call of rattler, as a program that reads its arguments and prints its answer as JSON.

rattler's threads cannot be stopped, and abort a Python that shuts down while one of them is still
handing over a result. So this process ends without shutting down.
"""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any

import rattler


async def install(
    channel: str, packages: list[dict[str, str]], subdir: str, prefix: str, downloads: str
) -> None:
    await rattler.install(
        [_record(package, rattler.Channel(channel).base_url) for package in packages],
        Path(prefix),
        cache_dir=Path(downloads),
        platform=rattler.Subdir(subdir),
        execute_link_scripts=False,
        show_progress=False,
    )


def _record(package: dict[str, str], channel: str) -> rattler.RepoDataRecord:
    file = "{name}-{version}-{build}.{format}".format_map(package)
    record = rattler.PackageRecord(
        package["name"],
        package["version"],
        rattler.BuildString(package["build"]),
        0,
        package["subdir"],
        sha256=bytes.fromhex(package["sha256"]),
    )
    return rattler.RepoDataRecord(record, file, f"{channel}{package['subdir']}/{file}", channel)


async def solve(
    channel: str,
    specs: list[str],
    alone: list[str],
    subdir: str,
    system: dict[str, str],
    cache: str,
) -> list[dict[str, str]]:
    machine = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in system.items()
    ]
    gateway = rattler.Gateway(cache_dir=Path(cache))

    async def solved(wanted: list[str]) -> list[rattler.RepoDataRecord]:
        return await rattler.solve(
            [rattler.Channel(channel)],
            wanted,
            gateway=gateway,
            platforms=[rattler.Subdir(subdir), rattler.Subdir("noarch")],
            virtual_packages=machine,
        )

    records = await solved(specs)
    for spec in alone:
        records += [r for r in await solved([spec]) if rattler.MatchSpec(spec).matches(r)]
    return [_package(record) for record in records]


def _package(record: rattler.RepoDataRecord) -> dict[str, str]:
    if record.sha256 is None:
        raise ValueError(f"the channel gives no SHA-256 for {record.file_name}")
    return {
        "name": record.name.normalized,
        "version": str(record.version),
        "build": str(record.build),
        "subdir": record.subdir,
        "format": "conda" if record.file_name.endswith(".conda") else "tar.bz2",
        "sha256": record.sha256.hex(),
    }


def main(name: str) -> None:
    call: Any = {"install": install, "solve": solve}[name]
    try:
        answer = {"result": asyncio.run(call(**json.load(sys.stdin)))}
    except Exception as error:  # rattler's errors share no base class
        answer = {"error": str(error)}
    print(json.dumps(answer), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
