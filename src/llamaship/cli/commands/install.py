"""`llamaship install`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.ci import github
from llamaship.ci.install import install
from llamaship.cli.options import add_dist


def add_arguments(parser: ArgumentParser) -> None:
    add_dist(parser)
    parser.add_argument("--to", type=Path, required=True, metavar="DIR", help="an empty folder")


def run(options: Namespace) -> None:
    values = install(options.dist, options.to)
    github.set_variables({values.pop("variable"): values["runtime-dir"]})
    github.set_outputs(values)
    print(json.dumps(values, indent=2))
