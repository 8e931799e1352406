"""Where a variant can be run: this CPU, or an emulator set to the oldest CPU that it claims."""

import os
import shutil
import struct
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from llamaship.config.variants import Variant
from llamaship.descriptors import candidate
from llamaship.errors import InputError, ShipError
from llamaship.evidence import NATIVE
from llamaship.loader._choice import rejection
from llamaship.loader._host import X86_LEAVES, x86_flags
from llamaship.loader._runner import Launch, launch, run, step
from llamaship.loader._types import Host
from llamaship.smoke import bochs


@dataclass(frozen=True)
class Machine:
    kind: str
    cpu: str
    flags: tuple[str, ...]
    launch: Launch
    # By how much time limits are stretched.
    slowness: float = 1


def cpu_name(kind: str, variant: Variant, host: Host) -> str | None:
    names: dict[str, str] = {str(name): model for name, model in variant.emulate.items()}
    return host["cpu_model"] if kind == NATIVE else names.get(kind)


def find_machine(
    kind: str, variant: Variant, host: Host, runner: Path, folders: Sequence[Path]
) -> Machine | str:
    """The machine, or why the variant cannot run on it. `folders` hold what the runner reads."""
    cpu = cpu_name(kind, variant, host)
    if cpu is None:
        return f"the matrix names no {kind} CPU for it"
    if kind == NATIVE:
        machine, where = Machine(kind, cpu, tuple(host["cpu_flags"]), launch), "the build machine"
    elif isinstance(how := _emulator(kind, cpu, variant.arch, folders), str):
        return how
    else:
        where = f"{kind} {cpu}"
        machine = Machine(kind, cpu, _flags(runner, how, where) or variant.needs, how, 10)
    reason = rejection({"cpu_flags": list(machine.flags)}, candidate(variant))
    return f"on {where} it {reason}" if reason else machine


def _emulator(kind: str, cpu: str, arch: str, folders: Sequence[Path]) -> Launch | str:
    def boot(
        command: Sequence[str], script: bytes, timeout: float
    ) -> subprocess.CompletedProcess[bytes]:
        try:
            return bochs.run(cpu, command, folders=folders, stdin=script, timeout=timeout)
        except (RuntimeError, ValueError) as error:
            raise ShipError(f"Bochs did not run {cpu}: {error}") from None

    if kind == "bochs":
        return bochs.missing() or boot
    if kind == "qemu":
        program, options = shutil.which(f"qemu-{arch}"), ["-cpu", cpu]
        absent = f"qemu-{arch} is not installed (Debian: qemu-user)"
    else:
        program = shutil.which(os.environ.get("LLAMASHIP_SDE") or "sde64")
        options = [f"-{cpu}", "--"]
        absent = "Intel SDE is not installed (sde64 on PATH, or LLAMASHIP_SDE)"
    if program is None:
        return absent
    prefix = [program, *options]
    return lambda command, *rest: launch([*prefix, *command], *rest)


def _flags(runner: Path, how: Launch, where: str) -> tuple[str, ...] | None:
    """As the loader would detect them. None if the core crashes there, which the gate will show."""
    outcome = run(str(runner), [step("cpuid", b"", *leaf) for leaf in X86_LEAVES], 120, how)
    if outcome.problem and "exit status" in outcome.problem:
        raise InputError(f"{where} did not start; check the variant's `emulate`: {outcome.problem}")
    if outcome.problem:
        return None
    # Each reply is the four registers, and XCR0.
    words = [struct.unpack("<5I", reply) for reply in outcome.replies]
    answers = dict(zip(X86_LEAVES, words, strict=True))
    return tuple(x86_flags(lambda *leaf: answers[leaf[0], leaf[1]], words[0][4], lambda: True))
