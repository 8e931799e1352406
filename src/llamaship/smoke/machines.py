"""Where a variant can be run: this CPU, or an emulator set to the oldest CPU that it claims."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from llamaship.config.variants import Variant
from llamaship.descriptors import candidate
from llamaship.evidence import NATIVE
from llamaship.loader._choice import rejection
from llamaship.loader._runner import Launch, launch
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


def find_machine(
    kind: str, variant: Variant, host: Host, folders: Sequence[Path] = ()
) -> Machine | str:
    """The machine, or why the variant cannot run on it. `folders` hold what the runner reads."""
    if kind == NATIVE:
        if reason := rejection(host, candidate(variant)):
            return f"on the build machine it {reason}"
        return Machine(kind, host["cpu_model"], tuple(host["cpu_flags"]), launch)
    cpu = {str(name): model for name, model in variant.emulate.items()}.get(kind)
    if cpu is None:
        return f"the matrix names no {kind} CPU for it"
    if reason := rejection({"cpu_flags": list(variant.needs)}, candidate(variant)):
        return f"on {kind} {cpu} it {reason}"

    if kind == "bochs":

        def boot(
            command: Sequence[str], script: bytes, timeout: float
        ) -> subprocess.CompletedProcess[bytes]:
            try:
                return bochs.run(cpu, command, folders=folders, stdin=script, timeout=timeout)
            except (RuntimeError, ValueError) as error:
                raise OSError(str(error)) from None

        return bochs.missing() or Machine(kind, cpu, variant.needs, boot, 10)

    if kind == "qemu":
        program, options = shutil.which(f"qemu-{variant.arch}"), ["-cpu", cpu]
        absent = f"qemu-{variant.arch} is not installed (Debian: qemu-user)"
    else:
        program = shutil.which(os.environ.get("LLAMASHIP_SDE") or "sde64")
        options = [f"-{cpu}", "--"]
        absent = "Intel SDE is not installed (sde64 on PATH, or LLAMASHIP_SDE)"
    if program is None:
        return absent
    prefix = [program, *options]
    return Machine(
        kind, cpu, variant.needs, lambda command, *rest: launch([*prefix, *command], *rest), 10
    )
