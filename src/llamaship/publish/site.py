"""Adding a release to a site, and yanking one, wherever the site is kept."""

import contextlib
import dataclasses
import hashlib
import itertools
import json
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from packaging.version import Version

from llamaship.artifacts.manifest import Manifest
from llamaship.errors import InputError, ShipError
from llamaship.loader._fetch.site import INDEX
from llamaship.publish.bundle import EVIDENCE, Bundle, payload
from llamaship.publish.catalog import Catalog, Release, newest
from llamaship.publish.pages import BACKUP, GENERATOR, HOME, pages
from llamaship.publish.statuses import dropped

NEW_VERSION = "A released file never changes: raise `version` in the matrix, and release again."

_JEKYLL_HOMES = ("index.md", "README.md")


class AlreadyPublished(ShipError):
    pass


class Destination(Protocol):
    # Where the site is found, if nobody has said otherwise.
    url: str

    def held(self, *, writing: bool = True) -> AbstractContextManager[None]:
        """Around the reading and the writing."""

    def read(self, path: str) -> bytes | None: ...

    def file_hash(self, release: Release, name: str) -> str | None:
        """Of one of a release's files, as users would get it. None if it is not there."""

    def assets(self, release: Release) -> str | None:
        """The address of the release's files, if they are not kept in the site."""

    def rehearse(self, version: str) -> None:
        """Raises if it could not take a release of that version."""

    def write(
        self, changes: Mapping[str, bytes | None], bundle: Bundle | None, old: Release | None
    ) -> None:
        """Stores the bundle, reads it back, and only then changes the pages; None removes one.

        `old` is what the site has under the bundle's version: the same release, or a draft.
        """


@dataclass(frozen=True)
class Outcome:
    release: Release
    url: str
    is_new: bool
    # Each status that is lower than in the release before.
    dropped: list[str]


@dataclass(frozen=True)
class Yank:
    was_yanked: bool
    # What an install now gets.
    current: Release | None


def publish(
    bundle: Bundle, site: Destination, url: str | None = None, *, draft: bool = False
) -> Outcome:
    with site.held():
        before = _catalog(site)
        release = bundle.release
        old = before.find(release.name, release.version)
        published = old if old and not old.draft else None
        stored = bundle
        if published and published.manifest != release.manifest:
            stored = _shared_files(site, published, bundle)
        release = published or release.model_copy(
            update={"assets": site.assets(release), "draft": draft}
        )
        earlier = [
            other
            for other in before.releases
            if other.name == release.name and other is not old and (draft or not other.draft)
            if other.yanked is None and Version(other.version) < Version(release.version)
        ]
        previous = stored_manifest(site, earlier[0]) if earlier else None
        drops = dropped(previous, bundle.manifest) if previous else []
        after = before.with_release(release).model_copy(update={"url": url or before.url})
        site.write(_changes(site, before, after), stored, old)
    return Outcome(release, url=after.url or site.url, is_new=not published, dropped=drops)


def _shared_files(site: Destination, published: Release, bundle: Bundle) -> Bundle:
    """Reports may differ between runs that give the same wheels and archives."""
    if not (manifest := stored_manifest(site, published)):
        raise ShipError(
            f"the manifest of {published.label} at {site.url} is missing or has changed. "
            "Publish the dist/ that it was published from, which puts it back."
        )
    if payload(manifest) != payload(bundle.manifest):
        raise ShipError(f"{published.label} is published with other files. {NEW_VERSION}")
    hashes = published_hashes(published, manifest).items()
    same = {name: file for name, file in bundle.files.items() if (name, file.sha256) in hashes}
    return dataclasses.replace(bundle, files=same)


def published_hashes(release: Release, manifest: Manifest) -> dict[str, str]:
    """Of each file that the site holds for the release, beside the manifest."""
    metadata = {f"{wheel.name}.metadata": wheel.metadata_sha256 for wheel in release.wheels}
    abis = {file.name: file.sha256 for file in manifest.files if file.name.startswith("abi/")}
    evidence = {EVIDENCE: release.evidence_sha256} if release.evidence_sha256 else {}
    return payload(manifest) | metadata | abis | evidence | release.reports


