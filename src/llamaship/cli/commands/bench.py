"""`llamaship bench`."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

from llamaship.artifacts.speeds import Results
from llamaship.bench import rivals
from llamaship.bench.run import BenchOptions, bench
from llamaship.cli.options import add_matrix, add_variants, project_of
from llamaship.cli.results import show_failures
from llamaship.cli.terminal import say, table, user_cache
from llamaship.errors import ShipError


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    add_variants(parser, "default: each CPU variant that runs here")
    text = "time this release's files, and compile none of ours"
    parser.add_argument("--base", type=Path, metavar="DIR", help=text)
    text = "also time this earlier release, and fail if a variant has become slower"
    parser.add_argument("--against", type=Path, metavar="DIR", help=text)
    others = rivals.NATIVE, rivals.CONDA_FORGE
    parser.add_argument("--without", action="append", choices=others, help="leave that build out")
    parser.add_argument("--rounds", type=_count(3), default=9, metavar="N", help="default: 9")
    parser.add_argument("--threads", type=_count(1), metavar="N", help="default: one a core")


def run(options: Namespace) -> None:
    project = project_of(options).for_platform()
    wanted = BenchOptions(
        variants=options.variant,
        base=options.base,
        against=options.against,
        without=options.without or (),
        rounds=options.rounds,
        threads=options.threads,
    )
    summary = bench(project, wanted, user_cache())
    if (results := summary.speed) is None:
        show_failures(summary)
        raise ShipError(f"{', '.join(summary.failed)} failed the gate, so nothing was timed")
    _show(results)
    say(f"\nWrote bench.json and report.html in {project.root / 'reports'}/")
    if results.slower:
        lines = [
            f"\n  {name}: {case} {ratio}"
            for name, losses in results.slower.items()
            for case, ratio in losses.items()
        ]
        raise ShipError(f"slower than the release in {options.against}:{''.join(lines)}")


def _count(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,3}", text) or int(text) < least:
            raise ArgumentTypeError(f"{text!r} is not a whole number from {least} to 999")
        return int(text)

    return parse


def _show(results: Results) -> None:
    say(f"\nTokens a second on {results.cpu}, {results.threads} threads: prompt / generation")
    pairs = list(zip(results.cases[::2], results.cases[1::2], strict=True))
    table(
        ["", *(f"{case.model} {case.type}" for case, _ in pairs)],
        (
            [name, *(" / ".join(f"{case.speed(name):.0f}" for case in pair) for pair in pairs)]
            for name in results.contestants
        ),
    )
    if results.comparisons:
        say(f"\nRatios: the median of {results.rounds} rounds, and their quartiles")
        table(
            ("variant", "against", "geometric mean", "lowest", "in"),
            (
                (one.contestant, one.baseline, str(one.geometric_mean), str(ratio), case)
                for one in results.comparisons
                for case, ratio in [one.worst]
            ),
        )
    if results.shared:
        say(f"\nShared CPUs: the speed of {results.shared[0].contestant} in generation")
        rows = ((one.label, str(one.of_best), str(one.of_native or "")) for one in results.shared)
        table(("case", "against the best number of threads", "against native"), rows)
    last = results.cases[-1]
    best = max(results.contestants, key=last.speed)
    share = results.bandwidth_share(last, best)
    whole = results.bandwidth.median / 1e9
    use = f"uses {share:.0%} of that" if share <= 1 else "reads faster still"
    say(f"\nThe C library reads memory at {whole:.1f} GB/s; {best} {use} in {last.label}.")
    for name in (rivals.NATIVE, rivals.NATIVE_AVX2, rivals.CONDA_FORGE):
        if name in results.contestants:
            say(f"{name} is {results.contestants[name].about}")
    for name, why in results.not_run.items():
        say(f"Not timed: {name} {why}")
