"""Parts of a toolkit from wheels, which the real pip takes from a folder."""

import os
import zipfile

import pytest

from llamaship.config.pins import Wheels
from llamaship.errors import ShipError
from llamaship.toolchain import wheels


def write_wheel(folder, name, arch, files):
    info = f"{name}-1.0.dist-info"
    with zipfile.ZipFile(folder / f"{name}-1.0-py3-none-manylinux_2_27_{arch}.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: false\n")
        for path, mode in files.items():
            member = zipfile.ZipInfo(path)
            member.external_attr = mode << 16
            wheel.writestr(member, arch)


@pytest.fixture
def pin(tmp_path, monkeypatch):
    (index := tmp_path / "index").mkdir()
    for arch in ("x86_64", "aarch64"):
        write_wheel(index, "compiler", arch, {"maker/bin/cc": 0o755})
        write_wheel(index, "runtime", arch, {"maker/lib/librt.so": 0o644})
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))
    specs = {"x86_64": ("compiler",), "aarch64": ("runtime==1.*",)}
    return wheels.solve(Wheels(specs=specs, toolkit={"bin": ("*/bin/*",), "lib": ("*/lib/*",)}))


def test_each_part_is_for_its_own_architecture(pin, tmp_path):
    wheels.install(pin, tmp_path / "out", tmp_path / "log")
    files = tmp_path / "out/bin/cc", tmp_path / "out/lib/librt.so"
    assert [file.read_text() for file in files] == ["x86_64", "aarch64"]
    assert [os.access(file, os.X_OK) for file in files] == [True, False]


def test_a_wheel_that_has_changed_is_refused(pin, tmp_path):
    write_wheel(tmp_path / "index", "runtime", "aarch64", {"maker/lib/other.so": 0o644})
    with pytest.raises(ShipError, match="Downloading wheels failed"):
        wheels.install(pin, tmp_path / "out", tmp_path / "log")
