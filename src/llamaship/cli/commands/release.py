"""`llamaship release`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from llamaship.cli.building import Building
from llamaship.cli.options import add_build_options, add_variants
from llamaship.cli.results import report
from llamaship.cli.terminal import say
from llamaship.config.variants import Variant
from llamaship.pipeline.tools import checked_tools, require_free_name


def add_arguments(parser: ArgumentParser) -> None:
    add_build_options(parser)
    add_variants(parser)
    parser.add_argument("--all", action="store_true", help="every CPU variant")
    add_contents(parser)


def run(options: Namespace) -> None:
    building = Building.of_command(options, options.variant)
    release(building, building.project.select(options.variant, every=options.all), options)


def add_contents(parser: ArgumentParser) -> None:
    parser.add_argument("--dist", type=Path, metavar="DIR", help="default: dist/ by the matrix")
    text = "also write what `llamaship gate` needs on another machine"
    parser.add_argument("--with-gate", action="store_true", help=text)
    parser.add_argument("--tools", action="store_true", help="also upstream's server and tools")


def release(building: Building, variants: Sequence[Variant], options: Namespace) -> None:
    pipeline = building.pipeline
    dist = options.dist or building.project.root / "dist"
    if all(variant.gpu for variant in variants):
        # A GPU module is of no use without a CPU module.
        variants = [*building.project.select(), *variants]
    if options.tools:
        require_free_name(building.project)
    building.require_passes(pipeline.check_all(variants, dist))
    tools = checked_tools(pipeline, variants) if options.tools else None
    if tools:
        building.require_passes([tools.verdict])
    summary = pipeline.release(variants, dist, test_bundle=options.with_gate, tools=tools)
    report(summary, building.reports)
    say(f"\nWrote {dist}/ with manifest.json, report.html and site/")
