"""The lists by which a script finds a flat archive and its hash.

GitHub Pages cannot redirect, and the archives of a site there are on another host. So what has
the same address on every site is a short text that names them.
"""

from collections.abc import Sequence

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.loader._fetch.site import file_url
from llamaship.publish.catalog import FlatArchive, Release, newest


def flat_archives(release_dir: ReleaseDir) -> list[FlatArchive]:
    return [
        FlatArchive(
            name=package.file,
            sha256=release_dir.hashes[package.file],
            platform=package.platform,
            part="cpu" if "core" in package.parts else package.parts[0],
        )
        for package in release_dir.manifest.packages
        if package.kind == "flat" and package.file in release_dir.hashes
    ]


def address_lists(releases: Sequence[Release]) -> dict[str, str]:
    """For the releases of one name. A list has one release's archives, so none are ever mixed."""
    texts = {}
    for platform in sorted({archive.platform for r in releases for archive in r.flat}):
        having = [r for r in releases if any(archive.platform == platform for archive in r.flat)]
        choices: dict[str, Release | None] = {release.version: release for release in having}
        choices["latest"] = newest(having)
        for label, release in choices.items():
            texts[f"flat/{releases[0].name}/{label}/{platform}.txt"] = _list(release, platform)
    return texts


def _list(release: Release | None, platform: str) -> str:
    if release is None:
        return "# Every release is yanked.\n"
    yanked = "" if release.yanked is None else ", yanked"
    lines = [f"# {release.label}, llama.cpp {release.commit}{yanked}"]
    for archive in release.flat:
        if archive.platform == platform:
            # Relative where it can be, so that a folder can be moved or mirrored.
            address = file_url(release.name, release.version, release.assets, archive.name)
            lines.append(f"{archive.part} {archive.sha256} {address}")
    return "\n".join([*lines, ""])
