"""`llamaship init`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.cli.terminal import say
from llamaship.config.defaults import write_project
from llamaship.config.project import check_release_name


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--name", help="of your runtime; default: llama-runtime")


def run(options: Namespace) -> None:
    if options.name is not None:
        check_release_name(options.name)
    for file in write_project(Path(), options.name):
        say(f"Wrote {file}")
    keys = "`version`" if options.name else "`name` and `version`"
    say(f"Set {keys} in the matrix, then run `llamaship release`.")
