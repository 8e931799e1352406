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
from ._gpu import Gpus
from ._installation import Installation, forced
from ._release import NAME, VERSION
from ._runtime import why_none


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(NAME, description="Inspect the installed llama.cpp runtime.")
    parser.add_argument("--version", action="version", version=f"{NAME} {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True)
    doctor = commands.add_parser("doctor", help="show what is chosen on this machine, and why")
    doctor.add_argument("--json", action="store_true", help="every input of the choice")
    selftest = commands.add_parser("selftest", help="check the best variants' output here")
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
    status = {m["name"]: m["status"] for m in report["components"] + report["gpu_components"]}

    def chosen(name: str | None) -> str:
        if name is None:
            return "none"
        return f"{name} ({'chosen, but not loaded' if report['error'] else status[name]})"

    rows = [
        (NAME, VERSION),
        ("llama.cpp", report["commit"]),
        ("libraries", report["lib_dir"]),
        ("system", " ".join(filter(None, (host["os"], host["arch"], host["libc"])))),
        ("processor", host.get("cpu_model")),
        ("translated", host.get("translated") and "by Rosetta; an arm64 Python is much faster"),
        ("usable flags", " ".join(host["cpu_flags"])),
        ("CUDA driver", host.get("cuda_driver")),
        *(("card", _card(card)) for card in host.get("gpus", ())),
        *report["environment"].items(),
        ("cpu", chosen(report["cpu"])),
        ("gpu", chosen(report["gpu"])),
        ("gpu devices", ", ".join(report["gpu_devices"])),
        *((f"not {name}", reason) for name, reason in report["rejected"].items()),
        ("advice", report["advice"]),
        ("error", report["error"]),
    ]
    width = max(len(label) for label, _ in rows)
    for label, value in rows:
        if value:
            print(f"{label:{width}}  {value}")
    return 1 if report["error"] else 0


def _card(card: dict[str, object]) -> str:
    capability = card.get("compute_capability")
    facts = capability and f"compute capability {capability}", card.get("vulkan") and "Vulkan"
    return ", ".join(map(str, filter(None, (card["name"], card.get("kind"), *facts))))


def _selftest() -> int:
    installation = Installation()
    name = installation.choose(forced("CPU")).cpu
    if name is None:
        raise LoadError(why_none(installation, forced("CPU")))
    if not _try(name, _verdicts.cpu_trial(installation, installation.modules[name])):
        return 1
    gpus = Gpus(installation)
    choice = gpus.choose()
    if choice.gpu is None:
        if gpus.forced not in (None, "none"):
            raise LoadError(gpus.why_none())
        if gpus.modules and gpus.forced is None:
            print(f"No GPU was tested; `{NAME} doctor` says why.")
        return 0
    try:
        trials = [gpus.trial(gpus.modules[choice.gpu], card, name) for card in gpus.cards(choice)]
    except LoadError as error:
        raise LoadError(f"{choice.gpu} {error}") from None
    return int(sum(not _try(choice.gpu, trial) for trial in trials) > 0)


def _try(name: str, trial: _verdicts.Trial) -> bool:
    start, name = time.monotonic(), name + trial.where
    problem, conclusive = _verdicts.test(trial)
    if problem:
        print(f"{name} failed: it {problem}" if conclusive else f"{name}: the self-test {problem}")
    else:
        print(f"{name} passed in {time.monotonic() - start:.1f} s")
    return not problem
