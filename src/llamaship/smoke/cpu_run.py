"""The gate for a CPU variant, from a runtime tree. It needs no project or compiler."""

import functools
import json
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from llamaship.artifacts.evidence import NATIVE, NO_REAL_MODEL, WINE, Record, Subject
from llamaship.loader._choice import rejection
from llamaship.loader._host import describe_cpu
from llamaship.loader._types import Core, Host, Module
from llamaship.progress import Progress
from llamaship.smoke.audio_case import audio_case
from llamaship.smoke.canaries.models import TestModels
from llamaship.smoke.execution import Testbed, examine, has_case
from llamaship.smoke.kernel_cases import coverage, kernel_cases
from llamaship.smoke.machines import Machine, Surroundings, ask_runner, find_launch
from llamaship.smoke.qemu_faults import unfit_for
from llamaship.smoke.real_case import real_cases
from llamaship.smoke.request import Request
from llamaship.smoke.rules import Rules
from llamaship.smoke.thresholds import CPU


@dataclass(frozen=True)
class CpuRun:
    tree: Path
    subject: Subject
    rules: Rules
    models: TestModels
    # Without it, its cases are recorded as not run.
    real_model: Callable[[], Path] | None
    progress: Progress
    # By emulator: the CPUs to be.
    emulate: Mapping[str, Sequence[str]] = field(default_factory=dict)
    surroundings: Surroundings = field(default_factory=Surroundings)
    # The baseline variant's reply to the audio case, under its name.
    baseline_audio: Callable[[], dict[str, bytes]] = dict

    def on(self, kind: str, request: Request, passed: Collection[str] = ()) -> list[Record] | str:
        """A record for each CPU of that kind but those in `passed`, or why nothing can run."""
        cpus = [""] if kind in (NATIVE, WINE) else self.emulate.get(kind, ())
        records = []
        reasons = []
        for cpu in (cpu for cpu in cpus if cpu not in passed):
            if isinstance(testbed := self.testbed(kind, cpu, request.patience), str):
                reasons.append(testbed)
            elif testbed.machine.cpu not in passed:
                if isinstance(outcome := self._examine(testbed, request), str):
                    return outcome
                records.append(outcome)
        if len(reasons) < len(cpus):
            return records
        return "; ".join(dict.fromkeys(reasons)) or f"the matrix names no {kind} CPU for it"

    def testbed(self, kind: str, cpu: str = "", patience: float = 1) -> Testbed | str:
        core, module = self._descriptors
        if isinstance(how := find_launch(kind, cpu, core, self.surroundings), str):
            return how
        runner = self.tree / core["roles"]["runner"]
        where = f"{kind} {cpu}" if cpu else "the build machine"
        if core["os"] == "macos":
            found: Host | None = describe_cpu(str(self.tree / core["roles"]["probe"]))
        else:
            found = ask_runner(runner, core["arch"], how, where)
        if found and (reason := rejection(found, module)):
            return f"on {where} it {reason}"
        file = self.tree / module["module"]
        if kind == "qemu" and "avx2" in module["needs"] and (reason := unfit_for(file, how)):
            return reason
        host = found or {"cpu_flags": module["needs"]}
        name = cpu or host.get("cpu_model", "an unknown CPU")
        slowness = 1 if kind == NATIVE else 10 if core["arch"] == "x86_64" else 40
        machine = Machine(kind, name, host, how, slowness)
        return Testbed(runner, file, module["needs"], machine, patience)

    @functools.cached_property
    def _descriptors(self) -> tuple[Core, Module]:
        names = "core.json", f"cpu-{self.subject.variant}.json"
        core, module = (json.loads((self.tree / "components" / n).read_bytes()) for n in names)
        return core, module

    def _examine(self, testbed: Testbed, request: Request) -> Record | str:
        machine = testbed.machine
        kind = testbed.machine.kind
        rules = self.rules
        # An emulator gets the whole gate only where it is fast enough and stands in for hardware.
        whole = request.whole or kind in (NATIVE, WINE)
        whole = whole or (kind == "sde" and isinstance(self.testbed(NATIVE), str))
        model = self.real_model() if whole and self.real_model else Path()
        real = list(real_cases(model, rules.model, rules.model_reference, CPU)) if whole else []
        cases = [
            *kernel_cases(self.models, CPU, short=not whole),
            audio_case(self.models, rules.audio, self.baseline_audio(), CPU),
            *(real if self.real_model else ()),
        ]
        cases = [case.within(rules.known_limits) for case in cases]
        if not has_case(cases, request, selftest=kind == NATIVE):
            return request.no_case(kind)
        where = {NATIVE: "", WINE: " under Wine"}.get(kind, f" on {kind} {machine.cpu}")
        gaps = coverage(self.models, rules.waived_types)
        start = time.monotonic()
        selftest = self.models.selftest if kind == NATIVE else None
        with self.progress.task(f"smoke {self.subject.variant}{where}") as advance:
            results = examine(testbed, cases, gaps, selftest, request, advance)
        if not self.real_model:
            results += [c.result(skipped=NO_REAL_MODEL) for c in real if request.wants(c.name)]
        return Record(
            subject=self.subject,
            machine=kind,
            cpu=machine.cpu,
            cpu_flags=tuple(machine.host["cpu_flags"]),
            sve_bits=machine.host.get("sve_bits"),
            seconds=time.monotonic() - start,
            results=tuple(results),
        )
