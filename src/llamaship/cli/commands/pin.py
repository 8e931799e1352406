"""`llamaship pin`."""

import dataclasses
import json
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from llamaship.cache import write_atomically
from llamaship.ci import github
from llamaship.cli.options import add_matrix, project_of
from llamaship.cli.terminal import say, user_cache
from llamaship.pipeline.case_changes import changed_cases
from llamaship.pipeline.pin_gate import gate_pin
from llamaship.pipeline.pin_report import for_screen, gate_sections, headline, markdown, sections
from llamaship.pipeline.pinning import PinOptions, for_this_machine, resolve_pin, write_pin


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    text = (
        "a commit, a tag, a build number such as b12651, or a binding with ==VERSION or without "
        "for its newest: llama-cpp-python, llama-cpp-2, node-llama-cpp, crate:NAME or npm:NAME; "
        "default: the newest of what the pin follows"
    )
    parser.add_argument("target", nargs="?", help=text)
    parser.add_argument("--branch", metavar="NAME", help="pin its head, and follow it from now on")
    parser.add_argument("--git", metavar="URL", help="default: the pin's repository, or upstream's")
    text = "apply this file of the project too; may be repeated"
    parser.add_argument(
        "--patch", type=Path, action="append", default=[], metavar="FILE", help=text
    )
    text = "leave out the binding's patches and those of the old pin"
    parser.add_argument("--no-patches", action="store_true", help=text)
    text = "build llama-common into the core; default: if the binding needs it"
    parser.add_argument("--llama-common", action=BooleanOptionalAction, help=text)
    text = "another binding that this source serves, for `fetch --binding`; may be repeated"
    parser.add_argument(
        "--also-for", action="append", default=[], metavar="NAME==VERSION", help=text
    )
    text = "also build and gate the first variant at both pins, and say which cases changed"
    parser.add_argument("--cases", action="store_true", help=text)
    text = "also build and gate the quick set at the new pin, and bisect if a case fails"
    parser.add_argument("--gate", action="store_true", help=text)
    parser.add_argument("--report", type=Path, metavar="FILE", help="write Markdown there too")
    parser.add_argument("--dry-run", action="store_true", help="leave the pin as it is")
    parser.add_argument("--json", action="store_true")


def run(options: Namespace) -> None:
    project = for_this_machine(project_of(options), user_cache())
    file = None if options.dry_run else project.own_pins / "source.yaml"
    old = project.source
    wanted = PinOptions(
        git=options.git,
        branch=options.branch,
        patches=options.patch,
        no_patches=options.no_patches,
        llama_common=options.llama_common,
        also_for=options.also_for,
    )
    move = resolve_pin(project, options.target, wanted, user_cache())
    new = move.pin
    cases = changed_cases(project, new, user_cache()) if options.cases and new != old else None
    gate = gate_pin(project, new, user_cache()) if options.gate and new != old else None
    parts = [*(gate_sections(gate) if gate else ()), *sections(move, cases)]
    if options.report:
        write_atomically(options.report, markdown(headline(old, new), parts))
    if file and new != old:
        write_pin(file, new)
        github.set_outputs({"moved": "true"})
    if options.json:
        changes = None
        if move.changes is not None:
            changes = [dataclasses.asdict(c) | {"used": c.name in move.used} for c in move.changes]
        report = {"old": old.stored(), "new": new.stored(), "changes": changes, "cases": cases}
        more = {"left_out": move.losses, "gate": gate and dataclasses.asdict(gate)}
        print(json.dumps(report | more, indent=2))
        return
    say("\n\n".join([headline(old, new), *map(for_screen, parts)]))
    if file and new != old:
        say(f"\nWrote {file}. Give `version` in the matrix a new value, and release.")
