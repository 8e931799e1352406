"""`llamaship init`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.cli.terminal import say, user_cache
from llamaship.config.defaults import MATRIX_FILE
from llamaship.config.new_project import USUAL_PLATFORMS, matrix_text, new_project
from llamaship.config.pin_files import SOURCE_FILE
from llamaship.config.project import Project, load_project
from llamaship.errors import InputError
from llamaship.pipeline.pinning import PinOptions, resolve_pin, write_pin

_NAME = "llama-runtime"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--name", help=f"of your runtime; default: {_NAME}")
    text = "the llama.cpp to build, as `llamaship pin` takes it; default: the built-in pin"
    parser.add_argument("--pin", metavar="TARGET", help=text)
    parser.add_argument("--git", metavar="URL", help="that target's repository; default: upstream")
    text = f"may be repeated; default: {', '.join(USUAL_PLATFORMS)}"
    parser.add_argument("--platform", action="append", default=[], help=text)
    text = "a GPU variant, such as cu12; may be repeated; default: none"
    parser.add_argument("--gpu", action="append", default=[], metavar="VARIANT", help=text)


def run(options: Namespace) -> None:
    if options.git is not None and options.pin is None:
        raise InputError("--git needs --pin, with a commit or a tag of that repository")
    name = _NAME if options.name is None else options.name
    with new_project(Path(), matrix_text(name, options.platform, options.gpu)) as files:
        project = load_project(Path(MATRIX_FILE))
        if options.pin is not None:
            _pin(project.for_platform(), options.pin, options.git)
    for file in files:
        say(f"Wrote {file}")
    keys = "`version`" if options.name else "`name` and `version`"
    say(f"Set {keys} in the matrix, then run `llamaship release`.")


def _pin(project: Project, target: str, git: str | None) -> None:
    move = resolve_pin(project, target, PinOptions(git=git), user_cache())
    write_pin(project.own_pins / SOURCE_FILE, move.pin)
    if move.losses:
        say("\n  ".join(["Releases of this commit go without:", *move.losses]))
