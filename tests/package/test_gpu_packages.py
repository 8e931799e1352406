"""libggml finds a GPU module where a client puts it. The module and the driver are stand-ins."""

import json
import shutil
import tarfile

import pytest

from support.packed import RUNNER

NAME = "llama-runtime-linux-x86_64"


@pytest.fixture
def install(packed_with, stand_in, tmp_path):
    def unpack(pieces, folder="node_modules"):
        for file in packed_with(stand_in("vulkan"), pieces).glob("npm/*"):
            with tarfile.open(file) as archive:
                archive.extraction_filter = getattr(tarfile, "tar_filter", None)
                archive.extractall(tmp_path / folder)
            name = file.name.removesuffix("-0.1.0.tgz")
            (tmp_path / folder / "package").rename(tmp_path / folder / name)
        return tmp_path / folder

    return unpack


@pytest.fixture
def doctor(user, drivers):
    def ask(runtime):
        machine = {"LD_LIBRARY_PATH": drivers, "STAND_IN_VULKAN": "2:1002:Radeon"}
        done = user(["doctor", "--json"], program=runtime / RUNNER, check=False, **machine)
        return json.loads(done.stdout)

    return ask


def test_a_package_beside_the_cores_is_found_only_among_npms(install, doctor, tmp_path):
    modules = install(1)
    assert doctor(modules / NAME)["gpu"] == "vulkan"
    assert doctor(modules.rename(tmp_path / "shared") / NAME)["gpu"] is None


def test_pieces_are_joined_once_and_only_if_whole(install, doctor, stand_in, tmp_path):
    modules = install(3)
    second = modules / f"{NAME}-vulkan-piece2"
    aside = second.rename(tmp_path / "aside")
    assert "is missing or damaged" in doctor(modules / NAME)["rejected"]["vulkan"]
    assert list(tmp_path.glob("xdg/llama-runtime/modules/*")) == []

    aside.rename(second)
    report = doctor(modules / NAME)
    assert (report["gpu"], report["error"]) == ("vulkan", None)
    (joined,) = tmp_path.glob("xdg/llama-runtime/modules/*")
    (whole,) = stand_in("vulkan").binaries.values()
    assert joined.read_bytes() == whole.path.read_bytes()
    before = joined.stat().st_ino
    assert (doctor(modules / NAME)["gpu"], joined.stat().st_ino) == ("vulkan", before)

    shutil.rmtree(joined.parent)
    piece = second / "libggml-vulkan.so.piece2"
    piece.write_bytes(piece.read_bytes()[::-1])
    assert "is missing or damaged" in doctor(modules / NAME)["rejected"]["vulkan"]
