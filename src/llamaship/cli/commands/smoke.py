"""`llamaship smoke`."""

from argparse import ArgumentParser, Namespace

from llamaship.artifacts.evidence import DEFAULT_MACHINES, MACHINES
from llamaship.cli.building import Building
from llamaship.cli.options import add_build_options, add_cases, add_module, repeated
from llamaship.cli.results import report
from llamaship.cli.terminal import say
from llamaship.smoke.request import Request


def add_arguments(parser: ArgumentParser) -> None:
    add_build_options(parser)
    add_module(parser)
    add_cases(parser)
    parser.add_argument("--on", action="append", choices=MACHINES, help="default: all but bochs")
    parser.add_argument("--whole", action="store_true", help="every case, under an emulator too")


def run(options: Namespace) -> None:
    building = Building.of_command(options, [options.variant])
    (variant,) = building.project.select([options.variant])
    request = Request(
        machines=tuple(dict.fromkeys(options.on or DEFAULT_MACHINES)),
        only=options.case,
        strict=bool(options.module or options.case or options.on),
        patience=options.patience,
        whole=options.whole,
    )
    module = building.pipeline.builder.module(variant, options.module)
    verdict = building.pipeline.gate.judge(variant, module, request)
    arguments = ["--whole"] if options.whole else []
    summary = building.require_passes([verdict], *arguments, *repeated(options, "module"))
    if options.case is None:
        report(summary, building.reports)
    else:
        say(f"{variant.name}: the cases passed on {', '.join(r.where for r in verdict.records)}")
