"""What the flat archives and the NuGet and npm packages hold. No client is needed."""

import json
import os
import time
from xml.etree import ElementTree

import pytest

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.cache import file_hash, folder_hashes
from llamaship.errors import ShipError
from llamaship.loader._find.layout import flat_name
from llamaship.package.flat import flatten
from support.packed import RUNNER, members, stand_in_packages


def of_kind(packages, kind):
    return [package for package in packages if package.kind == kind]


@pytest.mark.parametrize(
    ("name", "flat"),
    [
        ("lib/libllama.so.0", "libllama.so.0"),
        ("components/cpu-avx2.json", "acme_llm.cpu-avx2.json"),
        ("share/selftest.zip", "acme_llm.selftest.zip"),
        ("share/pkgconfig/acme-llm.pc", "share/pkgconfig/acme-llm.pc"),
        ("include/lrt.h", "include/lrt.h"),
        ("licenses/core/lib/a.txt", "licenses/core/lib/a.txt"),
        ("fetched.json", "fetched.json"),
    ],
)
def test_flat_names(name, flat):
    assert flat_name(name, "acme_llm") == flat


def test_two_files_with_one_flat_name_are_refused():
    with pytest.raises(ShipError, match=r"would both be acme\.core\.json"):
        flatten([{"components/core.json": b""}, {"share/core.json": b""}], "acme")


def test_a_gpu_module_that_the_matrix_gives_no_package_is_in_one_file_only(project, tmp_path):
    packages = stand_in_packages(project, "linux-x86_64", tmp_path, x64="cpu", cu12="cuda")
    assert {package.file: package.parts for package in packages} == {
        "flat/llama-runtime-0.1.0-linux-x86_64-flat.tar.gz": ("core", "cpu-x64"),
        "flat/llama-runtime-0.1.0-linux-x86_64-flat-gpu-cu12.tar.gz": ("gpu-cu12",),
        "flat/llama-runtime-0.1.0-linux-x86_64-flat-tools.tar.gz": ("tools",),
        "nuget/llama-runtime-linux-x86_64.0.1.0.nupkg": ("core", "cpu-x64"),
        "npm/llama-runtime-linux-x86_64-0.1.0.tgz": ("core", "cpu-x64"),
    }
    contents = [members(tmp_path / package.file) for package in packages]
    assert [any("cu12" in name for name in files) for files in contents].count(True) == 1
    assert contents[1] == {
        "cu12.so": (0o755, b"lib/cu12.so"),
        "llama_runtime.gpu-cu12.json": (0o644, b"components/gpu-cu12.json"),
        "licenses/cu12/a.txt": (0o644, b"licenses/cu12/a.txt"),
    }


def test_a_large_gpu_module_is_cut_into_packages_that_need_each_other(
    project, tmp_path, monkeypatch
):
    # The descriptor is the longest of the stand-in files, with 24 bytes.
    monkeypatch.setattr("llamaship.package.offers.LARGEST_PIECE", 10)
    packages = stand_in_packages(project, "linux-x86_64", tmp_path, x64="cpu", cu13="cuda")
    names = [
        f"llama-runtime-linux-x86_64{end}" for end in ("", "-cu13", "-cu13-piece2", "-cu13-piece3")
    ]
    for kind in ("npm", "nuget"):
        assert [package.name for package in of_kind(packages, kind)] == names
    first = members(tmp_path / of_kind(packages, "npm")[1].file)
    assert list(json.loads(first["package/package.json"][1])["dependencies"]) == names[2:]
    nuspec = members(tmp_path / of_kind(packages, "nuget")[1].file)[f"{names[1]}.nuspec"][1]
    needed = ElementTree.fromstring(nuspec).findall(".//{*}dependency")
    assert [other.get("id") for other in needed] == [names[0], *names[2:]]


