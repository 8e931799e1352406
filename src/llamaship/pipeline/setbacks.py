"""Whether a release is worse than the one before it: it gains a trait, or runs fewer cases."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import requests
from packaging.version import Version

from llamaship.artifacts.evidence import BACKEND_OPS
from llamaship.artifacts.manifest import MANIFEST, Manifest, Scope
from llamaship.config.accepted import read_accepted
from llamaship.config.project import Project
from llamaship.errors import ShipError
from llamaship.loader._fetch.site import INDEX, release_folder
from llamaship.progress import Progress

_SECONDS = 30


class Setbacks(NamedTuple):
    # By name: what it does, and which release did not have it.
    traits: dict[str, str]
    losses: list[str]

    @property
    def lines(self) -> list[str]:
        return [*self.traits.values(), *self.losses]


def require_no_setback(project: Project, scope: Scope, dist: Path, progress: Progress) -> None:
    if lines := find_setbacks(project, scope, dist, progress).lines:
        raise ShipError(
            "\n  ".join(["nothing was released, since this commit is a step back:", *lines])
            + "\nPin another commit, or release it all the same:\n  llamaship accept --reason 'WHY'"
        )


def find_setbacks(project: Project, scope: Scope, dist: Path, progress: Progress) -> Setbacks:
    """Those that the project has not accepted."""
    accepted = read_accepted(project.root)
    found = Setbacks({}, [])
    for last in _last_releases(project, dist, progress):
        # A release that does not list its traits is known to have those of its own commit.
        if last.traits is not None or last.commit != project.source.commit:
            for name, does in (scope.traits or {}).items():
                if name not in (last.traits or {}) and name not in accepted.traits:
                    found.traits[name] = f"it has {name}, which {last.version} did not list: {does}"
        if project.source.built_tree not in accepted.fewer_cases:
            before, after = _counts(last.gate_cases), _counts(scope.gate_cases)
            found.losses.extend(
                f"it runs {after[kind]} cases of {kind}, where {last.version} ran {count}"
                for kind, count in before.items()
                if after[kind] < count
            )
    return found._replace(losses=list(dict.fromkeys(found.losses)))


def _counts(cases: Iterable[str]) -> Counter[str]:
    """By kind, since upstream renames architectures and operations without losing any."""

    def kind(case: str) -> str:
        if case.startswith("arch-"):
            return "architectures"
        if case.startswith(f"{BACKEND_OPS}/"):
            return "operations"
        return "weight types and attention" if "/" in case else "encoders and the self-test"

    return Counter(map(kind, cases))


def _last_releases(project: Project, dist: Path, progress: Progress) -> Iterator[Manifest]:
    """The one in dist/, and the newest on the matrix's site, unless they are of a later version."""
    try:
        local = Manifest.model_validate_json((dist / MANIFEST).read_bytes())
    except (OSError, ValueError):
        # `release` itself says what is wrong with a folder that it cannot replace.
        local = None
    if local and _comes_before(project, local.name, local.version):
        yield local
    if site := project.matrix.site:
        try:
            yield from _newest_on(site, project)
        except (requests.RequestException, ValueError, LookupError, TypeError) as error:
            progress.note(f"This release is not compared with the last on {site}: {error}")


def _comes_before(project: Project, name: str, version: str) -> bool:
    return name == project.name and Version(version) <= Version(project.matrix.version)


def _newest_on(site: str, project: Project) -> Iterator[Manifest]:
    index = requests.get(f"{site}/{INDEX}", timeout=_SECONDS)
    if index.status_code == requests.codes.not_found:
        # Nothing has been published yet.
        return
    index.raise_for_status()
    versions = [
        release["version"]
        for release in json.loads(index.content)["releases"]
        if release["yanked"] is None and _comes_before(project, release["name"], release["version"])
    ]
    if versions:
        folder = release_folder(project.name, max(versions, key=Version))
        reply = requests.get(f"{site}/{folder}/{MANIFEST}", timeout=_SECONDS)
        reply.raise_for_status()
        yield Manifest.model_validate_json(reply.content)
