"""Sets a CPU variant up on this CPU, under Wine, or on each emulated CPU that it claims."""

import json
from pathlib import Path

from llamaship.artifacts.evidence import NATIVE, TRANSLATED
from llamaship.evaluator.cpu import rejection
from llamaship.smoke.request import NotRun
from llamaship.smoke.testbeds.execution import Testbed
from llamaship.smoke.testbeds.machines import (
    Machine,
    Surroundings,
    detect,
    find_launch,
    is_translated,
)
from llamaship.smoke.testbeds.qemu_faults import unfit_for
from llamaship.tables.architectures import ARCHITECTURES


def cpu_testbed(
    tree: Path, variant: str, kind: str, cpu: str, around: Surroundings
) -> Testbed | NotRun:
    """`cpu` is the model that an emulator is to be."""
    names = "core.json", f"cpu-{variant}.json"
    core, module = (json.loads((tree / "components" / name).read_bytes()) for name in names)
    if isinstance(how := find_launch(kind, cpu, core, around), str):
        return NotRun(how)
    runner = tree / core["roles"]["runner"]
    where = f"{kind} {cpu}" if cpu else around.name
    found = detect(runner, how, where)
    if found and (reason := rejection(found, module)):
        return NotRun(f"on {where} it {reason}")
    file = tree / module["module"]
    if kind == "qemu" and "avx2" in module["needs"] and (reason := unfit_for(file, how)):
        return NotRun(reason)
    if kind == NATIVE and found and is_translated(runner, found):
        kind = TRANSLATED
    host = found or {"cpu_flags": module["needs"]}
    name = cpu or host.get("cpu_model", "an unknown CPU")
    slowness = 1 if kind == NATIVE else ARCHITECTURES[core["arch"]].emulated_slowness
    return Testbed(runner, file, module["needs"], Machine(kind, name, host, how, slowness))
