"""Checks a ROCm toolkit."""

import re
from pathlib import Path

from llamaship.errors import InputError


def check_toolkit(folder: Path, wanted: str) -> None:
    header = folder / "include" / "hip" / "hip_version.h"
    if not header.is_file():
        raise InputError(f"the toolchain holds no ROCm toolkit: there is no {header}")
    text = header.read_text("utf-8", "replace")
    found = ".".join(re.findall(r"#define HIP_VERSION_M(?:AJ|IN)OR (\d+)", text))
    if found != wanted:
        raise InputError(
            f"the toolchain holds ROCm {found}, but the variant is for {wanted}; "
            "pin that toolkit, or change the variant's rocm.toolkit"
        )
