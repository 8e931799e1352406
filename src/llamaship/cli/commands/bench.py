"""`llamaship bench`."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

from llamaship.bench import models, rivals
from llamaship.bench.ik import IK
from llamaship.bench.race import LEAST_ROUNDS
from llamaship.bench.run import BenchOptions, bench
from llamaship.bench.worker import LONGEST_PROMPT
from llamaship.cli.options import add_matrix, add_variants, project_of
from llamaship.cli.results import show_failures
from llamaship.cli.speeds import show_speeds
from llamaship.cli.terminal import say, user_cache
from llamaship.errors import ShipError


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    add_variants(parser, "default: each CPU variant that runs here")
    text = "time this release's files, and compile none of ours"
    parser.add_argument("--base", type=Path, metavar="DIR", help=text)
    text = "also time this earlier release, and fail if a variant has become slower"
    parser.add_argument("--against", type=Path, metavar="DIR", help=text)
    text = "also time each variant built with this recipe option; may be repeated"
    parser.add_argument(
        "--against-option", action="append", type=_option, metavar="NAME=VALUE", help=text
    )
    others = rivals.NATIVE, rivals.CONDA_FORGE, IK
    parser.add_argument("--without", action="append", choices=others, help="leave that build out")
    text = "under five minutes: the loader's variant, on the generated models"
    parser.add_argument("--short", action="store_true", help=text)
    text = "time only this model; may be repeated"
    parser.add_argument("--model", action="append", choices=list(models.USUAL_TYPES), help=text)
    text = "time only this type, on `wide` unless a model is named; may be repeated"
    parser.add_argument("--type", action="append", type=str.upper, choices=models.TYPES, help=text)
    tokens = _count(2, LONGEST_PROMPT)
    text = f"its tokens; default: {LONGEST_PROMPT}"
    parser.add_argument("--prompt", type=tokens, default=LONGEST_PROMPT, metavar="N", help=text)
    rounds = _count(LEAST_ROUNDS)
    parser.add_argument("--rounds", type=rounds, default=9, metavar="N", help="default: 9")
    parser.add_argument("--threads", type=_count(1), metavar="N", help="default: one a core")


def run(options: Namespace) -> None:
    project = project_of(options).for_platform()
    wanted = BenchOptions(
        variants=options.variant,
        base=options.base,
        against=options.against,
        against_options=dict(options.against_option or ()),
        without=options.without or (),
        models=options.model or (),
        types=options.type or (),
        prompt=options.prompt,
        short=options.short,
        rounds=options.rounds,
        threads=options.threads,
    )
    summary = bench(project, wanted, user_cache())
    if (results := summary.speed) is None:
        show_failures(summary)
        raise ShipError(f"{', '.join(summary.failed)} failed the gate, so nothing was timed")
    show_speeds(results)
    say(f"\nWrote bench.json and report.html in {project.root / 'reports'}/")
    if results.slower:
        lines = [
            f"\n  {name}: {case} {ratio}"
            for name, losses in results.slower.items()
            for case, ratio in losses.items()
        ]
        raise ShipError(f"slower than the release in {options.against}:{''.join(lines)}")


def _count(least: int, most: int = 999) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,3}", text) or not least <= int(text) <= most:
            raise ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most}")
        return int(text)

    return parse


def _option(text: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"(?a)([A-Za-z_]\w*)=([ -~]+)", text)):
        raise ArgumentTypeError(f"{text!r} is not NAME=VALUE, such as TUNE_PREFETCH=OFF")
    return found[1], found[2]
