"""`check`: the modules that the loader would use, and the report on them."""

from __future__ import annotations

import json
import math
import os
import time
from typing import Any

from .._check.examination import Comparison, Examination, Finding, Verdict
from .._check.runs import Runs, Subject
from .._errors import LoadError, UsageError
from .._find.components import find_core
from .._find.damage import describe
from .._find.system import describe_system
from .._messages.terminal import printable, say
from .._model.files import model_file
from .._release import NAME, VERSION
from .examined import DamageError, Examined

_SOUND = (Verdict.AGREE, Verdict.ALONE)


def check_model(path: str, gpu_layers: int, as_json: bool) -> int:
    model = os.path.abspath(model_file(path))
    if not os.path.isfile(model):
        raise UsageError(f"there is no file {path}")
    about: dict[str, Any] = {"host": describe_system(), "reference": None}
    try:
        finding = _examine(Examined(), model, gpu_layers, about)
    except DamageError as error:
        finding = Finding(Verdict.RUNTIME, f"The runtime is wrong here: {error}")
    if as_json:
        print(json.dumps(_report(model, finding) | about, indent=2))
    else:
        print(printable(finding.words))
    return 0 if finding.verdict in _SOUND else 1


def _examine(runtime: Examined, model: str, gpu_layers: int, about: dict[str, Any]) -> Finding:
    """Notes the host and the reference in `about`."""
    start = time.monotonic()

    def announce(stage: str) -> None:
        say(f"{time.monotonic() - start:5.0f} s  {stage}")

    report = runtime.report(cpu_only=not gpu_layers)
    if report["error"]:
        raise LoadError(report["error"])
    cpus = _cpus(report)
    about |= {"host": report["host"], "reference": cpus[-1].name}
    runs = Runs(runtime.run, model, gpu_layers)
    finding = Examination(runs, cpus, _gpus(report, cpus[-1]), announce).find()
    if not runtime.changed:
        return finding
    if finding.verdict is Verdict.RUNTIME:
        raise DamageError(f"{describe(runtime.changed)} That may be why: {finding.words}")
    note = f"{len(runtime.changed)} of the runtime's files are not as released"
    return finding._replace(words=f"{finding.words} Note: {note}, but pass the self-test.")


def _cpus(report: dict[str, Any]) -> list[Subject]:
    """From the one in use down to the plainest."""
    ranks = {module["name"]: module["rank"] for module in report["components"]}
    chosen = report["cpu"]
    plainer = [name for name in report["runnable"] if ranks[name] < ranks[chosen]]
    return [Subject(name, report["steps"]["modules"][name]) for name in (chosen, *plainer)]


def _gpus(report: dict[str, Any], plainest: Subject) -> list[Subject]:
    """Each card has the plainest module beside it, so that a fault is its own."""
    steps = report["steps"]
    return [
        Subject(
            f"{report['gpu']} on {report['host']['gpus'][card['index']]['name']}",
            plainest.module,
            list(map(os.fsencode, card["steps"])),
            steps["full_precision"],
        )
        for card in steps["cards"]
        if card["chosen"]
    ]


def _report(model: str, finding: Finding) -> dict[str, object]:
    return {
        "format_version": 1,
        "release": NAME,
        "version": VERSION,
        "commit": find_core().descriptor.get("commit"),
        "model": {"name": os.path.basename(model), "bytes": os.path.getsize(model)},
        "verdict": finding.verdict.value,
        "stopped": finding.stop and finding.stop.value,
        "message": finding.words,
        "settings": finding.settings,
        "english_score": _number(finding.english_score),
        "modules": [_row(comparison) for comparison in finding.comparisons],
    }


def _row(comparison: Comparison) -> dict[str, object]:
    errors = [node.error for node in comparison.nodes if node.error is not None]
    first = None
    if node := comparison.first_wrong:
        first = {key: getattr(node, key) for key in ("operation", "layer", "name", "input", "type")}
    return {
        "name": comparison.subject.name,
        "fault": comparison.fault,
        "first_wrong": first,
        "operations": len(comparison.nodes),
        "operations_compared": len(errors),
        "worst_operation": _number(max((e for e in errors if not math.isnan(e)), default=None)),
        "output_difference": _number(comparison.difference),
    }


def _number(value: float | None) -> float | None:
    """JSON has no infinity."""
    return value if value is not None and math.isfinite(value) else None
