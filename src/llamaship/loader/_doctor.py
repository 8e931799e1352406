"""Every input of the choice, and what came of loading, even if that was a crash."""

from __future__ import annotations

import json
import os
import signal
import sys
from typing import Any

from ._errors import LoadError
from ._gpu import Gpus
from ._host import describe_system
from ._installation import PREFIX, Installation, forced
from ._release import NAME, VERSION
from ._runner import describe_exit
from ._runtime import binding_mode, load_cpu
from ._selftest import GPU_TIME_LIMIT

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
        "forced": {"cpu": forced("CPU"), "gpu": forced("GPU")},
        "environment": {k: v for k, v in os.environ.items() if k.startswith(f"{PREFIX}_")},
    }
    try:
        installation = Installation()
        gpus = Gpus(installation)
    except LoadError as error:
        return report | {"error": str(error)}
    # Before the fork, so that the cards are reported even if loading crashes.
    gpus.choose()
    loading = _load_in_child(installation, gpus)
    gpus.failed.update(loading.get("gpu_failures", {}))
    advice, gpu = gpus.advice(), gpus.choose()
    installation.broken.update(loading.get("broken", {}))
    choice = installation.choose(forced("CPU"))
    return report | {
        "cpu": choice.cpu,
        "gpu": gpu.gpu,
        "gpu_devices": [card["name"] for card in gpus.cards(gpu)],
        "rejected": choice.rejected | gpu.rejected,
        "advice": advice,
        "lib_dir": installation.path("lib"),
        "commit": installation.core["commit"],
        "error": loading.get("error"),
        "host": gpus.survey.host,
        "components": list(installation.modules.values()),
        "broken": installation.broken,
        "gpu_components": list(installation.gpu_modules.values()),
        "gpu_offers": installation.gpu_offers,
        "gpu_failures": gpus.failed,
    }


def _load_in_child(installation: Installation, gpus: Gpus) -> dict[str, Any]:
    # A fork, not a new Python: it stays inside an emulator or a frozen application.
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        status = 1
        try:
            os.dup2(2, 1)
            signal.alarm(_TIME_LIMIT)
            result: dict[str, Any] = {"broken": installation.broken, "gpu_failures": gpus.failed}
            try:
                runtime = load_cpu(installation)
                cards = len(gpus.survey.host["gpus"])
                signal.alarm(_TIME_LIMIT + int(GPU_TIME_LIMIT) * cards * len(gpus.modules))
                gpus.load(runtime._shim, runtime.cpu, binding_mode())
            except LoadError as error:
                result["error"] = str(error)
            with open(writer, "w", encoding="utf-8") as pipe:
                json.dump(result, pipe)
            status = 0
        finally:
            os._exit(status)
    os.close(writer)
    with open(reader, "rb") as answer:
        text = answer.read()
    if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        how = "hung" if status == -signal.SIGALRM else f"crashed: {describe_exit(status)}"
        settings = f"{PREFIX}_CPU" + f" or {PREFIX}_GPU" * bool(gpus.modules)
        return {"error": f"loading {how}. Set {settings} to try another variant."}
    return dict(json.loads(text))