def test_the_packages_for_a_mac_have_metal(project, tmp_path):
    packages = stand_in_packages(project, "macos-arm64", tmp_path, dotprod="cpu", metal="metal")
    for package in (*of_kind(packages, "nuget"), *of_kind(packages, "npm")):
        assert any(name.endswith("/metal.so") for name in members(tmp_path / package.file))


@pytest.mark.parametrize(
    ("platform", "rid", "fields"),
    [
        ("linux-x86_64", "linux-x64", [["linux"], ["x64"], ["glibc"]]),
        ("linux-aarch64", "linux-arm64", [["linux"], ["arm64"], ["glibc"]]),
        ("linux-musl-x86_64", "linux-musl-x64", [["linux"], ["x64"], ["musl"]]),
        ("windows-x86_64", "win-x64", [["win32"], ["x64"], None]),
        ("macos-arm64", "osx-arm64", [["darwin"], ["arm64"], None]),
        ("macos-x86_64", "osx-x64", [["darwin"], ["x64"], None]),
    ],
)
def test_each_platform_is_named_as_the_clients_name_it(project, tmp_path, platform, rid, fields):
    *_, nuget, npm = stand_in_packages(project, platform, tmp_path, one="cpu")
    files = members(tmp_path / nuget.file)
    native = {name.rpartition("/")[0] for name in files if name.startswith("runtimes/")}
    assert native == {f"runtimes/{rid}/native"}
    for name in ("[Content_Types].xml", "_rels/.rels"):
        ElementTree.fromstring(files[name][1])
    nuspec = ElementTree.fromstring(files[f"llama-runtime-{platform}.nuspec"][1])
    assert nuspec.findtext("{*}metadata/{*}id") == nuget.name == f"llama-runtime-{platform}"
    assert b"licenses/one/a.txt" in files[nuspec.findtext("{*}metadata/{*}license")][1]

    files = members(tmp_path / npm.file)
    metadata = json.loads(files["package/package.json"][1])
    assert [metadata.get(key) for key in ("os", "cpu", "libc")] == fields
    (runner,) = metadata["bin"].values()
    assert files[f"package/{runner}"][0] == 0o755


def test_they_do_not_depend_on_the_time_the_folder_or_the_umask(project, tmp_path, monkeypatch):
    stand_in_packages(project, "linux-x86_64", tmp_path / "a", x64="cpu", cu12="cuda")
    monkeypatch.setattr(time, "time", lambda: 2e9)
    umask = os.umask(0o077)
    try:
        stand_in_packages(project, "linux-x86_64", tmp_path / "other", x64="cpu", cu12="cuda")
    finally:
        os.umask(umask)
    assert folder_hashes(tmp_path / "a") == folder_hashes(tmp_path / "other")


def test_a_file_that_cannot_be_written_fails_the_release(project, tmp_path):
    (tmp_path / "npm" / "llama-runtime-linux-x86_64-0.1.0.tgz").mkdir(parents=True)
    with pytest.raises(IsADirectoryError):
        stand_in_packages(project, "linux-x86_64", tmp_path, x64="cpu")


def test_a_release_packs_the_bytes_that_were_gated(dist):
    flat, nuget, npm = ReleaseDir(dist).manifest.packages
    gated = {
        flat_name(name): file
        for archive in dist.glob("archives/*")
        for name, file in members(archive).items()
    }
    assert members(dist / flat.file) == gated
    assert gated[RUNNER][0] == 0o755
    hash_file = (dist / f"{flat.file}.sha256").read_text()
    assert hash_file == f"{file_hash(dist / flat.file)}  {flat.file.removeprefix('flat/')}\n"

    packed = members(dist / npm.file)
    assert {name: packed[f"package/{name}"] for name in gated} == gated
    native = {
        name.removeprefix("runtimes/linux-x64/native/"): file
        for name, file in members(dist / nuget.file).items()
        if name.startswith("runtimes/")
    }
    assert native == {name: file for name, file in gated.items() if "/" not in name}
