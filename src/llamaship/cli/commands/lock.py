"""`llamaship lock`."""

from argparse import ArgumentParser, Namespace

from llamaship.cache import write_atomically
from llamaship.cli.options import add_matrix, project_of
from llamaship.cli.terminal import say
from llamaship.config.project import toolchain_file
from llamaship.errors import InputError
from llamaship.toolchain import solve_toolchain


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    parser.add_argument("toolchains", nargs="*", metavar="TOOLCHAIN", help="default: all")


def run(options: Namespace) -> None:
    project = project_of(options)
    pins = project.toolchains
    if unknown := [name for name in options.toolchains if name not in pins]:
        raise InputError(f"the matrix names no toolchain {unknown[0]!r}; it has {', '.join(pins)}")
    for name in options.toolchains or pins:
        path = toolchain_file(project.own_pins, name)
        write_atomically(path, solve_toolchain(pins[name]))
        say(f"Wrote {path}")
