"""The command line: doctor and selftest."""

from __future__ import annotations

import argparse
import io
import json
import sys
import time
from collections.abc import Sequence

from . import _verdicts
from ._doctor import diagnose
from ._errors import LoadError
from ._installation import Installation, forced
from ._release import NAME, VERSION
from ._runtime import why_none


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(NAME, description="Inspect the installed llama.cpp runtime.")
    parser.add_argument("--version", action="version", version=f"{NAME} {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True)
    doctor = commands.add_parser("doctor", help="show what is chosen on this machine, and why")
    doctor.add_argument("--json", action="store_true", help="every input of the choice")
    selftest = commands.add_parser("selftest", help="check the best variant's output here")
    selftest.add_argument("--reset", action="store_true", help="forget all verdicts instead")
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if options.command == "doctor":
            return _doctor(options.json)
        if options.reset:
            print(f"Verdicts forgotten: {_verdicts.forget()}")
            return 0
        return _selftest()
    except (LoadError, OSError) as error:
        print(f"{NAME}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _doctor(as_json: bool) -> int:
    report = diagnose()
    if as_json:
        print(json.dumps(report, indent=2))
        return 1 if report["error"] else 0
    host = report["host"]
    status = {module["name"]: module["status"] for module in report["components"]}
    state = "chosen, but not loaded" if report["error"] else status.get(report["cpu"])
    rows = [
        (NAME, VERSION),
        ("llama.cpp", report["commit"]),
        ("libraries", report["lib_dir"]),
        ("system", " ".join(filter(None, (host["os"], host["arch"], host["libc"])))),
        ("processor", host.get("cpu_model")),
        ("usable flags", " ".join(host["cpu_flags"])),
        *report["environment"].items(),
        ("cpu", f"{report['cpu']} ({state})" if report["cpu"] else "none"),
        ("gpu", report["gpu"] or "none"),
        *((f"not {name}", reason) for name, reason in report["rejected"].items()),
        ("error", report["error"]),
    ]
    width = max(len(label) for label, _ in rows)
    for label, value in rows:
        if value:
            print(f"{label:{width}}  {value}")
    return 1 if report["error"] else 0


def _selftest() -> int:
    installation = Installation()
    name = installation.choose(forced("CPU")).cpu
    if name is None:
        raise LoadError(why_none(installation, forced("CPU")))
    start = time.monotonic()
    problem, conclusive = _verdicts.test(installation, installation.modules[name])
    if problem:
        print(f"{name} failed: it {problem}" if conclusive else f"{name}: the self-test {problem}")
        return 1
    print(f"{name} passed in {time.monotonic() - start:.1f} s")
    return 0
