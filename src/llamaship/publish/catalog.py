"""releases.json, from which every other page of a site is derived."""

from collections.abc import Iterable
from typing import Annotated

from packaging.version import Version
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from llamaship.config.fields import FormatVersion, Name, ObjectId, Pep440, Sha256
from llamaship.errors import InputError
from llamaship.loader._fetch.site import INDEX, file_url, release_folder


class _Stored(BaseModel):
    # Keys that a later llamaship has added survive an earlier one's publishing.
    model_config = ConfigDict(frozen=True, extra="allow")


class Listed(_Stored):
    name: str
    size: int
    sha256: Sha256


class Wheel(_Stored):
    name: Annotated[str, Field(pattern=r"^\w+-[\w.+!]+-py3-none-[\w.]+\.whl$")]
    sha256: Sha256
    metadata_sha256: Sha256
    requires_python: str

    @property
    def distribution(self) -> str:
        return self.name.partition("-")[0].replace("_", "-")

    @property
    def platform_tag(self) -> str:
        return self.name.removesuffix(".whl").rpartition("-")[2]


class VariantFile(_Stored):
    """A variant wheel, or the list of a distribution's variants."""

    name: Annotated[str, Field(pattern=r"^variants/\w+-[\w.+!-]+$")]
    sha256: Sha256

    @property
    def distribution(self) -> str:
        return self.name.removeprefix("variants/").partition("-")[0].replace("_", "-")


class FlatArchive(_Stored):
    name: str
    sha256: Sha256
    platform: Name
    # `cpu`, which has the core too, or the part that unpacks over that.
    part: str


class ClientPackage(_Stored):
    """One for NuGet, npm or Maven, with the name and the version that it has there."""

    kind: str
    platform: Name
    name: str
    version: str
    file: str
    has_core: bool


def is_served_by_site(file: str) -> bool:
    """A browser shows a page, and Maven finds a file, only at its own path."""
    return file.startswith("maven/") or file.endswith(".html")


class Release(_Stored):
    name: Name
    version: Pep440
    prerelease: bool
    commit: ObjectId
    # The version of llama-cpp-python that it fits.
    binding: str | None
    # Each NAME==VERSION that it fits. Older loaders read only `binding`, and so match no other's.
    bindings: list[str] = []
    manifest: Listed
    # Of evidence.zip, which the manifest does not list. Older releases lack it.
    evidence_sha256: Sha256 | None = None
    # Where its files are, if not in the site.
    assets: str | None = None
    # The reason, which may be empty.
    yanked: str | None = None
    # `release` put it into dist/site, and may replace it.
    draft: bool = False
    wheels: list[Wheel]
    variants: list[VariantFile] = []
    flat: list[FlatArchive] = []
    packages: list[ClientPackage] = []
    # By its file: the hash of each platform's report.
    reports: dict[str, Sha256] = {}
    # Those of its loader.
    extras: list[str] = []
    # Every name that its wheels may ask for, whether it was packed or not.
    distributions: list[Name]

    @property
    def label(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def folder(self) -> str:
        return release_folder(self.name, self.version)

    def url(self, file: str, site: str) -> str:
        assets = None if is_served_by_site(file) else self.assets
        path = file_url(self.name, self.version, assets, file)
        return path if assets else f"{site}/{path}"


def newest(releases: Iterable[Release]) -> Release | None:
    """What an install gets: nothing yanked, and a pre-release only if there is no other."""
    usable = (release for release in releases if release.yanked is None)
    return max(usable, key=lambda r: (not r.prerelease, Version(r.version)), default=None)


class Catalog(_Stored):
    format_version: FormatVersion = 1
    # The site's own address, if it has been told.
    url: str | None = None
    # Newest first.
    releases: list[Release] = []

    @classmethod
    def parse(cls, data: bytes, site: str) -> "Catalog":
        try:
            catalog = cls.model_validate_json(data.removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
            raise InputError(f"{site}/{INDEX} is damaged or not llamaship's: {cause}") from None
        if not {"format_version", "releases"} <= catalog.model_fields_set:
            raise InputError(f"{site}/{INDEX} is not llamaship's")
        return catalog

    def find(self, name: str, version: str) -> Release | None:
        wanted = name, Version(version)
        return next((r for r in self.releases if (r.name, Version(r.version)) == wanted), None)

    def with_release(self, release: Release) -> "Catalog":
        replaced = self.find(release.name, release.version)
        releases = [release, *(other for other in self.releases if other is not replaced)]
        releases.sort(key=lambda r: (r.name, Version(r.version)), reverse=True)
        return self.model_copy(update={"releases": releases})
