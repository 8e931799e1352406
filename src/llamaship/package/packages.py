"""What a platform ships for those who use no Python: flat archives, NuGet and npm packages."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from llamaship.artifacts.manifest import Package
from llamaship.config.project import Project
from llamaship.package.flat import FlatFiles, flatten, write_flat_archive
from llamaship.package.npm import write_npm
from llamaship.package.nuget import write_nuget
from llamaship.package.release import PlatformRelease
from llamaship.package.semver import semver
from llamaship.tables.backends import BACKENDS

# The other GPU modules would make each user of these packages download up to a gigabyte.
_BACKENDS_IN_PACKAGES = ("cpu", *(row.name for row in BACKENDS.values() if row.is_default))

# A package, and what writes it to a path.
_Planned = tuple[Package, Callable[[Path], None]]


@contextmanager
def writing_packages(
    project: Project, release: PlatformRelease, folder: Path
) -> Iterator[list[Package]]:
    """The files are whole when the block ends. Compressing them goes on beside it."""
    planned = [*_flat_archives(project, release), *_ecosystem_packages(project, release)]
    with ThreadPoolExecutor() as pool:
        jobs = []
        for package, write in planned:
            path = folder / package.file
            path.parent.mkdir(exist_ok=True)
            jobs.append(pool.submit(write, path))
        yield [package for package, _ in planned]
        for job in jobs:
            job.result()


def _flat_archives(project: Project, release: PlatformRelease) -> Iterator[_Planned]:
    """One with the core and every CPU module, and one for each part that unpacks over that."""
    platform = release.platform.name
    version = project.matrix.version
    stem = f"flat/{project.name}-{version}-{platform}-flat"
    base = _parts_of(release, ["cpu"])
    archives = {f"{stem}.tar.gz": base}
    archives |= {f"{stem}-{part}.tar.gz": (part,) for part in release.parts if part not in base}
    for file, parts in archives.items():
        package = Package(
            kind="flat",
            platform=platform,
            parts=parts,
            file=file,
            name=project.name,
            version=version,
        )
        yield package, partial(write_flat_archive, files=_files(project, release, parts))


def _ecosystem_packages(project: Project, release: PlatformRelease) -> Iterator[_Planned]:
    platform = release.platform
    name = f"{project.name}-{platform.name}"
    version = semver(project.matrix.version)
    description = f"The libraries of llama.cpp {project.source.commit[:9]} for {platform.name}"
    parts = _parts_of(release, _BACKENDS_IN_PACKAGES)
    files = _files(project, release, parts)
    listed = partial(Package, platform=platform.name, parts=parts, name=name, version=version)
    # Each file is named as its client would name it.
    nuget = listed(kind="nuget", file=f"nuget/{name}.{version}.nupkg")
    npm = listed(kind="npm", file=f"npm/{name}-{version}.tgz")
    yield nuget, lambda path: write_nuget(path, nuget, platform, description, files)
    yield npm, lambda path: write_npm(path, npm, project, platform, description, files)


def _parts_of(release: PlatformRelease, backends: Sequence[str]) -> tuple[str, ...]:
    entries = (checked.entry for checked in release.variants)
    return ("core", *(entry.part for entry in entries if entry.backend in backends))


def _files(project: Project, release: PlatformRelease, parts: Sequence[str]) -> FlatFiles:
    return flatten((release.parts[part] for part in parts), project.package)
