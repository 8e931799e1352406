"""`llamaship propose`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.ci.proposal import propose, read_proposal
from llamaship.cli.options import add_matrix, project_of
from llamaship.cli.terminal import TerminalProgress, say
from llamaship.publish.github_api import Api, talking


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    text = "the project's repository; needs GITHUB_TOKEN"
    parser.add_argument("--github", required=True, metavar="OWNER/NAME", help=text)
    text = "the source.yaml that `llamaship pin` wrote"
    parser.add_argument("--pin", type=Path, required=True, metavar="FILE", help=text)
    parser.add_argument("--report", type=Path, required=True, metavar="FILE", help="its report")


def run(options: Namespace) -> None:
    project = project_of(options)
    proposal = read_proposal(options.pin, options.report)
    with talking():
        address = propose(Api(options.github, TerminalProgress()), project, proposal)
    say(f"{proposal.title}: {address}")
