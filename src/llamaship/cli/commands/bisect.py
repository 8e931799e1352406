"""`llamaship bisect`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.cli.options import add_matrix, project_of
from llamaship.cli.terminal import say, user_cache
from llamaship.errors import InputError
from llamaship.pipeline.bisecting import Bisection, conclusion
from llamaship.source.history import fetch_history
from llamaship.source.pins import UPSTREAM


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    parser.add_argument("good", help="a commit, a tag or a branch that works")
    parser.add_argument("bad", help="a later one that does not")
    parser.add_argument("--variant", required=True)
    test = parser.add_mutually_exclusive_group()
    test.add_argument("--case", metavar="PATTERN", default="*", help="default: the whole gate")
    test.add_argument("--model", type=Path, metavar="FILE", help="compare this model's output")
    parser.add_argument("--git", metavar="URL", help="default: the pin's repository, or upstream's")


def run(options: Namespace) -> None:
    project = project_of(options).for_platform()
    (variant,) = project.select([options.variant])
    if options.model and not options.model.is_file():
        raise InputError(f"there is no file {options.model}")
    cache = user_cache()
    # The pin's own paths start from the project.
    start = Path.cwd() if options.git else project.root
    url = options.git or project.source.git or UPSTREAM
    history = fetch_history(url, options.good, options.bad, start, cache)
    test = options.model or options.case
    suspects, problem = Bisection(project, history, variant, test, cache).run()
    say("\n".join(conclusion(suspects, problem)))
