"""What `publish` and `yank` do and print."""

import re
from pathlib import Path

from packaging.version import InvalidVersion, Version

from llamaship.config.project import Project
from llamaship.errors import InputError
from llamaship.loader._errors import UsageError
from llamaship.loader._site import INDEX, site_url
from llamaship.package.parcel import Parcel
from llamaship.publish import site
from llamaship.publish.bundle import bundled
from llamaship.publish.folder import Folder
from llamaship.publish.github import GitHub
from llamaship.publish.statuses import require_statuses
from llamaship.report.summary import printable
from llamaship.report.terminal import TerminalProgress, say

_LONGEST_REASON = 1000


def _destination(
    folder: str | None, github: str | None, tag: str | None, *, create: bool = True
) -> site.Destination:
    if github is not None:
        return GitHub(github, tag, TerminalProgress(), create=create)
    if tag is not None:
        raise InputError("--tag is for --github")
    if not folder or re.match(r"\w\w+://", folder):
        raise InputError("--to takes a folder on this machine; --url says where it is served")
    return Folder(Path(folder), TerminalProgress())


def publish(
    project: Project,
    dist: Path,
    folder: str | None,
    github: str | None,
    tag: str | None,
    url: str | None,
) -> None:
    destination, parcel = _destination(folder, github, tag), Parcel(dist)
    try:
        url = url and site_url(url)
    except UsageError as error:
        raise InputError(f"--url: {error}") from None
    require_statuses(project, parcel)
    with bundled(parcel) as bundle:
        outcome = site.publish(bundle, destination, url)
    release = outcome.release
    for line in outcome.dropped:
        say(f"Status dropped: {line}")
    say(f"{release.label} {'is now' if outcome.is_new else 'was already'} at {outcome.url}")
    say(f"Manifest SHA-256: {release.manifest.sha256}")
    if release.yanked is not None:
        say("It stays yanked; `llamaship yank --undo` takes that back.")


def yank(
    project: Project, version: str, reason: str | None, folder: str | None, github: str | None
) -> None:
    """With no reason at all, takes a yank back."""
    try:
        version = str(Version(version))
    except InvalidVersion:
        raise InputError(f"{version[:100]!r} is not a version") from None
    if reason is not None:
        reason = " ".join(printable(reason).split())
        if len(reason) > _LONGEST_REASON:
            raise InputError(f"the reason is longer than {_LONGEST_REASON} characters")
    destination = _destination(folder, github, None, create=False)
    if folder and destination.read(INDEX) is None:
        raise InputError(f"{folder} has no {INDEX}, so it is not a site")
    current = site.yank(destination, project.name, version, reason)
    state = "is no longer yanked" if reason is None else "is yanked"
    newest = current.version if current else "nothing"
    say(f"{project.name} {version} {state}. An install now gets {newest}.")
