"""Whether a build is for this process at all. It must be known before a library is opened."""

from __future__ import annotations

import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

OTHER_SYSTEM = "is for {wanted}, not {found}"
OTHER_LIBC = "needs {wanted} or later, and this machine has {found}"


def describe_system() -> dict[str, Any]:
    system = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)
    libc = None
    if sys.platform == "win32":
        # The interpreter's own, which on an ARM machine may be emulated.
        arch = "aarch64" if "(ARM64)" in sys.version else "x86_64"
    else:
        arch = os.uname().machine.replace("arm64", "aarch64")
    if sys.platform == "linux":
        try:
            libc = os.confstr("CS_GNU_LIBC_VERSION") or "musl"
        except (OSError, ValueError):
            libc = "musl"
    arch += "" if sys.maxsize > 2**32 else " (32-bit Python)"
    return {"os": system, "arch": arch, "libc": libc}


def platform_mismatch(host: Mapping[str, Any], target: Mapping[str, Any]) -> str | None:
    for key in ("os", "arch"):
        if host[key] != target[key]:
            return OTHER_SYSTEM.format(wanted=target[key], found=host[key])
    if target["libc"]:
        # A libc that is not named is glibc, and one without a version is recent.
        have = host.get("libc") or "glibc"
        family, release = _libc(have)
        wanted, least = _libc(target["libc"])
        if family != wanted or (release and release < least):
            return OTHER_LIBC.format(wanted=target["libc"], found=have)
    return None


def _libc(text: str) -> tuple[str, list[int]]:
    family, _, release = text.partition(" ")
    return family, [int(part) for part in re.findall(r"[0-9]{1,9}", release)[:2]]


def version(text: str) -> tuple[int, int]:
    numbers = re.findall(r"[0-9]{1,9}", text)
    if not numbers:
        raise ValueError(f"{text[:40]!r} is not a version")
    return int(numbers[0]), int(numbers[1]) if numbers[1:] else 0
