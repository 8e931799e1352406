"""`llamaship build`."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from llamaship.cli.building import Building
from llamaship.cli.options import add_build_options
from llamaship.cli.terminal import say
from llamaship.config.variants import Variant


def add_arguments(parser: ArgumentParser) -> None:
    add_build_options(parser)
    parser.add_argument("--variant", required=True)
    add_shard(parser)


def run(options: Namespace) -> None:
    building = Building.of_command(options, [options.variant])
    build(building, building.project.select([options.variant])[0], options.share)


def add_shard(parser: ArgumentParser) -> None:
    text = "only compile this shard of the module's files, into the compiler cache"
    parser.add_argument("--share", type=_shard, metavar="N/M", help=text)


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,3})/([0-9]{1,3})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ArgumentTypeError(f"{text!r} is not a shard, such as 2/3")
    return int(found[1]), int(found[2])


def build(building: Building, variant: Variant, shard: tuple[int, int] | None) -> None:
    if shard:
        building.pipeline.builder.build_shard(variant, *shard)
        say(f"Shard {shard[0]} of {shard[1]} of {variant.name} is in the compiler cache")
        return
    _, module = building.pipeline.build(variant)
    for file in module.binaries.values():
        say(str(file.path))
