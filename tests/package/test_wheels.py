import hashlib
import json
import subprocess
import sys
import tomllib
import zipfile

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from hypothesis import given
from hypothesis import strategies as st

from llamaship.artifacts.stage import write_files
from llamaship.ci.wheels import cibuildwheel
from llamaship.config.schema import Wheel
from llamaship.config.wheels import WheelContents, assign_wheels
from llamaship.errors import InputError, ShipError
from llamaship.package import backend
from llamaship.package.release import make_wheels
from llamaship.package.wheels import wheel_sources

NAMES = ["x64", "avx", "avx2", "avx512"]


def test_a_slim_wheel_owns_its_variant(project):
    wheels = [Wheel(name="cpu"), Wheel(name="avx2", variants=("avx2",))]
    assert assign_wheels(wheels, project.select(["x64", "avx2"])) == {
        "cpu": WheelContents(["x64"], ["avx2"]),
        "avx2": WheelContents(["avx2"], []),
    }
    with pytest.raises(InputError, match="no wheel of the matrix takes x64"):
        assign_wheels(wheels[1:], project.select(["x64"]))


@given(st.lists(st.lists(st.sampled_from(NAMES), unique=True), max_size=4))
def test_each_variant_has_one_owner_and_each_wheel_brings_what_it_lists(project, lists):
    wheels = [Wheel(name=f"w{n}", variants=tuple(names)) for n, names in enumerate(lists)]
    shares = assign_wheels([*wheels, Wheel(name="cpu")], project.select(NAMES))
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


def test_the_backend_needs_no_llamaship(source, tmp_path):
    """The source distribution is built first, and the wheel from that, in a new environment."""
    build = [sys.executable, "-m", "build", "--installer=uv", "-o", tmp_path / "built", source]
    subprocess.run(build, check=True)
    ours = backend.pack(source, tmp_path)
    assert (tmp_path / "built" / ours.name).read_bytes() == ours.read_bytes()


def test_each_wheel_has_a_valid_sbom(project, tmp_path):
    core = {"licenses/core/llama.cpp.txt": b"terms", "licenses/core/libstdc++-gpl.txt": b"terms"}
    modules = {"x64": {"lib/x64.so": b"code"}, "cu11": {"lib/cu11.so": b"code"}}
    documents = {}
    for path in make_wheels(wheel_sources(project, project.platform, core, modules), tmp_path):
        with zipfile.ZipFile(path) as wheel:
            (name,) = (name for name in wheel.namelist() if ".dist-info/sboms/" in name)
            text = wheel.read(name).decode()
            assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
            document = documents[path.name.partition("-")[0]] = json.loads(text)
            hashes = {
                c["name"]: c["hashes"][0]["content"]
                for c in document["components"]
                if "hashes" in c
            }
            files = [name for name in wheel.namelist() if ".dist-info/" not in name]
            assert hashes == {name: hashlib.sha256(wheel.read(name)).hexdigest() for name in files}
    assert len({document["serialNumber"] for document in documents.values()}) == 4
    versions = {c["name"]: c.get("version") for c in documents["llama_runtime_core"]["components"]}
    assert (versions["llama.cpp"], "libstdc++" in versions) == (project.source.commit, True)
    tools = documents["llama_runtime_cu11"]["metadata"]["tools"]["components"]
    assert any(tool["name"].startswith("nvidia-cuda-toolkit_11.8") for tool in tools)


@pytest.mark.parametrize(
    ("platform", "identifier", "tag"),
    [
        ("linux-x86_64", "manylinux_x86_64", "manylinux_2_17_x86_64"),
        ("linux-aarch64", "manylinux_aarch64", "manylinux_2_17_aarch64"),
        ("linux-musl-x86_64", "musllinux_x86_64", "musllinux_1_2_x86_64"),
        ("windows-x86_64", "win_amd64", "win_amd64"),
        ("macos-arm64", "macosx_arm64", "macosx_14_0_arm64"),
        ("macos-x86_64", "macosx_x86_64", "macosx_14_0_x86_64"),
    ],
)
def test_cibuildwheel_takes_each_python_of_one_platform(
    project, tmp_path, platform, identifier, tag
):
    target = project.for_platform(platform)
    sources = wheel_sources(target, target.platform, {}, {target.select()[0].name: {}})
    write_files(tmp_path, sources["llama-runtime-cpu"])
    command = [*cibuildwheel(target.platform), "--print-build-identifiers"]
    listed = subprocess.check_output(command, cwd=tmp_path, text=True).split()
    assert listed == [f"cp3{minor}-{identifier}" for minor in range(10, 16)]
    assert backend.pack(tmp_path, tmp_path).name.endswith(f"{tag}.whl")
    table = tomllib.loads((tmp_path / "pyproject.toml").read_text())["tool"]["cibuildwheel"]
    assert table["repair-wheel-command"] == ""
    assert table["before-test"].endswith("/siblings llama-runtime llama-runtime-core")
