"""The doctor's report, as a table."""

from typing import Any

from .._release import NAME, VERSION


def show_report(report: dict[str, Any]) -> None:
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
        ("CPUs", report["cpus"] and _cpus(report["cpus"])),
        ("tuned", ", ".join(f"{key} {value}" for key, value in report["tuned"].items())),
        ("CUDA driver", host.get("cuda_driver")),
        *(("card", _card(card)) for card in host.get("gpus", ())),
        *report["environment"].items(),
        ("cpu", chosen(report["cpu"])),
        ("gpu", chosen(report["gpu"])),
        ("gpu devices", ", ".join(report["gpu_devices"])),
        *((f"no {name} on the GPU", why) for name, why in report["gpu_refused_types"].items()),
        *((f"not {name}", reason) for name, reason in report["rejected"].items()),
        ("binding", report["binding"]),
        ("advice", report["advice"]),
        ("error", report["error"]),
    ]
    width = max(len(label) for label, _ in rows)
    for label, value in rows:
        if value:
            print(f"{label:{width}}  {value}")


def _card(card: dict[str, object]) -> str:
    capability = card.get("compute_capability")
    facts = capability and f"compute capability {capability}", card.get("vulkan") and "Vulkan"
    return ", ".join(map(str, filter(None, (card["name"], card.get("kind"), *facts))))


def _cpus(counts: dict[str, int]) -> str:
    quota = f", a quota of {counts['quota']}" if counts["quota"] else ""
    return "{allowed} allowed{}; fast cores: {fast_cores}; threads: {threads}".format(
        quota, **counts
    )
