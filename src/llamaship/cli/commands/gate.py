"""`llamaship gate`."""

import dataclasses
from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.artifacts.evidence import GPU_MACHINES, NATIVE
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.cli.options import (
    add_cases,
    add_dist,
    add_platform,
    add_variants,
    repeated,
)
from llamaship.cli.results import report
from llamaship.cli.terminal import say, user_cache
from llamaship.kit.results import noise_of, timings, write_results
from llamaship.report.summary import Summary
from llamaship.smoke.packaged import PackagedGate
from llamaship.smoke.request import Request


def add_arguments(parser: ArgumentParser) -> None:
    add_dist(parser)
    add_platform(parser)
    add_cases(parser)
    add_variants(parser, "default: its GPU variants or, if it has none, all")
    parser.add_argument("--all", action="store_true", help="its CPU variants too")
    parser.add_argument("--on", action="append", choices=GPU_MACHINES, help="default: native")
    text = "also time the variants, and write the records and the figures into this zip file"
    parser.add_argument("--results", type=Path, metavar="FILE", help=text)


def run(options: Namespace) -> None:
    machines = tuple(dict.fromkeys(options.on or [NATIVE]))
    request = Request(machines, only=options.case, strict=True, patience=options.patience)
    gate = PackagedGate(options.dist, user_cache(), options.platform)
    summary = gate.run(options.variant, request, every=options.all)
    summary = dataclasses.replace(summary, arguments=repeated(options, "dist", "platform"))
    if options.results:
        _measure(summary, options)
    if options.case is None or summary.failed:
        report(summary, Path("reports"))
        return
    # Some of the cases earn no status.
    for record in summary.records:
        ran = record.judged
        left = {result.case for result in record.results} - ran
        say(f"{record.subject.variant} on {record.where}: {len(ran)} ok, {len(left)} skipped")


def _measure(summary: Summary, options: Namespace) -> None:
    runs = [record for record in summary.records if record.subject.check == "smoke"]
    noise = [row for record in runs for row in noise_of(record)]
    # A run of some cases is no evidence.
    records = runs if options.case is None else []
    # A driver may take the machine down while it is timed.
    write_results(options.results, records, noise, [])
    release = ReleaseDir(options.dist)
    sound = (r.subject.variant for r in runs if r.machine == NATIVE and not r.failures)
    speeds = [
        timing
        for variant in dict.fromkeys(sound)
        for timing in timings(release, summary.platform, variant, user_cache())
    ]
    write_results(options.results, records, noise, speeds)
    for timing in speeds:
        figures = timing.problem or f"{timing.prompt:.0f} and {timing.generation:.0f}"
        say(f"{timing.variant} on {timing.device}, tokens a second read and generated: {figures}")
    say(f"Wrote {options.results}. Unpack it in the release's folder, and release again.")
