import dataclasses

import pytest

from llamaship.artifacts.descriptors import describe_module
from llamaship.artifacts.manifest import Entry
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.stage import contents
from llamaship.package.packages import writing_packages
from llamaship.package.release import Checked
from llamaship.toolchain import install_toolchain
from support.packed import read_back


@pytest.fixture
def answers_with(user, model):
    """Runs a program, and holds it to the right text from the variant that Python picks."""
    best = user("import llama_runtime; print(llama_runtime.load().cpu)").stdout

    def check(run, *arguments):
        done = run(*arguments, model, "What is an apple?", "10")
        assert done.stdout.startswith("An apple is a") and "fruit" in done.stdout
        assert f"cpu: {best}" in done.stderr

    return check


@pytest.fixture
def packed_with(dist, pipeline, project, cache, tmp_path, monkeypatch):
    def write(module, pieces):
        """The quick set's packages and those of a GPU module, which is cut into so many pieces."""
        platform = project.platform
        files = contents(module)
        size = max(map(len, files.values()))
        monkeypatch.setattr("llamaship.package.offers.LARGEST_PIECE", size // pieces + 1)
        files |= describe_module(project, platform, pipeline.gate.core, module, "unverified", "")
        names = {"variant": module.name, "backend": project.variants[module.name].backend}
        gpu = Checked(Entry(platform=platform.name, core="", module="", **names), None, files)
        release = read_back(ReleaseDir(dist), platform)
        release = dataclasses.replace(release, variants=[*release.variants, gpu])
        with writing_packages(project, release, tmp_path / "packed", cache):
            return tmp_path / "packed"

    return write


@pytest.fixture
def vulkan_packages(packed_with, pipeline, project):
    return lambda pieces: packed_with(pipeline.builder.module(project.variants["vulkan"]), pieces)


@pytest.fixture
def answers_on_lavapipe(project, cache, model):
    mesa = install_toolchain(project.toolchains["linux-x86_64-lavapipe"], cache).prefix
    settings = {
        "LD_LIBRARY_PATH": mesa / "lib",
        "VK_DRIVER_FILES": next(mesa.glob("share/vulkan/icd.d/*.json")),
        "MESA_SHADER_CACHE_DIR": cache.root / "shaders",
        "LLAMA_RUNTIME_GPU": "vulkan",
        # ggml then times each operation that Vulkan computes.
        "GGML_VK_PERF_LOGGER": 1,
    }

    def check(run, *arguments):
        done = run(*arguments, model, "What is an apple?", "4", **settings)
        assert (done.stdout, "MUL_MAT" in done.stderr) == ("An apple is a\n", True), done.stderr

    return check
