"""`llamaship yank`."""

from argparse import ArgumentParser, Namespace

from packaging.version import InvalidVersion, Version

from llamaship.cli.options import add_matrix, project_of
from llamaship.cli.sites import add_site, site_of
from llamaship.cli.terminal import say
from llamaship.errors import InputError
from llamaship.loader._fetch.site import INDEX
from llamaship.publish.site import yank
from llamaship.report.summary import printable

_LONGEST_REASON = 1000


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    add_site(parser)
    parser.add_argument("version")
    why = parser.add_mutually_exclusive_group()
    why.add_argument("--reason", default="", metavar="TEXT", help="shown to those who do")
    why.add_argument("--undo", action="store_true", help="take a yank back")


def run(options: Namespace) -> None:
    project = project_of(options)
    name = project.name
    try:
        version = str(Version(options.version))
    except InvalidVersion:
        raise InputError(f"{options.version[:100]!r} is not a version") from None
    reason = " ".join(printable(options.reason).split())
    if len(reason) > _LONGEST_REASON:
        raise InputError(f"the reason is longer than {_LONGEST_REASON} characters")
    site = site_of(options, project, create=False)
    if options.to and site.read(INDEX) is None:
        raise InputError(f"{options.to} has no {INDEX}, so it is not a site")
    outcome = yank(site, name, version, None if options.undo else reason)
    if options.undo:
        state = "is no longer yanked" if outcome.was_yanked else "was not yanked"
    else:
        state = "stays yanked" if outcome.was_yanked else "is yanked"
    newest = outcome.current.version if outcome.current else "nothing"
    say(f"{name} {version} {state}. An install now gets {newest}.")
