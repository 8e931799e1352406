"""The two kinds of runtime that `install` acts on: a folder, and an environment's wheels."""

from __future__ import annotations

import contextlib
import importlib.metadata
import os
from collections.abc import Sequence
from typing import Any

from .._errors import LoadError
from .._fetch.parts import FetchOptions
from .._fetch.site import Site
from .._find.components import Component, find_components, part_of
from .._find.installing import BINDING, add_wheels, fetch_again, repair_wheels
from .._find.layout import PREFIX, descriptors
from .._find.origin import (
    fetch_record,
    installed_descriptors,
    installed_hash,
    installed_wheels,
    own_site,
    wheels_site,
)
from .._release import NAME, VERSION

Json = dict[str, Any]
Environment = contextlib.AbstractContextManager[dict[str, str]]


class Folder:
    def __init__(self, root: str, trusted: Sequence[str]) -> None:
        self.root = root
        self._trusted = trusted
        self._record = fetch_record(root) or _described(root)
        self.site: str | None = self._record.get("site")
        self.no_site = f"{root} has no record of the site that it came from"
        self.descriptors = [f"components/{part}.json" for part in self._record["parts"]]
        self.release = FetchOptions(
            version=self._record["version"],
            manifest_sha256=self._record.get("manifest_sha256"),
            platform=self._record["platform"],
        )

    def check(self, site: Site) -> None:
        if not self.release.manifest_sha256:
            site.access.require_safe()

    def is_from(self, release: Json, parts: dict[str, Json]) -> bool:
        return self._record.get("core") in (None, parts["core"]["descriptor"]["core"])

    def command(self, extra: str | None, site: Site) -> list[str]:
        """With no extra, the one that repairs."""
        command = fetch_again(self._record | {"site": site.url}, self.root, extra)
        return [*command, *(f"--trusted-host={host}" for host in self._trusted)]

    def environment(self, site: Site) -> Environment:
        return contextlib.nullcontext(dict(os.environ))

    def has(self, extra: str) -> bool:
        parts = find_components()
        if extra == "cpu":
            return any(part.startswith("cpu-") for part in parts)
        extras = {component.descriptor.get("extra") for component in parts.values()}
        return extra in extras or bool(parts.keys() & {extra, f"cpu-{extra}", f"gpu-{extra}"})


def _described(root: str) -> Json:
    """What `fetch` would have recorded of a folder that tar or a package manager made."""
    for flat in (True, False):
        names = descriptors(root, flat=flat)
        parts = set(map(part_of, names))
        for name in names:
            with contextlib.suppress(LoadError, KeyError):
                descriptor = Component(root, name, flat=flat).descriptor
                record = {key: descriptor[key] for key in ("version", "platform", "core")}
                layout = "flat" if flat else "tree"
                return record | {"parts": sorted({"core", *parts}), "layout": layout}
    raise LoadError(
        f"{PREFIX}_DIR names {root}, in which nothing says which runtime it is. "
        f"Get one with `{NAME} fetch --from SITE --to DIR`."
    )


class Wheels:
    def __init__(self) -> None:
        self.site = wheels_site() or own_site()
        self.no_site = "this loader does not know its site"
        self._wheels = installed_wheels()
        self.descriptors = [name for wheel in self._wheels for name in installed_descriptors(wheel)]
        self.release = FetchOptions(version=VERSION)

    def check(self, site: Site) -> None:
        """The hashes come from the site, and neither pip nor uv asks how."""
        site.access.require_safe()

    def is_from(self, release: Json, parts: dict[str, Json]) -> bool:
        published = {wheel["sha256"] for wheel in release["wheels"]}
        return all(installed_hash(wheel) in (None, *published) for wheel in self._wheels)

    def command(self, extra: str | None, site: Site) -> list[str]:
        """With no extra, the one that repairs."""
        return add_wheels(extra, site.url) if extra else repair_wheels(site.url)

    def environment(self, site: Site) -> Environment:
        return site.access.for_installer()

    def has(self, extra: str) -> bool:
        """Where this Python finds it, which may not be where the installer has put it."""
        importlib.invalidate_caches()
        name = extra if extra == BINDING else f"{NAME}-{extra}"
        versions = [found.version for found in importlib.metadata.distributions(name=name)]
        if extra == BINDING:
            return any(f"+{NAME.replace('-', '.')}" in version for version in versions)
        return VERSION in versions
