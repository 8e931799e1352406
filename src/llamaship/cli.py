"""Parses the command line, and turns errors into a message and an exit status."""

import argparse
import json
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from llamaship.arguments import make_parser, narrowing, repeated
from llamaship.config.defaults import DEFAULTS, MATRIX_FILE, write_project
from llamaship.config.project import Project, check_release_name, load_project, toolchain_name
from llamaship.errors import InputError, ShipError
from llamaship.evidence import DEFAULT_MACHINES, NATIVE
from llamaship.explain import explain_host, explain_report
from llamaship.report.terminal import say, table


def main(arguments: Sequence[str] | None = None) -> int:
    options = make_parser().parse_args(arguments)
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


def _dispatch(options: argparse.Namespace) -> None:
    if options.command == "init":
        if options.name is not None:
            check_release_name(options.name)
        for file in write_project(Path(), options.name):
            say(f"Wrote {file}")
        keys = "`version`" if options.name else "`name` and `version`"
        say(f"Set {keys} in the matrix, then run `llamaship release`.")
    elif options.command in ("pin", "publish", "yank"):
        _distribution_command(_project(options), options)
    elif options.command == "explain":
        _explain(options)
    elif options.command == "list":
        _list(_project(options, or_built_in=True), options.json)
    elif options.command == "gate":
        from llamaship.gate_command import gate
        from llamaship.smoke.request import Request

        machines = tuple(dict.fromkeys(options.on or [NATIVE]))
        request = Request(machines, options.case, strict=True, patience=options.patience)
        gate(options.dist, options.variant or (), request, options.platform, options.all)
    elif options.command == "bench":
        from llamaship.bench.command import Wish, bench

        variants, without = options.variant or (), options.without or ()
        wish = Wish(variants, options.against, without, options.rounds, options.threads)
        bench(_project(options).for_platform(), wish, options.base)
    elif options.command in ("plan", "wheels", "gather", "install", "key", "reproduce"):
        _workflow_command(options)
    else:
        _build_command(_project(options), options)


def _project(options: argparse.Namespace, *, or_built_in: bool = False) -> Project:
    if options.matrix is None and or_built_in and not Path(MATRIX_FILE).exists():
        say(f"There is no {MATRIX_FILE} here; this is for the built-in matrix.", stderr=True)
        return load_project(DEFAULTS / MATRIX_FILE)
    return load_project(options.matrix or Path(MATRIX_FILE))


def _distribution_command(project: Project, options: argparse.Namespace) -> None:
    from llamaship.pinning import move_pin
    from llamaship.publish.commands import publish, yank

    if options.command == "pin":
        flags = {"dry_run": options.dry_run, "as_json": options.json}
        move_pin(project, options.target, options.git, options.report, **flags)
    elif options.command == "publish":
        publish(project, options.dist, options.to, options.github, options.tag, options.url)
    else:
        reason = None if options.undo else options.reason
        yank(project, options.version, reason, options.to, options.github)


def _workflow_command(options: argparse.Namespace) -> None:
    from llamaship.ci import commands

    if options.command == "install":
        commands.install_runtime(options.dist, options.to)
        return
    project = _project(options)
    if options.command == "plan":
        full = options.set == "full"
        commands.show_plan(project, full, options.gpu_runner, options.commit, options.pins)
    elif options.command == "wheels":
        commands.make_wheels(project, options.parts, options.platform, options.to)
    elif options.command == "gather":
        full = options.set == "full"
        commands.gather_parts(project, options.parts, options.wheels, options.dist, full)
    elif options.command == "key":
        commands.show_key(project, options.variant or ())
    else:
        names = options.variant or ()
        project.for_platform(options.platform).select(names, every=options.all)
        chosen = [*(f"--variant={name}" for name in names), *["--all"] * options.all]
        commands.compare_builds(project, [*chosen, *repeated(options)])


def _build_command(project: Project, options: argparse.Namespace) -> None:
    # Imported late: NumPy, rattler and the rest take longer than `list` does.
    from llamaship.commands import Commands, lock
    from llamaship.smoke.request import Request

    if options.command == "lock":
        lock(project, options.toolchains)
        return
    if options.command == "reference":
        Commands(project.for_platform()).reference(options.which)
        return
    names = (options.variant or []) if options.command == "release" else [options.variant]
    local = narrowing(options)
    project = project.for_platform(options.platform).narrow(local, names)
    known = [project.variants[name] for name in names if name in project.variants]
    if local.arguments and len(known) == len(names) and not any(v.cuda for v in known):
        raise InputError(f"{local.arguments[0]} is for CUDA variants; name one with --variant")
    whole = options.command == "smoke" and options.whole
    commands = Commands(project, [*repeated(options), *["--whole"] * whole], options.base)
    if options.command == "release":
        chosen = project.select(names, every=options.all)
        commands.release(chosen, options.dist, kit=options.with_gate, tools=options.tools)
    elif options.command == "audit" and options.module and known and known[0].backend == "metal":
        commands.audit(known[0], options.module)
    else:
        (variant,) = project.select(names)
        if options.command == "build":
            commands.build(variant, options.share)
        elif options.command == "audit":
            commands.audit(variant, options.module)
        else:
            machines = tuple(dict.fromkeys(options.on or DEFAULT_MACHINES))
            strict = bool(options.module or options.case or options.on)
            request = Request(
                machines,
                options.case,
                strict=strict,
                patience=options.patience,
                whole=whole,
            )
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
            flag += f" --platform {platform.name}" * (platform is not project.matrix.platforms[0])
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
