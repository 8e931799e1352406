"""`llamaship publish`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.ci import github
from llamaship.ci.trigger import read_trigger
from llamaship.cli.options import add_dist, add_matrix, project_if_any, project_of
from llamaship.cli.sites import add_site, site_of
from llamaship.cli.terminal import say
from llamaship.errors import InputError, ShipError
from llamaship.loader._errors import UsageError
from llamaship.loader._fetch.site import site_url
from llamaship.publish.bundle import bundled
from llamaship.publish.github import GitHub
from llamaship.publish.site import AlreadyPublished, prepare, publish, verify
from llamaship.publish.statuses import require_statuses, require_statuses_alone


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    add_site(parser)
    add_dist(parser)
    parser.add_argument("--url", help="where the site is served, for its constraints files")
    parser.add_argument("--tag", help="of the GitHub release; default: v and the version")
    text = "follow the tag or the push that started this job on GitHub Actions"
    parser.add_argument("--in-workflow", action="store_true", help=text)
    text = "publish nothing, but set the site up and check that it can take this version"
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--prepare", action="store_true", help=text)
    text = "publish nothing, but check each file of the site against its manifests"
    instead.add_argument("--verify", action="store_true", help=text)


def run(options: Namespace) -> None:
    if options.in_workflow and not options.github:
        raise InputError("--in-workflow is for --github")
    if options.verify:
        _verify(options)
    elif options.prepare:
        _prepare(options)
    else:
        _publish(options)


def _prepare(options: Namespace) -> None:
    project = project_of(options)
    trigger = read_trigger(project) if options.in_workflow else None
    label = f"{project.name} {project.matrix.version}"
    site = site_of(options, project, options.tag)
    try:
        address = prepare(site, project.name, project.matrix.version)
    except AlreadyPublished:
        if not trigger or trigger.is_tag:
            raise
        say(f"{label} is published already, so there is nothing to release.")
        return
    github.set_outputs({"due": "true"})
    say(f"{address} can take {label}")


def _publish(options: Namespace) -> None:
    project = project_of(options) if options.in_workflow else project_if_any(options)
    trigger = read_trigger(project) if project and options.in_workflow else None
    destination = site_of(options, project, options.tag)
    dist = ReleaseDir(options.dist)
    try:
        url = options.url and site_url(options.url)
    except UsageError as error:
        raise InputError(f"--url: {error}") from None
    if project:
        require_statuses(project, dist)
    else:
        require_statuses_alone(dist)
    if trigger and not trigger.is_tag and isinstance(destination, GitHub):
        destination.tag_commit(dist.manifest.version, trigger.commit)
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
    # Only a site on GitHub can depend on the matrix.
    project = project_if_any(options) if options.github else None
    count, problems = verify(site_of(options, project, create=False))
    if problems:
        cure = "Publishing a release again, from its dist/, restores its files and all pages."
        raise ShipError("\n  ".join(["the site is not whole:", *problems]) + f"\n{cure}")
    say(f"The site is whole: {count} files are as they should be.")
