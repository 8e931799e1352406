"""The pinned nvcc on one small kernel: a whole module takes an hour."""

import subprocess

import pytest

from llamaship.audit.cuda import read_device_code
from llamaship.builder.cmake import CMakeBuild
from llamaship.builder.components import toolkit_of
from llamaship.builder.jobs import plan
from llamaship.toolchain import install_toolchain

# The toolkit is a download of gigabytes.
pytestmark = pytest.mark.long

KERNEL = """
static __global__ void kernel(float *x) {
#pragma unroll
    for (int i = 0; i < 64; i++) x[threadIdx.x + i] = x[i] * x[i + 1];
}
extern "C" void NAME(float *x) { kernel<<<1, 1>>>(x); }
"""
LZ4 = "-compress-mode=speed -Xfatbin=-compress-all"
ASKED = "-gencode=arch=compute_86,code=[sm_86,compute_86] -gencode=arch=compute_120a,code=sm_120a"


@pytest.fixture(scope="module")
def job(project):
    return plan(project, project.local_platform(), project.variants["cu12"])


@pytest.fixture
def module(job, cache, tmp_path):
    """Links one source file for each set of nvcc's options."""
    toolchain, toolkit = install_toolchain(job.toolchain, cache), toolkit_of(job, cache).folder

    def make(*option_sets, extra=""):
        objects = []
        for index, options in enumerate(option_sets):
            (tmp_path / f"{index}.cu").write_text(KERNEL.replace("NAME", f"f{index}") + extra)
            nvcc = [toolkit / "bin" / "nvcc", "-ccbin", toolchain.tool("g++"), "-Xcompiler=-fPIC"]
            nvcc.append("-Xcompiler=-O2,-fstack-protector-strong,-D_FORTIFY_SOURCE=2")
            subprocess.run([*nvcc, "-c", *options.split(), f"{index}.cu"], cwd=tmp_path, check=True)
            objects.append(f"{index}.o")
        link = [toolchain.tool("gcc"), "-shared", "-o", "module.so", f"-L{toolkit / 'lib'}"]
        subprocess.run(
            [*link, *objects, "-lcudart", "-Wl,-z,relro,-z,now"], cwd=tmp_path, check=True
        )
        return tmp_path / "module.so"

    return make


@pytest.fixture
def audit(folder, ship):
    def run(path):
        archs = "sm_86,sm_120a,compute_86"
        status, _, errors = ship("audit", "--variant=cu12", "--cuda-archs", archs, "--module", path)
        return status, errors

    return run


def test_what_was_asked_for_passes_and_is_read_back(module, audit, job, cache):
    path = module(f"{ASKED} {LZ4}", f"{ASKED} {LZ4}")
    status, errors = audit(path)
    assert status == 0, errors
    found = read_device_code(path, toolkit_of(job, cache).folder)
    assert found.describe() == {"native": ("86", "120a"), "ptx": ("86",), "compression": "lz4"}


@pytest.mark.parametrize(
    ("options", "extra", "violations"),
    [
        (
            [f"-gencode=arch=compute_80,code=sm_80 {LZ4}"],
            "",
            ["sm_80, which was not asked for", "lacks native code for sm_86", "lacks PTX"],
        ),
        ([f"{ASKED} -compress-mode=size"], "", ["has the compression zstd, not lz4"]),
        ([f"{ASKED} --no-compress"], "", ["has the compression none, not lz4"]),
        (
            [f"{ASKED} {LZ4}", f"-arch=sm_86 {LZ4}"],
            "",
            ["sm_120a for only 1 of its 2 source files"],
        ),
        (
            [f"{ASKED} {LZ4} -Xcompiler=-mavx2"],
            "float twice(float x) { return x * 2; }",
            ["which needs avx"],
        ),
        (
            [f"{ASKED} {LZ4}"],
            'extern "C" int cuInit(unsigned) { return 34; }',
            ["a copy of NVIDIA's driver library, or its stub"],
        ),
    ],
)
def test_each_difference_fails(module, audit, options, extra, violations):
    status, errors = audit(module(*options, extra=extra))
    assert status == 1
    assert [words for words in violations if words not in errors] == []


def test_a_cpu_module_is_no_cuda_module(audit, built):
    status, errors = audit(built("x64"))
    assert status == 1
    assert "does not use libcudart.so.12" in errors
    assert "has no device code that can be read" in errors


def test_the_release_recipe_configures(job, pipeline, cache, project, tmp_path):
    (work := tmp_path / "work").mkdir()
    toolchain = install_toolchain(job.toolchain, cache)
    cmake = CMakeBuild(
        work, toolchain, job.platform, tmp_path, tmp_path / "log", toolkit_of(job, cache)
    )
    cmake.configure(pipeline.builder.source(), job.own_files, job.wrapper, job.options)
    rules = (work / "build" / "build.ninja").read_text()
    for name in project.variants["cu12"].cuda.architectures:
        assert f"code=[{name}]" in rules
    assert "-compress-mode=speed" in rules
    assert "-march" not in rules
