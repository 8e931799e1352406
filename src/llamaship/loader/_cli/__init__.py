"""What each command does and prints."""

from __future__ import annotations

import argparse
import contextlib
import io
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence

from .._errors import LlamaRuntimeError, LoadError, UsageError
from .._find.caches import cache_folder
from .._find.components import find_core
from .._find.layout import PREFIX
from .._load.asking import ask
from .._load.libraries import open_core
from .._messages.terminal import printable, say
from .._release import NAME
from .arguments import parse
from .doctor import doctor
from .run import run_tool

# What needs the network's modules is imported by the commands that use it.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._fetch.site import Site


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(sys.argv[1:] if arguments is None else list(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _dispatch(options)
    except (LlamaRuntimeError, OSError) as error:
        say(f"{NAME}: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130


def _dispatch(options: argparse.Namespace) -> int:
    if options.command == "doctor":
        return doctor(options.json)
    if options.command == "check":
        from .check_model import check_model

        return check_model(options.model, options.gpu_layers, options.json)
    if options.command == "tune":
        from .tune import tune

        return tune(options.model, reset=options.reset)
    if options.command == "install":
        from .install import install

        return install(options.extra, options.site, options.trusted, dry_run=options.dry_run)
    if options.command == "run":
        return run_tool(options.tool, options.arguments)
    if options.command == "selftest":
        return _selftest(reset=options.reset)
    if options.site is None:
        return _check_binding(options, None)
    from .._fetch.download import Store
    from .._fetch.site import Site

    with _download_folder(options.cache, options.offline) as folder:
        store = Store(folder, offline=options.offline, retries=options.retries)
        site = Site(options.site, store, options.trusted)
        return (_fetch if options.command == "fetch" else _check_binding)(options, site)


@contextlib.contextmanager
def _download_folder(named: str | None, offline: bool) -> Iterator[str]:
    """A container's user often has no home, or one that cannot be written."""
    if usual := not named and cache_folder("downloads"):
        with contextlib.suppress(OSError):
            os.makedirs(usual, exist_ok=True)
    if named:
        yield os.path.expanduser(named)
    elif usual and (offline or os.access(usual, os.W_OK)):
        yield usual
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield folder


def _fetch(options: argparse.Namespace, site: Site) -> int:
    from .._fetch.parts import FetchOptions, fetch

    done = fetch(
        site, FetchOptions(*(getattr(options, name) for name in FetchOptions._fields)), options.to
    )
    if options.json:
        print(json.dumps(done, indent=2))
        return 0
    parts = ", ".join(part.removeprefix("cpu-").removeprefix("gpu-") for part in done["parts"])
    lines = (
        f"{NAME} {done['version']} for {done['platform']}, of llama.cpp {done['commit'][:9]}",
        f"Parts: {parts}",
        f"Manifest SHA-256: {done['manifest_sha256']}",
        f"To use it from Python, set {PREFIX}_DIR to {done['dir']}",
    )
    print(printable("\n".join(lines)))
    return 0


def _check_binding(options: argparse.Namespace, site: Site | None) -> int:
    from .check_binding import check_binding

    report = check_binding(options.module, site)
    if options.json:
        print(json.dumps(report, indent=2))
        return 1 if report["differences"] else 0
    lines = [f"differs: {name} {how}" for name, how in report["differences"].items()]
    lines += [f"note: {name} {how}" for name, how in report["notes"].items()]
    counts = ", ".join(f"{report[key]} {key}" for key in ("functions", "structs", "constants"))
    verdict = "does not fit" if report["differences"] else "fits"
    lines.append(
        f"{report['module']} {verdict} llama.cpp {report['commit'][:9]}; compared {counts}"
    )
    print(printable("\n".join(filter(None, [*lines, report["advice"]]))))
    return 1 if report["differences"] else 0


def _selftest(*, reset: bool) -> int:
    report = ask(open_core(find_core()), action="reset" if reset else "selftest")
    for test in report["tests"]:
        print(printable(test["words"]))
    if report["error"]:
        raise LoadError(report["error"])
    return 0 if all(test["passed"] for test in report["tests"]) else 1