def verify(site: Destination) -> tuple[int, list[str]]:
    """Returns how many files were checked, and a line for each that is not as it should be."""
    with site.held(writing=False):
        catalog = _catalog(site)
        if not catalog.releases:
            raise InputError(f"{site.url} has no release")
        wanted = _changes(site, catalog, catalog)
        problems = [
            f"{path} is {_difference(found, data or b'', catalog.url or site.url)}"
            for path, data in wanted.items()
            if (found := site.read(path)) != data
        ]
        count = len(wanted)
        for release in catalog.releases:
            if not (manifest := stored_manifest(site, release)):
                problems.append(f"{release.folder}/{release.manifest.name} is missing or damaged")
                continue
            hashes = published_hashes(release, manifest)
            count += 1 + len(hashes)
            problems += [
                f"{release.folder}/{name} is {'missing' if sha256 is None else 'damaged'}"
                for name in hashes
                if (sha256 := site.file_hash(release, name)) != hashes[name]
            ]
    return count, problems


def _difference(found: bytes | None, wanted: bytes, url: str) -> str:
    if found is None:
        return "missing"
    address = f"{url}/".encode()
    if address in wanted and address not in found and not wanted.startswith(found):
        return f"not for {url}, so the site has been moved or the page is damaged"
    return "damaged or out of date"


def prepare(site: Destination, name: str, version: str) -> str:
    """Checks all that can be checked before a release is built. Returns the site's address."""
    with site.held():
        catalog = _catalog(site)
        if (old := catalog.find(name, version)) and not old.draft:
            raise AlreadyPublished(f"{old.label} is published already. {NEW_VERSION}")
        site.rehearse(version)
    return catalog.url or site.url


def yank(site: Destination, name: str, version: str, reason: str | None) -> Yank:
    """With no reason at all, takes a yank back."""
    with site.held():
        before = _catalog(site)
        own = [release for release in before.releases if release.name == name]
        if not (release := before.find(name, version)):
            versions = ", ".join(release.version for release in own[:20]) or "none"
            raise InputError(f"{site.url} has no {name} {version}; its versions are: {versions}")
        # The next `release` would replace a draft, and the yank with it.
        change = {"yanked": reason, "draft": release.draft and reason is None}
        after = before.with_release(release.model_copy(update=change))
        site.write(_changes(site, before, after), None, None)
    current = newest(other for other in after.releases if other.name == name)
    return Yank(was_yanked=release.yanked is not None, current=current)


def _catalog(site: Destination) -> Catalog:
    data = site.read(INDEX)
    if not _is_json(data) and _is_json(backup := site.read(BACKUP)):
        data = backup
    if data is not None:
        return Catalog.parse(data, site.url)
    if site.read("simple/index.html") is not None:
        raise InputError(
            f"{site.url} has an index in simple/ but no {INDEX}, so what it holds is unknown. "
            "Restore that file, or publish each release to a new site."
        )
    return Catalog()


def _is_json(data: bytes | None) -> bool:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(data or b"") is not None
    return False


def stored_manifest(site: Destination, release: Release) -> Manifest | None:
    """None if it is missing or has changed."""
    data = site.read(f"{release.folder}/{release.manifest.name}") or b""
    is_whole = hashlib.sha256(data).hexdigest() == release.manifest.sha256
    return Manifest.model_validate_json(data) if is_whole else None


def _changes(site: Destination, before: Catalog, after: Catalog) -> dict[str, bytes | None]:
    ours = pages(before, before.url or site.url)
    wanted = pages(after, after.url or site.url)
    # The site may be a part of someone's own.
    for path in sorted(wanted.keys() - ours.keys()):
        if site.read(path) not in (None, wanted[path]):
            raise InputError(f"{site.url}/{path} is not llamaship's, and would be lost; move it")
    if _has_own_home(site, ours[HOME]):
        del wanted[HOME], ours[HOME]
    return {**wanted, **dict.fromkeys(ours.keys() - wanted.keys())}


def _has_own_home(site: Destination, ours: bytes) -> bool:
    home = site.read(HOME)
    if home is None:
        return any(map(site.read, _JEKYLL_HOMES))
    # A crash or a full disk leaves our page cut short, or with zeros for some of it or all.
    pairs = itertools.zip_longest(home, ours, fillvalue=0)
    is_remnant = all(found in (0, written) for found, written in pairs)
    return not is_remnant and GENERATOR.encode() not in home
