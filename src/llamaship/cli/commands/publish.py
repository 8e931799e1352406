"""`llamaship publish`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.cli.options import add_dist, add_matrix, project_of
from llamaship.cli.sites import add_site, site_of
from llamaship.cli.terminal import say
from llamaship.errors import InputError, ShipError
from llamaship.loader._errors import UsageError
from llamaship.loader._fetch.site import site_url
from llamaship.publish.bundle import bundled
from llamaship.publish.site import prepare, publish, verify
from llamaship.publish.statuses import require_statuses


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    add_site(parser)
    add_dist(parser)
    parser.add_argument("--url", help="where the site is served, for its constraints files")
    parser.add_argument("--tag", help="of the GitHub release; default: v and the version")
    text = "publish nothing, but set the site up and check that it can take this version"
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--prepare", action="store_true", help=text)
    text = "publish nothing, but check each file of the site against its manifests"
    instead.add_argument("--verify", action="store_true", help=text)


def run(options: Namespace) -> None:
    if options.verify:
        _verify(options)
        return
    project = project_of(options)
    destination = site_of(options, options.tag)
    if options.prepare:
        address = prepare(destination, project.name, project.matrix.version)
        say(f"{address} can take {project.name} {project.matrix.version}")
        return
    dist = ReleaseDir(options.dist)
    try:
        url = options.url and site_url(options.url)
    except UsageError as error:
        raise InputError(f"--url: {error}") from None
    require_statuses(project, dist)
    with bundled(dist) as bundle:
        outcome = publish(bundle, destination, url)
    release = outcome.release
    for line in outcome.dropped:
        say(f"Status dropped: {line}")
    say(f"{release.label} {'is now' if outcome.is_new else 'was already'} at {outcome.url}")
    if not outcome.is_new:
        say("Any of its files that was missing or damaged there is restored.")
    say(f"Manifest SHA-256: {release.manifest.sha256}")
    if release.yanked is not None:
        say("It stays yanked; `llamaship yank --undo` takes that back.")


def _verify(options: Namespace) -> None:
    if options.to and not Path(options.to).expanduser().is_dir():
        raise InputError(f"there is no folder {options.to}")
    count, problems = verify(site_of(options, create=False))
    if problems:
        cure = "Publishing a release again, from its dist/, restores its files and all pages."
        raise ShipError("\n  ".join(["the site is not whole:", *problems]) + f"\n{cure}")
    say(f"The site is whole: {count} files are as they should be.")
