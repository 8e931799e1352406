"""Every input of the choice, and what came of loading, even if that was a crash."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
from typing import Any

from .._binding.installed import installed_binding
from .._cpus import count_cpus
from .._damage import damaged_files, describe
from .._errors import LoadError
from .._gpu.loading import Gpus
from .._host import describe_system
from .._installation import PREFIX, Components, Installation, forced
from .._release import NAME, VERSION
from .._runner import describe_exit
from .._runtime import binding_mode, load_cpu
from .._selftest.cases import GPU_TIME_LIMIT
from .._selftest.verdicts import own_limit
from .._urls import without_secrets

_TIME_LIMIT = 300


def diagnose() -> dict[str, Any]:
    report: dict[str, Any] = {
        "format_version": 1,
        "release": NAME,
        "version": VERSION,
        "python": sys.version.split()[0],
        **dict.fromkeys(("cpu", "gpu", "lib_dir", "commit", "advice", "error")),
        "rejected": {},
        "host": describe_system(),
        "components": [],
        "broken": {},
        "gpu_devices": [],
        "gpu_components": [],
        "gpu_offers": [],
        "gpu_failures": {},
        "gpu_refused_types": {},
        "cpus": None,
        "tuned": {},
        "binding": None,
        "damaged": [],
        "forced": {"cpu": forced("CPU"), "gpu": forced("GPU")},
        "environment": _settings(),
    }
    try:
        components = Components()
        report["damaged"] = damaged_files(components)
        # The probe is the one library that this process opens.
        if components.role("probe") not in report["damaged"]:
            report |= _examine(Installation())
    except LoadError as error:
        report["error"] = str(error)
    if report["damaged"]:
        # Whatever else has gone wrong may have come of that.
        report |= {"error": describe(report["damaged"]), "advice": None}
    return report


def _settings() -> dict[str, str]:
    """People attach the report to public issues."""
    return {
        name: "(set)" if name == f"{PREFIX}_TOKEN" else without_secrets(value)
        for name, value in os.environ.items()
        if name.startswith(f"{PREFIX}_")
    }


def _examine(installation: Installation) -> dict[str, Any]:
    gpus = Gpus(installation)
    each_test = int(own_limit() or GPU_TIME_LIMIT) + 1
    binding, problem = installed_binding(installation)
    # Before the fork, so that the cards are reported even if loading crashes.
    gpus.choose()
    tests = 1 + len(gpus.survey.host["gpus"]) * len(gpus.modules)
    loading = _load_in_child(installation, gpus, _TIME_LIMIT + each_test * tests)
    gpus.failed.update(loading.get("gpu_failures", {}))
    advice = gpus.advice()
    gpu = gpus.choose()
    installation.broken.update(loading.get("broken", {}))
    choice = installation.choose(forced("CPU"))
    return {
        "cpu": choice.cpu,
        "gpu": gpu.gpu,
        "gpu_devices": [card["name"] for card in gpus.cards(gpu)],
        "rejected": choice.rejected | gpu.rejected,
        "advice": " ".join(filter(None, (problem, advice))) or None,
        "lib_dir": installation.path("lib"),
        "commit": installation.core["commit"],
        "error": loading.get("error"),
        "cpus": count_cpus(installation.role("runner")),
        "tuned": installation.tuned,
        "binding": binding,
        "host": gpus.survey.host,
        "components": list(installation.modules.values()),
        "broken": installation.broken,
        "gpu_components": list(installation.gpu_modules.values()),
        "gpu_offers": installation.gpu_offers,
        "gpu_failures": gpus.failed,
        "gpu_refused_types": loading.get("gpu_refused_types", {}),
    }


def _load_in_child(installation: Installation, gpus: Gpus, limit: int) -> dict[str, Any]:
    if sys.platform == "linux":
        status, text = _fork(installation, gpus, limit)
    elif getattr(sys, "frozen", False):
        return _load(installation, gpus)
    else:
        # Windows cannot fork, and Metal does not survive it.
        status, text = _spawn(limit)
    if status == 0:
        return dict(json.loads(text))
    how = "hung" if status is None else f"crashed: {describe_exit(status)}"
    settings = f"{PREFIX}_CPU or {PREFIX}_GPU" if gpus.modules else f"{PREFIX}_CPU"
    return {"error": f"loading {how}. Set {settings} to try another variant."}


def _fork(installation: Installation, gpus: Gpus, limit: int) -> tuple[int | None, bytes]:
    """Unlike a new Python, it stays inside an emulator or a frozen application."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        status = 1
        try:
            signal.alarm(limit)
            _answer(writer, installation, gpus)
            status = 0
        finally:
            os._exit(status)
    os.close(writer)
    with open(reader, "rb") as answer:
        text = answer.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return None if status == -signal.SIGALRM else status, text


def _spawn(limit: int) -> tuple[int | None, bytes]:
    code = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as d; d.answer_parent()"
    command = [sys.executable, "-I", "-c", code, *map(str, sys.path)]
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, timeout=limit, check=False)
    except subprocess.TimeoutExpired:
        return None, b""
    return done.returncode, done.stdout


def answer_parent() -> None:
    installation = Installation()
    _answer(os.dup(1), installation, Gpus(installation))


def _answer(writer: int, installation: Installation, gpus: Gpus) -> None:
    os.dup2(2, 1)
    with open(writer, "w", encoding="utf-8") as pipe:
        json.dump(_load(installation, gpus), pipe)


def _load(installation: Installation, gpus: Gpus) -> dict[str, Any]:
    result: dict[str, Any] = {"broken": installation.broken, "gpu_failures": gpus.failed}
    try:
        runtime = load_cpu(installation)
        gpus.load(runtime._shim, runtime.cpu, binding_mode())
        result["gpu_refused_types"] = gpus.withheld
    except LoadError as error:
        result["error"] = str(error)
    return result
