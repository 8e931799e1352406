"""Parses the command line, and turns errors into a message and an exit status."""

import argparse
import contextlib
import json
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from llamaship.config.defaults import DEFAULTS, MATRIX_FILE, write_project
from llamaship.config.project import Project, load_project
from llamaship.errors import ShipError
from llamaship.evidence import DEFAULT_MACHINES, MACHINES
from llamaship.explain import explain_host, explain_report
from llamaship.report.terminal import say, table


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    # Ends through the same clean-up as Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    return exit_status(lambda: _dispatch(options))


def exit_status(action: Callable[[], object]) -> int:
    try:
        action()
    except ShipError as error:
        say(f"llamaship: {error}", stderr=True)
        return error.exit_status
    except BrokenPipeError:
        return 1
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        say(f"llamaship: {error.strerror or error}{place}", stderr=True)
        return 1
    except KeyboardInterrupt:
        say("llamaship: interrupted; finished steps stay in the cache", stderr=True)
        return 130
    return 0


def _factor(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= 1000:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0 and up to 1000")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "llamaship",
        description="Build, check and package llama.cpp for every variant of a matrix.",
        epilog="Exit status: 0 fine, 1 a check or a build failed, 2 bad usage or input.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        if name != "init":
            sub.add_argument("--matrix", type=Path, metavar="FILE", help=f"default: {MATRIX_FILE}")
        if name in ("list", "explain"):
            sub.add_argument("--json", action="store_true")
        if name in ("build", "audit", "smoke"):
            sub.add_argument("--variant", required=True)
        if name in ("audit", "smoke"):
            text = "judge this file in place of the built module"
            sub.add_argument("--module", type=Path, metavar="FILE", help=text)
        return sub

    command("init", "write a matrix, pins and recipes into the current folder")
    command("list", "list each platform's variants, building nothing")
    machine = command("explain", "show what a machine gets, and why").add_mutually_exclusive_group(
        required=True
    )
    machine.add_argument("--host", type=Path, metavar="FILE", help="a described machine")
    machine.add_argument("--report", type=Path, metavar="FILE", help="output of doctor --json")
    release = command("release", "build, audit, smoke-test and package the quick set")
    which = release.add_mutually_exclusive_group()
    which.add_argument("--all", action="store_true", help="every CPU variant")
    which.add_argument("--variant", action="append", help="only this one; may be repeated")
    release.add_argument("--dist", type=Path, metavar="DIR", help="default: dist/ by the matrix")
    command("build", "compile the core and one module, and print the module's path")
    command("audit", "check the core's and one module's instructions and linking")
    smoke = command("smoke", "run one variant through the gibberish gate")
    smoke.add_argument("--case", metavar="PATTERN", help="only these cases; adds no evidence")
    smoke.add_argument("--on", action="append", choices=MACHINES, help="default: all but bochs")
    smoke.add_argument(
        "--patience", type=_factor, default=1, metavar="FACTOR", help="stretch each time limit"
    )
    command("lock", "solve each toolchain's specs again and rewrite its pin")
    reference = command("reference", "make the gate's reference values in pins/ anew")
    reference.add_argument("which", choices=("model", "audio"))
    return parser


def _dispatch(options: argparse.Namespace) -> None:
    if options.command == "init":
        for file in write_project(Path()):
            say(f"Wrote {file}")
        say("Set `name` and `version` in the matrix, then run `llamaship release`.")
    elif options.command == "explain":
        _explain(options)
    elif options.command == "list":
        _list(_project(options, or_built_in=True), options.json)
    else:
        _build_command(_project(options), options)


def _project(options: argparse.Namespace, *, or_built_in: bool = False) -> Project:
    if options.matrix is None and or_built_in and not Path(MATRIX_FILE).exists():
        say(f"There is no {MATRIX_FILE} here; this is for the built-in matrix.", stderr=True)
        return load_project(DEFAULTS / MATRIX_FILE)
    return load_project(options.matrix or Path(MATRIX_FILE))


def _build_command(project: Project, options: argparse.Namespace) -> None:
    # Imported late: NumPy, rattler and the rest take longer than `list` does.
    from llamaship.commands import Commands
    from llamaship.smoke.gate import Request

    commands = Commands(project)
    if options.command == "lock":
        commands.lock()
    elif options.command == "reference":
        commands.reference(options.which)
    elif options.command == "release":
        commands.release(project.select(options.variant or (), every=options.all), options.dist)
    else:
        (variant,) = project.select([options.variant])
        if options.command == "build":
            commands.build(variant)
        elif options.command == "audit":
            commands.audit(variant, options.module)
        else:
            machines = tuple(dict.fromkeys(options.on or DEFAULT_MACHINES))
            strict = bool(options.module or options.case or options.on)
            request = Request(machines, options.case, strict=strict, patience=options.patience)
            commands.smoke(variant, options.module, request)


def _list(project: Project, as_json: bool) -> None:
    pairs = [(p, variant) for p in project.matrix.platforms for variant in project.variants_of(p)]
    if as_json:
        rows = [
            {
                "platform": platform.name,
                "variant": variant.name,
                "needs": variant.needs,
                "quick": variant.quick,
                "buildable": platform.toolchain is not None,
            }
            for platform, variant in pairs
        ]
        print(json.dumps(rows, indent=2))
        return
    table(
        ("platform", "variant", "built by", "needs"),
        (
            (
                platform.name,
                variant.name,
                ("release" if variant.quick else "release --all") if platform.toolchain else "-",
                " ".join(variant.needs),
            )
            for platform, variant in pairs
        ),
    )


def _explain(options: argparse.Namespace) -> None:
    if options.report:
        answer = explain_report(options.report)
    else:
        answer = explain_host(_project(options, or_built_in=True), options.host)
    if options.json:
        print(json.dumps(answer.model_dump(), indent=2))
        return
    if answer.platform:
        say(f"platform: {answer.platform}")
    say(f"cpu: {answer.cpu or 'none'}\ngpu: {answer.gpu or 'none'}")
    for name, reason in answer.rejected.items():
        say(f"  {name} {reason}")
    if answer.error:
        say(f"reported error: {answer.error}")
