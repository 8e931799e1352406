"""Parses the command line, and turns errors into a message and an exit status."""

import argparse
import contextlib
import json
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from llamaship.config.cuda import Narrowing
from llamaship.config.defaults import DEFAULTS, MATRIX_FILE, write_project
from llamaship.config.project import Project, load_project, toolchain_name
from llamaship.errors import InputError, ShipError
from llamaship.evidence import DEFAULT_MACHINES, GPU_MACHINES, MACHINES, NATIVE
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


def add_cuda_options(parser: argparse.ArgumentParser) -> None:
    """The nox sessions take these too."""
    group = parser.add_argument_group("CUDA variants")
    text = "build only these, such as sm_86,compute_86; the manifest then says `narrowed`"
    group.add_argument("--cuda-archs", metavar="LIST", help=text)
    group.add_argument("--no-flash-attention", action="store_true", help="leave it out, likewise")
    text = "use this toolkit in place of the pinned one"
    group.add_argument("--cuda-toolkit", type=Path, metavar="DIR", help=text)


def narrowing(options: argparse.Namespace) -> Narrowing:
    toolkit = options.cuda_toolkit and options.cuda_toolkit.expanduser().absolute()
    return Narrowing(options.cuda_archs, not options.no_flash_attention, toolkit)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "llamaship",
        description="Build, check and package llama.cpp for every variant of a matrix.",
        epilog="Exit status: 0 fine, 1 a check or a build failed, 2 bad usage or input.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        if name not in ("init", "gate"):
            sub.add_argument("--matrix", type=Path, metavar="FILE", help=f"default: {MATRIX_FILE}")
        if name in ("list", "explain"):
            sub.add_argument("--json", action="store_true")
        if name in ("build", "audit", "smoke"):
            sub.add_argument("--variant", required=True)
        if name in ("audit", "smoke"):
            text = "judge this file in place of the built module"
            sub.add_argument("--module", type=Path, metavar="FILE", help=text)
        if name in ("release", "build", "audit", "smoke"):
            add_cuda_options(sub)
        if name in ("smoke", "gate"):
            sub.add_argument("--case", metavar="PATTERN", help="only these cases; adds no evidence")
            text = "stretch each time limit"
            sub.add_argument("--patience", type=_factor, default=1, metavar="FACTOR", help=text)
        return sub

    command("init", "write a matrix, pins and recipes into the current folder")
    command("list", "list each platform's variants, building nothing")
    machine = command("explain", "show what a machine gets, and why").add_mutually_exclusive_group(
        required=True
    )
    machine.add_argument("--host", type=Path, metavar="FILE", help="a described machine")
    machine.add_argument("--report", type=Path, metavar="FILE", help="output of doctor --json")
    release = command("release", "build, audit, smoke-test and package the quick set")
    release.add_argument("--all", action="store_true", help="every CPU variant")
    release.add_argument(
        "--variant", action="append", help="this CPU or GPU variant; may be repeated"
    )
    release.add_argument("--dist", type=Path, metavar="DIR", help="default: dist/ by the matrix")
    command("build", "compile the core and one module, and print the module's path")
    command("audit", "check the core's and one module's instructions and linking")
    smoke = command("smoke", "run one variant through the gibberish gate")
    smoke.add_argument("--on", action="append", choices=MACHINES, help="default: all but bochs")
    gate = command("gate", "run a release's GPU variants on this machine's cards, offline")
    gate.add_argument("--dist", type=Path, default="dist", metavar="DIR", help="default: dist")
    gate.add_argument("--variant", action="append", help="default: each that is there")
    gate.add_argument("--on", action="append", choices=GPU_MACHINES, help="default: native")
    lock = command("lock", "solve each toolchain's specs again and rewrite its pin")
    lock.add_argument("toolchains", nargs="*", metavar="TOOLCHAIN", help="default: all")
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
    elif options.command == "gate":
        from llamaship.gate_command import gate
        from llamaship.smoke.request import Request

        machines = tuple(dict.fromkeys(options.on or [NATIVE]))
        request = Request(machines, options.case, strict=True, patience=options.patience)
        gate(options.dist, options.variant or (), request)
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
    from llamaship.smoke.request import Request

    if options.command == "lock":
        Commands(project).lock(options.toolchains)
        return
    if options.command == "reference":
        Commands(project).reference(options.which)
        return
    names = (options.variant or []) if options.command == "release" else [options.variant]
    local = narrowing(options)
    project = project.narrow(local, names)
    known = [project.variants[name] for name in names if name in project.variants]
    if local.arguments and len(known) == len(names) and not any(v.cuda for v in known):
        raise InputError(f"{local.arguments[0]} is for CUDA variants; name one with --variant")
    commands = Commands(project, local.arguments)
    if options.command == "release":
        commands.release(project.select(names, every=options.all), options.dist)
    elif options.command == "audit" and options.module and known and known[0].backend == "metal":
        commands.audit(known[0], options.module)
    else:
        (variant,) = project.select(names)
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
    rows, lines = [], []
    for platform in project.matrix.platforms:
        for variant in project.variants_of(platform) + project.gpu_variants_of(platform):
            buildable, cuda = toolchain_name(platform, variant) is not None, variant.cuda
            row = {
                "platform": platform.name,
                "variant": variant.name,
                "backend": variant.backend,
                "needs": variant.needs,
                "quick": variant.quick,
                "buildable": buildable,
            }
            rows.append(row | ({"architectures": cuda.architectures} if cuda else {}))
            flag = f" --variant {variant.name}" if variant.gpu else " --all" * (not variant.quick)
            needs = " ".join(cuda.architectures if cuda else variant.needs)
            lines.append(
                (platform.name, variant.name, f"release{flag}" if buildable else "-", needs)
            )
    if as_json:
        print(json.dumps(rows, indent=2))
    else:
        table(("platform", "variant", "built by", "needs"), lines)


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
    if answer.gpu_devices:
        say(f"gpu devices: {', '.join(answer.gpu_devices)}")
    for name, reason in answer.rejected.items():
        say(f"  {name} {reason}")
    if answer.advice:
        say(answer.advice)
    if answer.error:
        say(f"reported error: {answer.error}")
