"""`llamaship wheels`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.ci.gather import JobArtifacts
from llamaship.ci.wheels import build_wheels
from llamaship.cli.options import add_matrix, add_parts, add_platform, project_of
from llamaship.cli.terminal import say, user_cache


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    add_parts(parser)
    add_platform(parser)
    text = "default: wheelhouse"
    parser.add_argument("--to", type=Path, default="wheelhouse", metavar="DIR", help=text)


def run(options: Namespace) -> None:
    project = project_of(options)
    platform = project.for_platform(options.platform).platform
    release = JobArtifacts(project, options.parts).platform_release(platform.name)
    build_wheels(project, release, options.to, user_cache())
    say(f"Wrote the tested wheels to {options.to}/")
