"""A toolkit for Windows, from a stand-in for NVIDIA's folder of archives.

Its index has the form of NVIDIA's redistrib_11.8.0.json, and each archive has one folder, named as
the archive is.
"""

import json
import zipfile

import pytest

from llamaship.cache import file_hash
from llamaship.config.pins import Nvidia
from llamaship.errors import InputError, ShipError
from llamaship.toolchain import nvidia

FILES = {"cuda_nvcc": "bin/nvcc.exe", "libcublas": "bin/cublas64_11.dll"}


@pytest.fixture
def mirror(serve, tmp_path, monkeypatch):
    root = tmp_path / "mirror"
    index = {"release_date": "2022-10-03", "cuda_gdb": {"linux-x86_64": {}}}
    for name, file in FILES.items():
        stem = f"{name}-windows-x86_64-11.8.89-archive"
        path = root / name / "windows-x86_64" / f"{stem}.zip"
        path.parent.mkdir(parents=True)
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(f"{stem}/{file}", name)
            archive.writestr(f"{stem}/LICENSE", "the same in each")
        row = {"relative_path": path.relative_to(root).as_posix(), "sha256": file_hash(path)}
        index[name] = {"version": "11.8.89", "windows-x86_64": row | {"size": "1"}}
    (root / "redistrib_11.8.0.json").write_text(json.dumps(index))
    monkeypatch.setenv("LLAMASHIP_NVIDIA_MIRROR", serve(root))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return root


def test_the_archives_are_locked_checked_and_merged(mirror, tmp_path):
    pin = Nvidia(release="11.8.0", names=tuple(FILES))
    pin = pin.model_copy(update={"packages": nvidia.solve(pin)})
    nvidia.install(pin, tmp_path / "cuda", lambda *_: None)
    assert {name: (tmp_path / "cuda" / file).read_text() for name, file in FILES.items()} == {
        name: name for name in FILES
    }
    next(mirror.glob("libcublas/*/*.zip")).write_bytes(b"<html>")
    with pytest.raises(ShipError, match="but the pin says"):
        nvidia.install(pin, tmp_path / "again", lambda *_: None)
    with pytest.raises(InputError, match="has no cuda_gdb, other for Windows"):
        nvidia.solve(Nvidia(release="11.8.0", names=("cuda_gdb", "other")))
