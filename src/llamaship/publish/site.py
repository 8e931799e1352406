"""Adding a release to a site, and yanking one, wherever the site is kept."""

import hashlib
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from packaging.version import Version

from llamaship.artifacts.manifest import Manifest
from llamaship.errors import InputError, ShipError
from llamaship.loader._fetch.site import INDEX
from llamaship.publish.bundle import Bundle, payload
from llamaship.publish.catalog import Catalog, Release, newest
from llamaship.publish.pages import GENERATOR, HOME, pages
from llamaship.publish.statuses import dropped

NEW_VERSION = "A released file never changes: raise `version` in the matrix, and release again."

_JEKYLL_HOMES = ("index.md", "README.md")


class Destination(Protocol):
    # Where the site is found, if nobody has said otherwise.
    url: str

    def held(self) -> AbstractContextManager[None]:
        """Around the reading and the writing."""

    def read(self, path: str) -> bytes | None: ...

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


def publish(
    bundle: Bundle, site: Destination, url: str | None = None, *, draft: bool = False
) -> Outcome:
    with site.held():
        before = _catalog(site)
        release = bundle.release
        old = before.find(release.name, release.version)
        published = old if old and not old.draft else None
        if published and payload(_manifest(site, published)) != payload(bundle.manifest):
            raise ShipError(f"{published.label} is published with other files. {NEW_VERSION}")
        # Reports may differ between runs that give the same wheels and archives.
        stored = None if published and published.manifest != release.manifest else bundle
        release = published or release.model_copy(
            update={"assets": site.assets(release), "draft": draft}
        )
        earlier = [
            other
            for other in before.releases
            if other.name == release.name and other is not old and (draft or not other.draft)
            if other.yanked is None and Version(other.version) < Version(release.version)
        ]
        drops = dropped(_manifest(site, earlier[0]), bundle.manifest) if earlier else []
        after = before.with_release(release).model_copy(update={"url": url or before.url})
        site.write(_changes(site, before, after), stored, old)
    return Outcome(release, url=after.url or site.url, is_new=not published, dropped=drops)


def prepare(site: Destination, name: str, version: str) -> str:
    """Checks all that can be checked before a release is built. Returns the site's address."""
    with site.held():
        catalog = _catalog(site)
        if (old := catalog.find(name, version)) and not old.draft:
            raise ShipError(f"{old.label} is published already. {NEW_VERSION}")
        site.rehearse(version)
    return catalog.url or site.url


def yank(site: Destination, name: str, version: str, reason: str | None) -> Release | None:
    """With no reason at all, takes a yank back. Returns the release that an install now gets."""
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
    return newest(release for release in after.releases if release.name == name)


def _catalog(site: Destination) -> Catalog:
    if (data := site.read(INDEX)) is not None:
        return Catalog.parse(data, site.url)
    if site.read("simple/index.html") is not None:
        raise InputError(f"{site.url} has an index in simple/ but no {INDEX}; it would be lost")
    return Catalog()


def _manifest(site: Destination, release: Release) -> Manifest:
    path = f"{release.folder}/{release.manifest.name}"
    if hashlib.sha256(data := site.read(path) or b"").hexdigest() != release.manifest.sha256:
        raise ShipError(f"{site.url}/{path} is missing or has changed; put the published file back")
    return Manifest.model_validate_json(data)


def _changes(site: Destination, before: Catalog, after: Catalog) -> dict[str, bytes | None]:
    wanted = pages(after, after.url or site.url)
    gone = dict.fromkeys(pages(before, "").keys() - wanted.keys())
    # The site may be a part of someone's own.
    home = next(filter(None, map(site.read, (HOME, *_JEKYLL_HOMES))), None)
    if home and GENERATOR.encode() not in home:
        del wanted[HOME]
    return {**wanted, **gone}
