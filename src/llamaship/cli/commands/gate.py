"""`llamaship gate`."""

import dataclasses
from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.artifacts.evidence import GPU_MACHINES, NATIVE
from llamaship.cli.options import (
    add_cases,
    add_dist,
    add_platform,
    add_variants,
    repeated,
)
from llamaship.cli.results import report
from llamaship.cli.terminal import say, user_cache
from llamaship.smoke.packaged import PackagedGate
from llamaship.smoke.request import Request


def add_arguments(parser: ArgumentParser) -> None:
    add_dist(parser)
    add_platform(parser)
    add_cases(parser)
    add_variants(parser, "default: its GPU variants or, if it has none, all")
    parser.add_argument("--all", action="store_true", help="its CPU variants too")
    parser.add_argument("--on", action="append", choices=GPU_MACHINES, help="default: native")


def run(options: Namespace) -> None:
    machines = tuple(dict.fromkeys(options.on or [NATIVE]))
    request = Request(machines, only=options.case, strict=True, patience=options.patience)
    gate = PackagedGate(options.dist, user_cache(), options.platform)
    summary = gate.run(options.variant, request, every=options.all)
    summary = dataclasses.replace(summary, arguments=repeated(options, "dist", "platform"))
    if options.case is None or summary.failed:
        report(summary, Path("reports"))
        return
    # Some of the cases earn no status.
    for record in summary.records:
        ran = record.judged
        left = {result.case for result in record.results} - ran
        say(f"{record.subject.variant} on {record.where}: {len(ran)} ok, {len(left)} skipped")
