"""Checks a CUDA toolkit, and drops the pinned one where the user has named their own."""

import re
import subprocess
from pathlib import Path

from llamaship.cache import digest, file_hash
from llamaship.config.cuda import refusal
from llamaship.config.pins import ToolchainPin
from llamaship.errors import InputError
from llamaship.process import program

_NVIDIA_PACKAGES = ("cuda-", "cccl", "libcublas", "libnv")


def check_toolkit(folder: Path, wanted: str) -> str:
    """Returns what identifies its compiler."""
    nvcc = program(folder / "bin", "nvcc")
    try:
        done = subprocess.run([nvcc, "--version"], capture_output=True, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"{folder} is no CUDA toolkit: {error}") from None
    if not (release := re.search(rb"release (\d{1,3}\.\d{1,3})", done.stdout)):
        raise InputError(f"{nvcc} --version names no release")
    found = release[1].decode()
    if reason := refusal(found):
        raise InputError(f"{nvcc}: {reason}")
    # The driver that its PTX needs follows from the minor version.
    if found != wanted:
        raise InputError(
            f"{nvcc} is from CUDA {found}, but the variant is for {wanted}; "
            "use that toolkit, or change the variant's cuda.toolkit"
        )
    if not program(nvcc.parent, "cuobjdump").is_file():
        raise InputError(f"{nvcc.parent} lacks cuobjdump, which the audit needs")
    return digest(str(folder), done.stdout.hex(), file_hash(nvcc))[:16]


def without_toolkit(pin: ToolchainPin) -> ToolchainPin:
    """The host compilers and build tools alone."""
    packages = tuple(p for p in pin.packages if not p.name.startswith(_NVIDIA_PACKAGES))
    others = dict.fromkeys(("debian", "nvidia", "wheels"))
    return pin.model_copy(update={"packages": packages, **others})
