"""`llamaship accept`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.cli.building import Building
from llamaship.cli.options import add_build_options, add_variants
from llamaship.cli.terminal import say, user_cache
from llamaship.config.accepted import read_accepted, write_accepted
from llamaship.errors import InputError
from llamaship.pipeline.accepting import with_failures, with_setbacks
from llamaship.pipeline.setbacks import find_setbacks

# The message that leads here shows it in place of a reason.
_PLACEHOLDER = "WHY"


def add_arguments(parser: ArgumentParser) -> None:
    add_build_options(parser)
    add_variants(parser, "one that failed; default: the platform's first")
    parser.add_argument("--reason", required=True, help="why you release it all the same")
    text = "the last release; default: dist/ by the matrix"
    parser.add_argument("--dist", type=Path, metavar="DIR", help=text)


def run(options: Namespace) -> None:
    reason = " ".join(options.reason.split())
    if reason in ("", _PLACEHOLDER) or not reason.isprintable():
        raise InputError("--reason must say, in words, why you release this commit all the same")
    building = Building.of_command(options, options.variant)
    project = building.project
    pipeline = building.pipeline
    variants = project.select(options.variant or [pipeline.builder.baseline.name])
    root = project.own_pins.parent
    tree = project.source.built_tree
    dist = options.dist or root / "dist"

    verdicts = pipeline.check_all(variants, dist)
    failures = [f for verdict in verdicts for record in verdict.records for f in record.failures]
    if not all(failure.is_the_commits for failure in failures):
        say("Nothing is accepted: not every failure is the commit's own.", stderr=True)
        building.require_passes(verdicts)
    setbacks = find_setbacks(project, pipeline.gate.materials.scope, dist, user_cache().progress)
    accepted, lines = with_failures(read_accepted(root), failures, tree, reason)
    if not (lines := lines + [f"that {line}" for line in setbacks.lines]):
        say("There is nothing to accept.")
        return
    file = write_accepted(root, with_setbacks(accepted, setbacks, tree, reason))
    say("\n  ".join(["Accepted:", *lines]))
    say(f"Wrote {file}. Commit it, and release again.")
