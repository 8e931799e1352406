"""`llamaship reproduce`."""

from argparse import ArgumentParser, Namespace

from llamaship.ci.reproduce import reproduce
from llamaship.cli.options import add_build_options, add_variants, narrowing, project_of, repeated
from llamaship.cli.terminal import say, user_cache


def add_arguments(parser: ArgumentParser) -> None:
    add_build_options(parser)
    add_variants(parser)
    parser.add_argument("--all", action="store_true", help="every CPU variant")


def run(options: Namespace) -> None:
    project = project_of(options)
    # A misspelt name is refused before the first long build.
    project.for_platform(options.platform).select(options.variant, every=options.all)
    arguments = [f"--variant={name}" for name in options.variant]
    arguments += ["--all"] if options.all else []
    arguments += [*repeated(options, "platform", "base"), *narrowing(options).arguments]
    hashes = reproduce(project, arguments, user_cache())
    for name, sha256 in hashes.items():
        say(f"{sha256}  {name}")
    say(f"Both builds gave these {len(hashes)} files, byte for byte.")
