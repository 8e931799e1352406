"""The [tool.cibuildwheel] table of a binary wheel's source folder."""

from collections.abc import Sequence

from llamaship.config.schema import Platform
from llamaship.loader._find.system import version

# Beside the source folders: the release's other wheels.
SIBLINGS = "siblings"
PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14", "3.15")


def settings(package: str, platform: Platform, siblings: Sequence[str]) -> dict[str, object]:
    """`siblings` are the distributions without which the wheel cannot run."""
    arch = platform.machine
    target = f"{platform.system.in_wheels}_{arch.lower()}"
    # From the folder alone: an index may have a stranger's package under our names.
    install = f"python -m pip install --no-index --no-deps --find-links {{project}}/{SIBLINGS}"
    table: dict[str, object] = {
        "build": [f"cp{python.replace('.', '')}-{target}" for python in PYTHONS],
        "archs": [arch],
        # The files were audited and tested as they are.
        "repair-wheel-command": "",
        "audit-command": "",
        "before-test": " ".join([install, *siblings]),
        "test-command": [f"python -m {package} doctor", f"python -m {package} selftest"],
        # A hosted runner's GPU is absent or virtual; the gate runs where there is a real one.
        "test-environment": {f"{package.upper()}_GPU": "none"},
    }
    if platform.system.name == "glibc":
        # The oldest image on which the wheel installs.
        glibc = version(str(platform.libc))
        images = {(2, 17): "manylinux2014", (2, 28): "manylinux_2_28"}
        image = next((name for own, name in images.items() if glibc <= own), "manylinux_2_34")
        table[f"manylinux-{arch}-image"] = image
    return table
