"""Where a runtime can be run: this CPU, Wine, or an emulator set to a CPU that a variant claims."""

import ctypes
import functools
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from llamaship.artifacts.evidence import NATIVE, WINE
from llamaship.errors import InputError, ShipError
from llamaship.evaluator.records import Host, Target
from llamaship.loader._find.system import describe_system, platform_mismatch
from llamaship.loader._load.steps import Stop, step
from llamaship.process import started
from llamaship.smoke.runner import Launch, run
from llamaship.smoke.testbeds import bochs
from llamaship.smoke.testbeds.watching import watched


@dataclass(frozen=True)
class Machine:
    kind: str
    cpu: str
    # As the loader would detect it.
    host: Host
    launch: Launch
    # By how much time limits are stretched.
    slowness: float = 1

    @property
    def is_foreign(self) -> bool:
        """Whether it has another architecture than this one."""
        return self.host.get("arch") not in (None, describe_system()["arch"])

    def path_here(self, path: str) -> str:
        """Of a file as the runner names it."""
        return path.removeprefix("Z:").replace("\\", "/") if self.kind == WINE else path


@dataclass(frozen=True)
class Surroundings:
    """What a run needs beside the runtime."""

    # What messages call this machine.
    name: str = "the build machine"
    # By emulator: the CPUs to be.
    cpus: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # They hold what the runner reads.
    folders: Sequence[Path] = ()
    # Stands for / where another architecture's libc is looked for.
    sysroot: Path | None = None
    wine_prefix: Path | None = None
    # The runner's steps that show it a software GPU, if it is not the machine's own.
    software_gpu: Callable[[], Sequence[bytes]] = tuple
    # Searched for a GPU module's libraries before the usual places.
    library_folders: Sequence[Path] = ()
    # Called only when it is needed, as it may download QEMU.
    qemu: Callable[[], Path | None] = lambda: None


def why_not_native(target: Target) -> str | None:
    host = describe_system()
    if (target["libc"] or "").startswith("musl") and host["os"] == "linux":
        # The runner is a program of its own, so any Linux will do that has musl beside its libc.
        if (
            host["arch"] == target["arch"]
            and not Path(f"/lib/ld-musl-{host['arch']}.so.1").exists()
        ):
            return "needs musl's loader, which is not installed (Debian: musl)"
        host["libc"] = "musl"
    return platform_mismatch(host, target)


def is_translated(runner: Path, host: Host) -> bool:
    """Whether a program that seems to start natively is run by Rosetta, binfmt or Wine."""
    if sys.platform == "win32":
        on_arm = "ARM" in os.environ.get("PROCESSOR_IDENTIFIER", "")
        emulated = on_arm and describe_system()["arch"] == "x86_64"
        return emulated or hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
    if sys.platform == "darwin":
        return bool(host.get("translated"))
    # An emulator hides itself from its guest, but not from another process. The runner waits.
    with started([str(runner)], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
        program = Path(f"/proc/{child.pid}/exe")
        return program.exists() and not program.samefile(runner)


def find_launch(kind: str, cpu: str, target: Target, around: Surroundings) -> Launch | str:
    """How to start the runner there, or why that cannot be done."""
    if (kind == WINE) != (target["os"] == "windows") and kind != NATIVE:
        return f"{kind} does not run programs for {target['os']}"
    if kind == WINE:
        return _wine(around.wine_prefix, target["arch"])
    foreign = why_not_native(target)
    if foreign and not (kind == "qemu" and around.sysroot):
        return f"cannot run on {around.name}: it {foreign}"
    if kind == NATIVE:
        return watched
    if kind == "bochs":
        return bochs.missing() or functools.partial(_boot, cpu, around.folders)
    if kind == "qemu":
        program: Path | str | None = around.qemu()
        options = ["-cpu", cpu]
        if foreign and (root := around.sysroot):
            # libgcc_s is the compiler's, and not in the sysroot.
            folders = [root / "lib64", *root.parents[1].glob(f"lib/gcc/{root.parent.name}/*")]
            options += ["-L", str(root), "-E", f"LD_LIBRARY_PATH={':'.join(map(str, folders))}"]
        absent = f"qemu-{target['arch']} is not installed (Debian: qemu-user)"
    else:
        program = shutil.which(os.environ.get("LLAMASHIP_SDE") or "sde64")
        options = [f"-{cpu}", "--"]
        absent = "Intel SDE is not installed (sde64 on PATH, or LLAMASHIP_SDE)"
    return _behind([str(program), *options]) if program else absent


def wine_command(prefix: Path, arch: str = "x86_64") -> list[str] | None:
    """What goes before a Windows program. Wine is made ready first."""
    if arch == describe_system()["arch"]:
        wine = shutil.which("wine") or shutil.which("wine64")
    else:
        wine = shutil.which(f"wine-{arch}")
        prefix = prefix.with_name(f"{prefix.name}-{arch}")
    if not wine:
        return None
    # It would offer to download .NET and a browser, and start a debugger after a crash.
    without = "WINEDLLOVERRIDES=mscoree,mshtml,winedbg.exe,winemenubuilder.exe="
    command = ["env", f"WINEPREFIX={prefix}", "WINEDEBUG=-all", "LC_ALL=C.UTF-8", without, wine]
    # Its servers inherit the first program's streams, and would hold a pipe open.
    nowhere = subprocess.DEVNULL
    subprocess.run(
        [*command, "cmd", "/c", "exit"], stdin=nowhere, stdout=nowhere, stderr=nowhere, check=False
    )
    return command


def _wine(prefix: Path | None, arch: str) -> Launch | str:
    if command := wine_command(prefix, arch) if prefix else None:
        return _behind(command)
    if arch == describe_system()["arch"]:
        return "Wine is not installed (Debian: wine and wine64)"
    return f"there is no wine-{arch}, a command that starts such a Wine under an emulator"


def _behind(prefix: Sequence[str]) -> Launch:
    return lambda command, *rest: watched([*prefix, *command], *rest)


def _boot(
    cpu: str, folders: Sequence[Path], command: Sequence[str], script: bytes, timeout: float
) -> subprocess.CompletedProcess[bytes]:
    try:
        return bochs.run(cpu, command, folders=folders, stdin=script, timeout=timeout)
    except (RuntimeError, ValueError) as error:
        raise ShipError(f"Bochs did not run {cpu}: {error}") from None


def detect(runner: Path, how: Launch, where: str) -> Host | None:
    """As libggml would there. None if the core crashes, which the gate will show."""
    replies, problem = run(str(runner), [step("detect")], 120, how)
    if problem and problem.stop is Stop.COULD_NOT_START:
        raise InputError(f"{where} did not start; check the variant's `emulate`: {problem}")
    return None if problem else cast(Host, json.loads(replies[0]))
