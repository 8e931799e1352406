"""All that can be tested without macOS. The modules are stand-ins, cross-linked by Zig."""

import os
import re
import subprocess
import sys
import zipfile

import pytest

from llamaship.artifacts.component import Component, File, module_file
from llamaship.artifacts.descriptors import describe_module
from llamaship.artifacts.stage import contents, write_files
from llamaship.package import backend
from llamaship.package.wheels import wheel_sources

SHADERS = (
    '__attribute__((used, section("__DATA,__ggml_metallib"))) char s[] = "kernel void k() {}";'
)
ENTRY = "void *ggml_backend_init(void) { return 0; }"


@pytest.fixture(scope="module")
def link(zig, tmp_path_factory):
    def run(source=SHADERS + ENTRY, target="aarch64-macos.14.0", *options):
        folder = tmp_path_factory.mktemp("metal")
        (folder / "module.c").write_text(source)
        compiler = [*zig, "-target", target, "-shared", "-O2", "-s"]
        names = "-Wl,-rpath,@loader_path,-install_name,@rpath/libmetal.dylib"
        command = [*compiler, names, *options, "module.c", "-o", "libmetal.dylib"]
        subprocess.run(command, cwd=folder, check=True)
        return folder / "libmetal.dylib"

    return run


@pytest.fixture
def audit(folder, ship):
    return lambda path: ship("audit", "--variant", "metal", "--module", path)[::2]


def test_a_good_module_passes_until_it_is_edited(link, audit):
    path = link()
    assert audit(path)[0] == 0
    path.write_bytes(path.read_bytes().replace(b"void k()", b"void j()"))
    assert "was changed after it was signed" in audit(path)[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([ENTRY], "has no embedded shaders"),
        ([SHADERS], "does not export ggml_backend_init"),
        (
            [SHADERS + ENTRY, "aarch64-macos.15.2"],
            "needs macOS 15.2.0, but the platform claims 14.0",
        ),
        ([SHADERS + ENTRY, "x86_64-macos.14.0"], "is for x86_64, not arm64"),
        ([SHADERS + ENTRY, "aarch64-macos.14.0", "-Wl,-rpath,/build"], "@loader_path: /build"),
        (
            [SHADERS + ENTRY, "aarch64-macos.14.0", "-Wl,-install_name,/opt/lib/libm.dylib"],
            "names /opt/lib/libm.dylib",
        ),
    ],
)
def test_each_fault_fails(link, audit, arguments, words):
    status, errors = audit(link(*arguments))
    assert status == 1
    assert words in errors


@pytest.mark.parametrize("length", [0, 3, 40, 700, 9000])
def test_a_file_that_is_cut_short(link, audit, length):
    os.truncate(path := link(), length)
    assert audit(path)[0] == 1


def test_the_pin_has_the_recipes_options(project, pipeline):
    declared = (pipeline.builder.source() / "ggml" / "CMakeLists.txt").read_text()
    options = {name: setting.value for name, setting in project.variants["metal"].cmake.items()}
    for name in (name for name in options if name.startswith("GGML_")):
        assert re.search(rf"option\(\s*{name}\s", declared), name
    assert options["GGML_METAL_EMBED_LIBRARY"] == "ON"
    assert options["CMAKE_OSX_DEPLOYMENT_TARGET"] == "14.0"


def test_pip_takes_the_wheel_only_for_arm64_from_macos_14(link, project, tmp_path):
    platform = next(p for p in project.matrix.platforms if p.name == "macos-arm64")
    name = module_file(project.variants["metal"])
    module = Component("metal", {name: File.at(link())}, tmp_path)
    files = contents(module) | describe_module(project, platform, module, module, "unverified", "")
    sources = wheel_sources(project, platform, {}, {"dotprod": {}, "metal": files})
    write_files(tmp_path / "source", sources["llama-runtime-metal"])
    wheel = backend.pack(tmp_path / "source", tmp_path)
    with zipfile.ZipFile(wheel) as archive:
        assert f"llama_runtime/{name}" in archive.namelist()
        metadata = archive.read("llama_runtime_metal-0.1.0.dist-info/METADATA")
    assert b"Requires-Dist: llama-runtime-cpu==0.1.0" in metadata

    def fits(tag):
        pip = [
            sys.executable,
            "-m",
            "pip",
            "download",
            "--no-index",
            "--no-deps",
            "--platform",
            tag,
        ]
        done = subprocess.run([*pip, "-d", tmp_path / tag, wheel], capture_output=True, check=False)
        return done.returncode == 0

    tags = "macosx_15_0_arm64", "macosx_13_0_arm64", "macosx_15_0_x86_64"
    assert list(map(fits, tags)) == [True, False, False]


def test_the_recipe_keeps_ggml_from_freeing_its_device_at_exit(zig, pipeline, project, tmp_path):
    """Freeing it asserts that no model is open. This is the pinned file that holds the device."""
    ggml = pipeline.builder.source() / "ggml"
    source = ggml / "src" / "ggml-metal" / "ggml-metal-device.cpp"
    assert "static std::vector<ggml_metal_device_ptr>" in source.read_text()

    def runs_code_at_exit(*flags):
        compiler = [*zig[:-1], "c++", "-target", "aarch64-macos.14.0", "-std=c++17", "-g0", *flags]
        includes = f"-I{ggml}/include", f"-I{ggml}/src"
        subprocess.run([*compiler, *includes, "-c", source, "-o", tmp_path / "a.o"], check=True)
        return b"__cxa_atexit" in (tmp_path / "a.o").read_bytes()

    ours = project.variants["metal"].cmake["CMAKE_CXX_FLAGS"].value.split()
    assert (runs_code_at_exit(), runs_code_at_exit(*ours)) == (True, False)
