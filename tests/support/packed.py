"""Packages of stand-in files, for any platform, and a way to read packages back."""

import tarfile
import zipfile

from llamaship.artifacts.descriptors import roles
from llamaship.artifacts.manifest import Entry
from llamaship.cache import Cache
from llamaship.package.packages import writing_packages
from llamaship.package.release import Checked, PlatformRelease
from llamaship.progress import Progress

RUNNER = "llama_runtime-runner"


def members(path):
    """Each file's mode and content."""
    if path.suffix in (".nupkg", ".jar"):
        with zipfile.ZipFile(path) as zipped:
            return {
                member.filename: (member.external_attr >> 16 & 0o777, zipped.read(member))
                for member in zipped.infolist()
            }
    with tarfile.open(path) as packed:
        return {member.name: (member.mode, packed.extractfile(member).read()) for member in packed}


def stand_in_packages(project, platform_name, folder, **backends):
    """Writes them, with a variant for each keyword, and returns them as the manifest lists them."""
    platform = next(p for p in project.matrix.platforms if p.name == platform_name)

    def checked(variant, backend):
        entry = Entry(platform=platform_name, variant=variant, backend=backend, core="", module="")
        names = [f"lib/{variant}.so", f"components/{entry.part}.json", f"licenses/{variant}/a.txt"]
        return Checked(entry, None, {name: name.encode() for name in names})

    core = [*roles(project, platform).values(), "components/core.json", "include/lrt.h"]
    release = PlatformRelease(
        platform=platform,
        core={name: name.encode() for name in core},
        variants=[checked(*pair) for pair in backends.items()],
        tools=checked("tools", "tools"),
    )
    folder.mkdir(exist_ok=True)
    with writing_packages(project, release, folder, Cache.of_user(Progress())) as packages:
        return packages


def read_back(release, platform):
    entries = release.manifest.variants
    variants = [Checked(entry, None, release.tree(platform.name, entry.part)) for entry in entries]
    return PlatformRelease(platform, release.tree(platform.name, "core"), variants)
