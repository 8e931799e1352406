"""The rival's wheel counts only if it is the pinned one."""

import zipfile

import pytest

from llamaship.bench.ik import ik_wheel
from llamaship.cache import Cache
from llamaship.errors import ShipError
from llamaship.progress import Progress


@pytest.mark.installs
def test_another_file_of_its_name_is_refused(tmp_path, monkeypatch):
    stem = "ik_llama_cpp_python-0.1.5"
    with zipfile.ZipFile(tmp_path / f"{stem}-cp311-cp311-manylinux_2_28_x86_64.whl", "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", "Name: ik-llama-cpp-python\nVersion: 0.1.5\n")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(ShipError, match="DO NOT MATCH THE HASHES"):
        ik_wheel({"cpu_flags": ["avx2"]}, Cache(tmp_path / "cache", Progress()))


def test_an_older_cpu_is_told_why(tmp_path):
    with pytest.raises(ShipError, match="AVX2"):
        ik_wheel({"cpu_flags": ["avx"]}, Cache(tmp_path, Progress()))
