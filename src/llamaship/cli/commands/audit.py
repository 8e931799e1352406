"""`llamaship audit`."""

from argparse import ArgumentParser, Namespace

from llamaship.cli.building import Building
from llamaship.cli.options import add_build_options, add_module, repeated
from llamaship.cli.terminal import say


def add_arguments(parser: ArgumentParser) -> None:
    add_build_options(parser)
    add_module(parser)


def run(options: Namespace) -> None:
    building = Building.of_command(options, [options.variant])
    project = building.project
    variant = project.variants.get(options.variant)
    if options.module and variant and variant.gpu and not variant.built_for(project.platform):
        verdict = building.pipeline.audit_foreign(variant, options.module)
        audited = str(options.module)
    else:
        (variant,) = project.select([options.variant])
        verdict = building.pipeline.audit(variant, options.module, reuse=False)
        audited = f"{options.module or variant.name} and the core"
    building.require_passes([verdict], *repeated(options, "module"))
    say(f"{audited}: no violation")
