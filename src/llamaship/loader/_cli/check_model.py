"""`check`: the modules that the loader would use, and the report on them."""

from __future__ import annotations

import json
import math
import os
import time

from .._check.examination import Comparison, Examination, Finding, Verdict
from .._check.runs import Runs, Subject
from .._damage import damaged_files, describe
from .._errors import LoadError, UsageError
from .._gpu.backends import BACKENDS
from .._gpu.loading import Gpus
from .._installation import Installation, forced
from .._release import NAME, VERSION
from .._runtime import objection_to, why_none
from .._terminal import printable, say


def check_model(path: str, gpu_layers: int, as_json: bool) -> int:
    """No module is loaded into this process, which so survives any of them."""
    model = os.path.abspath(os.path.expanduser(path))
    if not os.path.isfile(model):
        raise UsageError(f"there is no file {path}")
    installation = Installation()
    if damaged := damaged_files(installation):
        finding = Finding(Verdict.RUNTIME, f"The runtime is wrong here: {describe(damaged)}")
        reference = None
    else:
        cpus = _cpus(installation)
        finding = _examine(installation, cpus, model, gpu_layers)
        reference = cpus[-1].name
    if as_json:
        print(json.dumps(_report(installation, model, reference, finding), indent=2))
    else:
        print(printable(finding.words))
    return 0 if finding.verdict in (Verdict.AGREE, Verdict.ALONE) else 1


def _examine(
    installation: Installation, cpus: list[Subject], model: str, gpu_layers: int
) -> Finding:
    start = time.monotonic()

    def announce(stage: str) -> None:
        say(f"{time.monotonic() - start:5.0f} s  {stage}")

    runs = Runs(installation.role("runner"), model, gpu_layers)
    gpus = _gpus(installation, cpus) if gpu_layers else []
    return Examination(runs, cpus, gpus, announce).find()


def _cpus(installation: Installation) -> list[Subject]:
    """From the one in use down to the plainest."""
    asked = installation.choose(forced("CPU")).usable
    chosen = next((name for name in asked if not objection_to(installation, name)), None)
    if chosen is None:
        raise LoadError(why_none(installation, forced("CPU")))
    modules = installation.modules
    rank = modules[chosen]["rank"]
    plainer = [name for name in installation.choose().usable if modules[name]["rank"] < rank]
    return [Subject(n, installation.path(modules[n]["module"])) for n in (chosen, *plainer)]


def _gpus(installation: Installation, cpus: list[Subject]) -> list[Subject]:
    """Each card has the plainest module beside it, so that a fault is its own."""
    if not installation.gpu_modules:
        return []
    gpus = Gpus(installation)
    choice = gpus.settle(cpus[0].name)
    if choice.gpu is None:
        return []
    module = gpus.modules[choice.gpu]
    switch = BACKENDS[module["backend"]].full_precision
    return [
        Subject(
            f"{choice.gpu} on {card['name']}", cpus[-1].module, gpus.opening(module, card), switch
        )
        for card in gpus.cards(choice)
    ]


def _report(
    installation: Installation, model: str, reference: str | None, finding: Finding
) -> dict[str, object]:
    return {
        "format_version": 1,
        "release": NAME,
        "version": VERSION,
        "commit": installation.core["commit"],
        "host": installation.host,
        "model": {"name": os.path.basename(model), "bytes": os.path.getsize(model)},
        "verdict": finding.verdict.value,
        "message": finding.words,
        "settings": finding.settings,
        "english_score": _number(finding.english_score),
        "reference": reference,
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
