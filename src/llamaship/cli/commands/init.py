"""`llamaship init`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.ci.callers import default_branch
from llamaship.ci.origin import parse_origin
from llamaship.cli.commands import workflows
from llamaship.cli.terminal import say, user_cache
from llamaship.config.defaults import MATRIX_FILE
from llamaship.config.new_project import USUAL_PLATFORMS, matrix_text, new_project
from llamaship.config.pin_files import SOURCE_FILE
from llamaship.config.project import Project, load_project
from llamaship.config.schema import Workflows
from llamaship.errors import InputError
from llamaship.pipeline.pinning import PinOptions, for_this_machine, resolve_pin, write_pin

_NAME = "llama-runtime"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--name", help=f"of your runtime; default: {_NAME}")
    text = "the llama.cpp to build, as `llamaship pin` takes it; default: the built-in pin"
    parser.add_argument("--pin", metavar="TARGET", help=text)
    parser.add_argument("--branch", metavar="NAME", help="follow this branch in place of a target")
    parser.add_argument("--git", metavar="URL", help="that target's repository; default: upstream")
    text = f"may be repeated; default: {', '.join(USUAL_PLATFORMS)}"
    parser.add_argument("--platform", action="append", default=[], help=text)
    text = "a GPU variant, such as cu12; may be repeated; default: none"
    parser.add_argument("--gpu", action="append", default=[], metavar="VARIANT", help=text)
    text = "what starts a release on GitHub; default: %(default)s"
    parser.add_argument("--release-on", choices=("tag", "merge"), default="tag", help=text)
    workflows.add_origin(parser)


def run(options: Namespace) -> None:
    pins = options.pin is not None or options.branch is not None
    if options.git is not None and not pins:
        raise InputError(
            "--git needs --pin, with a commit or a tag of that repository, or --branch"
        )
    if options.llamaship is not None:
        parse_origin(options.llamaship)
    name = _NAME if options.name is None else options.name
    settings = Workflows(branch=default_branch(Path()), release_on=options.release_on)
    with new_project(Path(), matrix_text(name, options.platform, options.gpu, settings)) as files:
        project = load_project(Path(MATRIX_FILE))
        if pins:
            wanted = PinOptions(git=options.git, branch=options.branch)
            _pin(for_this_machine(project, user_cache()), options.pin, wanted)
    for file in files:
        say(f"Wrote {file}")
    keys = "`version`" if options.name else "`name` and `version`"
    say(f"Set {keys} in the matrix. `llamaship release` makes a release on this machine.")
    try:
        workflows.write(project, options.llamaship)
    except InputError as error:
        # The project is of use without them.
        say(f"No workflow was written: {error}", stderr=True)
        return
    step = f"push the tag {settings.tag_of(project.matrix.version)}"
    if settings.release_on == "merge":
        step = f"push to {settings.branch}"
    say(f"To release on GitHub, commit these files and {step}.")


def _pin(project: Project, target: str | None, options: PinOptions) -> None:
    move = resolve_pin(project, target, options, user_cache())
    write_pin(project.own_pins / SOURCE_FILE, move.pin)
    if move.losses:
        say("\n  ".join(["Releases of this commit go without:", *move.losses]))
