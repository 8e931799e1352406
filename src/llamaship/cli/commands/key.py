"""`llamaship key`."""

from argparse import ArgumentParser, Namespace

from llamaship.ci import github
from llamaship.ci.install import release_key
from llamaship.cli.options import add_matrix, add_variants, project_of


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    add_variants(parser)


def run(options: Namespace) -> None:
    key = release_key(project_of(options), options.variant)
    github.set_outputs({"key": key})
    print(key)
