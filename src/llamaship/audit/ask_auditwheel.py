"""A program that prints a wheel's manylinux tag, given the wheel, its architecture and libraries
to pass over. auditwheel changes its process's folder, which would mislead our other threads."""

import sys
from pathlib import Path

from auditwheel.architecture import Architecture
from auditwheel.libc import Libc
from auditwheel.wheel_abi import analyze_wheel_abi

if __name__ == "__main__":
    wheel, arch, *external = sys.argv[1:]
    found = analyze_wheel_abi(
        Libc.GLIBC,
        Architecture(arch),
        Path(wheel),
        frozenset(external),
        disable_isa_ext_check=False,
        allow_graft=False,
    )
    print(found.overall_policy.name)
