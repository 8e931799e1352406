"""`llamaship gather`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.ci.gather import gather
from llamaship.ci.plan import with_possible_tools
from llamaship.cli.options import add_dist, add_matrix, add_parts, add_set, project_of
from llamaship.cli.results import show_summary
from llamaship.cli.terminal import say, user_cache


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    add_set(parser)
    add_parts(parser)
    add_dist(parser)
    text = "ship these, from `llamaship wheels`"
    parser.add_argument("--wheels", type=Path, metavar="DIR", help=text)
    text = "to save disk space, delete the archives below --parts once they are read"
    parser.add_argument("--consume", action="store_true", help=text)


def run(options: Namespace) -> None:
    folders = options.parts, options.wheels, options.dist
    full = options.set == "full"
    project = project_of(options)
    if full:
        project = with_possible_tools(project, user_cache())
    for summary in gather(project, *folders, user_cache(), full=full, consume=options.consume):
        say(f"\n{summary.platform}")
        show_summary(summary)
    say(f"\nWrote {options.dist}/ with manifest.json")
