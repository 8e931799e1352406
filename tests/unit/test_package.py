import subprocess
import sys
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llamaship.config.schema import Wheel
from llamaship.errors import InputError, ShipError
from llamaship.package import backend
from llamaship.package.wheels import Share, share_out, wheel_sources
from llamaship.stage import write_files

NAMES = ["x64", "avx", "avx2", "avx512"]


def test_a_slim_wheel_owns_its_variant(project):
    wheels = [Wheel(name="cpu"), Wheel(name="avx2", variants=("avx2",))]
    assert share_out(wheels, project.select(["x64", "avx2"])) == {
        "cpu": Share(["x64"], ["avx2"]),
        "avx2": Share(["avx2"], []),
    }
    with pytest.raises(InputError, match="no wheel of the matrix takes x64"):
        share_out(wheels[1:], project.select(["x64"]))


@given(st.lists(st.lists(st.sampled_from(NAMES), unique=True), max_size=4))
def test_each_variant_has_one_owner_and_each_wheel_brings_what_it_lists(project, lists):
    wheels = [Wheel(name=f"w{n}", variants=tuple(names)) for n, names in enumerate(lists)]
    shares = share_out([*wheels, Wheel(name="cpu")], project.select(NAMES))
    assert sorted(name for share in shares.values() for name in share.variants) == sorted(NAMES)
    for wheel in (wheel for wheel in wheels if wheel.variants):
        brought = [wheel.name, *shares[wheel.name].requires]
        assert set(wheel.variants) <= {name for w in brought for name in shares[w].variants}


@pytest.fixture
def source(project, tmp_path):
    stand_in = {"lib/libggml-cpu-x64.so": b"code", "licenses/x64/llama.cpp.txt": b"terms"}
    sources = wheel_sources(project, project.local_platform(), {}, {"x64": stand_in})
    write_files(tmp_path / "source", sources["llama-runtime-cpu"])
    return tmp_path / "source"


def test_a_pep_517_frontend_makes_the_same_wheel(source, tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path / "built", source]
    subprocess.run(build, check=True, capture_output=True)
    ours = backend.pack(source, tmp_path)
    assert ours.name.endswith("-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl")
    assert (tmp_path / "built" / ours.name).read_bytes() == ours.read_bytes()
    with zipfile.ZipFile(ours) as wheel:
        info = "llama_runtime_cpu-0.1.0.dist-info"
        assert b"Requires-Dist: llama-runtime-core==0.1.0" in wheel.read(f"{info}/METADATA")
        assert wheel.read(f"{info}/licenses/llama.cpp.txt") == b"terms"


def test_the_backend_packs_only_what_was_tested(source, tmp_path):
    (source / "llama_runtime/lib/libggml-cpu-x64.so").write_bytes(b"edoc")
    with pytest.raises(ShipError, match="not the file that was tested"):
        backend.pack(source, tmp_path)
