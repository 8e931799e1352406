"""`llamaship explain`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.cli.options import add_matrix, project_of
from llamaship.cli.terminal import say
from llamaship.pipeline.explain import explain_host, explain_report


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    parser.add_argument("--json", action="store_true")
    machine = parser.add_mutually_exclusive_group(required=True)
    machine.add_argument("--host", type=Path, metavar="FILE", help="a described machine")
    machine.add_argument("--report", type=Path, metavar="FILE", help="output of doctor --json")


def run(options: Namespace) -> None:
    if options.report:
        answer = explain_report(options.report)
    else:
        answer = explain_host(project_of(options, or_built_in=True), options.host)
    if options.json:
        print(json.dumps(answer.model_dump(), indent=2))
        return
    lines = [
        answer.platform and f"platform: {answer.platform}",
        f"cpu: {answer.cpu or 'none'}",
        f"gpu: {answer.gpu or 'none'}",
        f"gpu devices: {', '.join(answer.gpu_devices)}" if answer.gpu_devices else None,
        *(f"  {name} {reason}" for name, reason in answer.rejected.items()),
        answer.advice,
        answer.error and f"reported error: {answer.error}",
    ]
    say("\n".join(filter(None, lines)))
