"""Runs `llama-runtime` on a stand-in for one machine, where the samples' libraries seem to open.

    python machine.py doctor --json

Only the standard library is replaced, so this runs the loader of any release.
"""

import ctypes
import os
import runpy

# EAX, EBX, ECX and EDX by leaf and subleaf: an x86-64 CPU with AVX-512 and AVX-VNNI.
_CPUID = {
    (0, 0): (7, 0, 0, 0),
    (1, 0): (0x806F8, 0, 0x7FFA3203, 0x1F8BFBFF),
    (7, 0): (1, 0xD19F4FBB, 0, 0),
    (7, 1): (0x10, 0, 0, 0),
}
_XCR0 = 0xE7


def _cpuid(leaf, subleaf, registers):
    registers[:] = _CPUID.get((leaf.value, subleaf.value), (0, 0, 0, 0))


class Library(ctypes.CDLL):
    """Has the functions that the released probe and shim offer to the loader."""

    def __init__(self, name, *arguments, **options):
        if not (name and os.path.isfile(name) and _is_stand_in(name)):
            super().__init__(name, *arguments, **options)
            return
        self.lrt_cpuid = _cpuid
        self.lrt_xcr0 = lambda: _XCR0
        self.lrt_request_amx = lambda: 0
        self.lrt_last_error = lambda: b""
        self.lrt_load_module = lambda _: 0

    def __getattr__(self, name):
        if "lrt_cpuid" in vars(self):
            raise AttributeError(name)
        return super().__getattr__(name)


def _is_stand_in(path):
    with open(path, "rb") as file:
        return file.read(10) == b"A stand-in"


if __name__ == "__main__":
    ctypes.CDLL = Library
    os.confstr = lambda _: "glibc 2.36"
    os.uname = lambda: os.uname_result(("Linux", "stand-in", "6.1.0", "1", "x86_64"))
    runpy.run_module("llamaship.loader", run_name="__main__")
