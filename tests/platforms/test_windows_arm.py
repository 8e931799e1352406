"""The real runtime for Windows on arm64, under Debian's Wine for arm64 under QEMU."""

import json
import os
import tarfile
import zipfile

import lief
import pytest

from support.other_systems import write_command

pytestmark = pytest.mark.platforms

PLATFORM = "windows-arm64"


@pytest.fixture(scope="module")
def arm_dist(arm_system, release_for, tmp_path_factory):
    usr, qemu = arm_system
    libraries = usr / "lib/aarch64-linux-gnu"
    # With a prefix for the dynamic linker, QEMU would give Wine another / than its drive Z: has.
    # Debian's wineserver is a script, which this QEMU would take for a program of the guest's.
    for name, program in (("wine64", "wine64"), ("wineserver", "wineserver64")):
        binary = lief.ELF.parse(usr / "lib/wine" / program)
        binary.interpreter = str(libraries / "ld-linux-aarch64.so.1")
        binary.write(usr / "lib/wine" / name)
    settings = {
        "QEMU_EXECVE": qemu,
        "QEMU_CPU": "neoverse-n1",
        "LD_LIBRARY_PATH": libraries,
        "WINELOADER": usr / "lib/wine/wine64",
        "WINEDLLPATH": libraries / "wine",
    }
    words = [f"{name}={value}" for name, value in settings.items()]
    folder = tmp_path_factory.mktemp("wine")
    write_command(folder / "wine-aarch64", "env", *words, qemu, settings["WINELOADER"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
        return release_for(PLATFORM, "armv8", "dotprod", "i8mm")


def test_windows_says_what_the_cpu_has_and_those_variants_pass(arm_dist):
    entries = json.loads((arm_dist / "manifest.json").read_bytes())["variants"]
    statuses = {entry["variant"]: entry["status"] for entry in entries}
    assert statuses == {"armv8": "emulated", "dotprod": "emulated", "i8mm": "unverified"}
    assert "it needs i8mm" in entries[2]["reason"]


def test_it_is_packaged_for_pip_nuget_and_npm(arm_dist, install_for, tmp_path):
    assert not install_for("win_amd64", arm_dist, tmp_path)
    assert install_for("win_arm64", arm_dist, tmp_path)
    packed = [
        name for file in arm_dist.rglob("*.nupkg") for name in zipfile.ZipFile(file).namelist()
    ]
    assert "runtimes/win-arm64/native/llama.dll" in packed
    with tarfile.open(next(arm_dist.glob("npm/*.tgz"))) as package:
        about = json.load(package.extractfile("package/package.json"))
    assert (about["os"], about["cpu"]) == (["win32"], ["arm64"])


def test_the_audit_finds_a_later_variants_instructions(arm_dist, folder, ship):
    module = ship("build", "--platform", PLATFORM, "--variant", "i8mm")[1].strip()
    status, _, errors = ship(
        "audit", "--platform", PLATFORM, "--variant=dotprod", "--module", module
    )
    assert (status, "which needs i8mm" in errors) == (1, True)
