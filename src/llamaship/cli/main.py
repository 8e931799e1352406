"""Finds the command, and turns its errors into a message and an exit status."""

import argparse
import importlib
import signal
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from llamaship.cli.terminal import say
from llamaship.errors import ShipError
from llamaship.loader._messages.urls import without_secrets

COMMANDS = {
    "init": "write a short matrix, the source's pin and the workflows for GitHub",
    "workflows": "write the workflows again, for this llamaship and the matrix",
    "pin": "try a commit, move the source pin to it, and show what changes",
    "list": "list each platform's variants, building nothing",
    "explain": "show what a machine gets, and why",
    "release": "build, audit, smoke-test and package the quick set",
    "build": "compile the core and one module, and print its path",
    "audit": "check the core's and one module's instructions and linking",
    "smoke": "run one variant through the gibberish gate",
    "accept": "accept what stopped a release that is the commit's own doing, with a reason",
    "gate": "run a release's variants on this machine, offline",
    "kit": "pack the gate into one file, for a machine that has only Python",
    "bisect": "find the upstream commit that broke a case or a model",
    "bench": "time the variants beside a native and conda-forge's build",
    "publish": "add a release to a site",
    "upload": "upload the runtime's wheels to a package index, if you own their names",
    "yank": "withdraw a release from all who do not ask for exactly that version",
    "cache": "show what the cache holds, and prune it",
    "lock": "solve each toolchain's specs again and rewrite its pin",
    "reference": "make the gate's reference values in pins/ anew",
    "reproduce": "make a release twice, with no cache, and compare the two",
    "plan": "print the jobs of a release on GitHub Actions, as JSON",
    "wheels": "make and test one platform's wheels with cibuildwheel",
    "gather": "join the jobs' parts into one release",
    "propose": "open the pull request that moves the pin and raises the version",
    "install": "unpack a release's runtime, and test it on this machine",
    "key": "print a cache key for the release that this machine would make",
}


class _ShowVersion(argparse.Action):
    """argparse's own would look the version up for every command."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib import metadata

        try:
            print(f"llamaship {metadata.version('llamaship')}")
        except metadata.PackageNotFoundError:
            print("llamaship, from a source folder that is not installed")
        parser.exit()


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_secrets(message))


def make_parser(wanted: Sequence[str]) -> argparse.ArgumentParser:
    """Only the wanted commands are imported: NumPy and rattler take longer than `list` does."""
    parser = _Parser(
        "llamaship",
        description="Build, check and package llama.cpp for every variant of a matrix.",
        epilog="Exit status: 0 fine, 1 a check or a build failed, 2 bad usage or input.",
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show its version")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in wanted:
            module = importlib.import_module(f"llamaship.cli.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if arguments is None else arguments
    options = make_parser(words[:2]).parse_args(words)
    # Ends through the same clean-up as Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    return exit_status(lambda: options.run(options))


def exit_status(action: Callable[[], object]) -> int:
    try:
        action()
    except ShipError as error:
        say(f"llamaship: {error}", stderr=True)
        return error.exit_status
    except BrokenPipeError:
        return 1
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        say(f"llamaship: {error.strerror or error}{place}", stderr=True)
        return 1
    except KeyboardInterrupt:
        say("llamaship: interrupted; finished steps stay in the cache", stderr=True)
        return 130
    return 0
