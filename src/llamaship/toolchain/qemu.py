"""Finds QEMU's emulator for one program."""

import shutil
from pathlib import Path

from llamaship.cache import Cache
from llamaship.config.pins import ToolchainPin
from llamaship.errors import ShipError
from llamaship.toolchain import install_toolchain, runs_here


def find_qemu(arch: str, pin: ToolchainPin | None, cache: Cache) -> Path | None:
    """The pinned one or, where that cannot be had, the machine's own."""
    if pin and runs_here(pin):
        try:
            return install_toolchain(pin, cache).debian / "bin" / f"qemu-{arch}-static"
        except ShipError as error:
            cache.progress.note(f"The pinned QEMU is not used: {error}")
    own = shutil.which(f"qemu-{arch}")
    return Path(own) if own else None
