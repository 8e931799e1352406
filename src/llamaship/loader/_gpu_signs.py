"""Whether this machine seems to have a GPU, from a few file names. No driver is opened."""

from __future__ import annotations

import os
import re
import sys

PCI_VENDORS = {0x10DE: "nvidia", 0x1002: "amd", 0x8086: "intel"}
# Where WSL and NixOS keep the driver's libraries.
DRIVER_FOLDERS = ("/usr/lib/wsl/lib", "/run/opengl-driver/lib")


def library_path() -> list[str]:
    """Without relative entries, which lead into the current directory."""
    folders = os.environ.get("PATH" if os.name == "nt" else "LD_LIBRARY_PATH", "")
    return list(filter(os.path.isabs, folders.split(os.pathsep)))


def signs(root: str = "") -> list[str]:
    """Vendors. Only /dev counts: a container sees the host's cards in /sys all the same."""
    found = set()
    if os.name == "nt" and os.path.exists(os.path.expandvars("%SYSTEMROOT%/System32/nvcuda.dll")):
        found.add("nvidia")
    drivers = ["/dev/nvidiactl", *(f"{folder}/libcuda.so.1" for folder in DRIVER_FOLDERS)]
    if is_jetson(root) or any(os.path.exists(root + path) for path in drivers):
        found.add("nvidia")
    try:
        nodes = os.listdir(f"{root}/dev/dri")
    except OSError:
        nodes = []
    for node in nodes:
        if node.startswith("renderD"):
            vendor = _read(f"{root}/sys/class/drm/{node}/device/vendor").strip()
            found.update(name for code, name in PCI_VENDORS.items() if vendor == hex(code))
    return sorted(found - _hidden())


def is_jetson(root: str = "") -> bool:
    return any(os.path.exists(f"{root}/dev/{name}") for name in ("nvhost-gpu", "nvgpu"))


def signs_or_driver() -> list[str]:
    """Also counts an NVIDIA driver that the user has put on the library path, and Apple's GPU."""
    named = any(os.path.exists(f"{folder}/libcuda.so.1") for folder in library_path())
    found = {*signs(), "nvidia"} if named else set(signs())
    if sys.platform == "darwin" and os.uname().machine == "arm64":
        found.add("apple")
    return sorted(found - _hidden())


def nvidia_release(root: str = "") -> int:
    """Such as 535, or 0 if it is not known."""
    found = re.search(r" (\d{3,4})\.\d+", _read(f"{root}/proc/driver/nvidia/version"))
    return int(found[1]) if found else 0


def _hidden() -> set[str]:
    return (
        {"nvidia"} if os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1") else set()
    )


def _read(path: str) -> str:
    try:
        with open(path, encoding="ascii", errors="replace") as file:
            return file.read(200)
    except OSError:
        return ""
