"""What a platform ships for those who use no Python: flat archives and packages."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from llamaship.artifacts.manifest import Package
from llamaship.cache import Cache
from llamaship.config.project import Project
from llamaship.package.flat import flatten, write_flat_archive
from llamaship.package.maven import compiled_class, jar_file, write_jar
from llamaship.package.npm import write_npm
from llamaship.package.nuget import write_nuget
from llamaship.package.offers import Offer, offers
from llamaship.package.release import PlatformRelease
from llamaship.toolchain import own_pin, runs_here

# A package, and what writes it to a path.
_Planned = tuple[Package, Callable[[Path], None]]


@contextmanager
def writing_packages(
    project: Project, release: PlatformRelease, folder: Path, cache: Cache
) -> Iterator[list[Package]]:
    """The files are whole when the block ends. Compressing them goes on beside it."""
    planned = [*_flat_archives(project, release), *_ecosystem_packages(project, release, cache)]
    with ThreadPoolExecutor() as pool:
        jobs = []
        for package, write in planned:
            path = folder / package.file
            path.parent.mkdir(parents=True, exist_ok=True)
            jobs.append(pool.submit(write, path))
        yield [package for package, _ in planned]
        for job in jobs:
            job.result()


def _flat_archives(project: Project, release: PlatformRelease) -> Iterator[_Planned]:
    """One with the core and every CPU module, and one for each part that unpacks over that."""
    platform = release.platform.name
    version = project.matrix.version
    stem = f"flat/{project.name}-{version}-{platform}-flat"
    base = ("core", *(c.entry.part for c in release.variants if c.entry.backend == "cpu"))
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
        files = flatten((release.parts[part] for part in parts), project.package)
        yield package, partial(write_flat_archive, files=files)


def _ecosystem_packages(
    project: Project, release: PlatformRelease, cache: Cache
) -> Iterator[_Planned]:
    """Each file is named as its client would name it."""
    found = offers(project, release)
    for offer in found:
        nuget = _listed(offer, "nuget", f"nuget/{offer.name}.{offer.version}.nupkg")
        npm = _listed(offer, "npm", f"npm/{offer.name}-{offer.version}.tgz")
        yield nuget, partial(write_nuget, offer=offer)
        yield npm, partial(write_npm, offer=offer, project=project)
    if not (group := project.matrix.packages.maven_group):
        return
    if not runs_here(own_pin("jdk")):
        cache.progress.note("No jar is made here, as the pinned JDK is for Linux x86-64.")
        return
    base = found[0]
    jar = _listed(base, "maven", jar_file(group, base))
    unpacker = compiled_class(project, cache)
    write = partial(write_jar, offer=base, group=group, package=project.package, unpacker=unpacker)
    yield jar.model_copy(update={"name": f"{group}:{base.name}"}), write


def _listed(offer: Offer, kind: str, file: str) -> Package:
    return Package(
        kind=kind,
        platform=offer.platform.name,
        parts=offer.parts,
        file=file,
        name=offer.name,
        version=offer.version,
    )
