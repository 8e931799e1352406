"""`doctor`: libggml's report, and what only Python knows."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

from .._binding.installed import installed_binding
from .._errors import LoadError
from .._find.components import find_core
from .._find.damage import damaged_files, describe
from .._find.layout import PREFIX, forced
from .._find.system import describe_system
from .._load.asking import ask, ask_in_child
from .._load.libraries import open_core, require_fitting
from .._messages.terminal import printable
from .._messages.urls import without_secrets
from .._release import NAME, VERSION


def doctor(as_json: bool) -> int:
    report = _unexamined()
    try:
        report |= {key: value for key, value in _examine().items() if value or key not in report}
    except LoadError as error:
        report["error"] = str(error)
    report["environment"] = _settings()
    rows = report.pop("table", None) or [(NAME, VERSION)]
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        rows += report["environment"].items()
        rows += [(key, report[key]) for key in ("binding", "advice", "error") if report[key]]
        width = max(len(label) for label, _ in rows)
        print(printable("\n".join(f"{label:{width}}  {value}" for label, value in rows)))
    return 1 if report["error"] else 0


def _unexamined() -> dict[str, Any]:
    """Each key has its kind of value, however little can be found out."""
    absent = "cpu", "gpu", "lib_dir", "commit", "advice", "error", "stopped", "cpus", "binding"
    lists = "components", "gpu_devices", "gpu_components", "gpu_offers", "damaged"
    tables = "rejected", "broken", "gpu_failures", "gpu_refused_types", "tuned"
    return {
        "format_version": 1,
        "release": NAME,
        "version": VERSION,
        "python": sys.version.split()[0],
        "host": describe_system() | {"cpu_flags": []},
        "forced": {"cpu": forced("CPU"), "gpu": forced("GPU")},
        **dict.fromkeys(absent),
        **{key: [] for key in lists},
        **{key: {} for key in tables},
    }


def _examine() -> dict[str, Any]:
    core = find_core()
    require_fitting(core)
    if damaged := damaged_files():
        # Opening them here could be the end of this process. Whatever is wrong may come of them.
        report = ask_in_child(core, action="doctor") or {}
        return report | {"damaged": damaged, "error": describe(damaged), "advice": None}
    report = ask(open_core(core), action="doctor")
    report["binding"], problem = installed_binding(core)
    report["advice"] = " ".join(filter(None, (problem, report["advice"])))
    return report


def _settings() -> dict[str, str]:
    """People attach the report to public issues."""
    return {
        name: "(set)" if name == f"{PREFIX}_TOKEN" else without_secrets(value)
        for name, value in os.environ.items()
        if name.startswith(f"{PREFIX}_")
    }
