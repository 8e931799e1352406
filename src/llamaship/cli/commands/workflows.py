"""`llamaship workflows`."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.cache import write_atomically
from llamaship.ci.callers import callers, require_ours, stale
from llamaship.ci.origin import own_origin, parse_origin
from llamaship.cli.options import add_matrix, project_of
from llamaship.cli.terminal import say
from llamaship.config.project import Project
from llamaship.errors import ShipError


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    add_origin(parser)
    parser.add_argument("--check", action="store_true", help="only fail if they are stale")


def add_origin(parser: ArgumentParser) -> None:
    text = "the llamaship on GitHub that the workflows call; default: this one"
    parser.add_argument("--llamaship", metavar="OWNER/NAME@COMMIT", help=text)


def run(options: Namespace) -> None:
    project = project_of(options)
    if not options.check:
        write(project, options.llamaship)
    elif files := stale(_wanted(project, options.llamaship)):
        lines = ["these are missing, or are not what this llamaship writes:"]
        lines += map(os.path.relpath, files)
        raise ShipError("\n  ".join(lines) + "\nRun `llamaship workflows`, and commit the result.")
    say("The workflows are up to date.")


def write(project: Project, origin: str | None) -> None:
    wanted = _wanted(project, origin)
    require_ours(wanted)
    for file in stale(wanted):
        write_atomically(file, wanted[file])
        say(f"Wrote {os.path.relpath(file)}")


def _wanted(project: Project, origin: str | None) -> dict[Path, str]:
    return callers(project, own_origin if origin is None else lambda: parse_origin(origin))
