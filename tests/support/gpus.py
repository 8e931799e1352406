"""Stand-ins for GPU drivers, NVIDIA's libraries and GPU modules, compiled for the real core."""

import json
import re
from pathlib import Path

import pytest

from llamaship.artifacts.component import Component, File, module_file
from llamaship.artifacts.descriptors import describe_module
from llamaship.artifacts.stage import contents, write_files
from llamaship.toolchain import install_toolchain

SOURCES = Path(__file__).parent / "stand_ins"


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("stand-ins")


@pytest.fixture(scope="session")
def library(compile_c):
    def make(path, source, *options):
        hardened = "-fstack-protector-strong", "-D_FORTIFY_SOURCE=2", "-Wl,-z,relro,-z,now"
        return compile_c(path, source, "-shared", *hardened, f"-Wl,-soname,{path.name}", *options)

    return make


@pytest.fixture(scope="session")
def drivers(scratch, library, project, cache):
    """A folder for LD_LIBRARY_PATH."""
    source, folder = (SOURCES / "driver.c").read_text(), scratch / "drivers"
    pin = project.toolchains["linux-x86_64-vulkan"]
    # The rest of that toolchain is a gigabyte.
    wanted = tuple(package for package in pin.packages if package.name == "libvulkan-headers")
    pin = pin.model_copy(update={"packages": wanted})
    headers = install_toolchain(pin, cache).prefix / "include"
    library(folder / "libcuda.so.1", source)
    library(folder / "libvulkan.so.1", source, "-DVULKAN", f"-I{headers}")
    return folder


@pytest.fixture(scope="session")
def nvidia(scratch, library, project):
    """A folder for PYTHONPATH, laid out as NVIDIA's wheels are."""
    for name in ("cu11", "cu12", "cu13"):
        for soname in project.variants[name].cuda.libraries("linux"):
            part = "cu13" if name == "cu13" else "cublas" if "blas" in soname else "cuda_runtime"
            library(scratch / "site" / "nvidia" / part / "lib" / soname, "int stand_in;")
    return scratch / "site"


@pytest.fixture(scope="session")
def rocm(scratch, library):
    """A folder for ROCM_PATH."""
    library(scratch / "rocm/lib/libamdhip64.so.7", (SOURCES / "driver.c").read_text(), "-DHIP")
    library(scratch / "rocm/lib/libhipblas.so.3", "int stand_in;")
    return scratch / "rocm"


@pytest.fixture(scope="session")
def stand_in(scratch, library, drivers, nvidia, rocm, pipeline, project):
    """A variant's stand-in module, as a component."""
    ggml, core = pipeline.builder.source() / "ggml", pipeline.builder.core.binaries
    options = [f"-I{ggml / 'include'}", f"-I{ggml / 'src'}", "-Wl,--no-as-needed,-rpath,$ORIGIN"]
    options += [file.path for name, file in core.items() if "-ggml" in name]

    def make(name, *, emulating=False):
        """With the emulation of GPUs' arithmetic, it needs AVX2, and would fail the audit."""
        variant = project.variants[name]
        path = scratch / ("emulating" if emulating else "") / module_file(variant)
        if variant.cuda:
            needs = [
                next(nvidia.glob(f"**/{soname}")) for soname in variant.cuda.libraries("linux")
            ]
            needs.append(drivers / "libcuda.so.1")
        elif variant.rocm:
            needs = list(rocm.glob("lib/*"))
        else:
            needs = ["-DVULKAN", drivers / "libvulkan.so.1"]
        if emulating:
            needs += [SOURCES / "arithmetic.c", "-DEMULATING", "-O2", "-mavx2", "-mf16c", "-lm"]
        if not path.exists():
            library(path, (SOURCES / "module.c").read_text(), *options, *needs)
        return Component(name, {module_file(variant): File.at(path)}, scratch)

    return make


@pytest.fixture
def add(tree, pipeline, project):
    """Installs a GPU module into the tree."""

    def install(module, narrowed=project):
        platform, core = pipeline.builder.platform, pipeline.gate.core
        descriptor = describe_module(narrowed, platform, core, module, "unverified", "")
        write_files(tree, contents(module) | descriptor)

    return install


@pytest.fixture
def machine(user, tree, amend, add, stand_in, drivers, nvidia, tmp_path):
    """Runs code on a machine with these stand-in modules, cards and driver."""
    # Whether the machine that runs the tests has a GPU must not matter.
    rules = (tree / "share" / "rules.json").read_text()
    amend(
        "share/rules.json",
        re.sub('"(?=/dev/|/sys/|/proc/|/opt/rocm)', f'"{tmp_path}', rules).encode(),
    )

    def run(code, variants="", cuda="", vulkan="", driver=13000, **settings):
        for name in variants.split():
            if not (tree / "components" / f"gpu-{name}.json").exists():
                add(stand_in(name))
        usual = {
            "LD_LIBRARY_PATH": drivers,
            "PYTHONPATH": f"{tree.parent}:{nvidia}",
            "LLAMA_RUNTIME_CPU": "avx2",
            "STAND_IN_CUDA": cuda,
            "STAND_IN_VULKAN": vulkan,
            "STAND_IN_DRIVER": driver,
            "STAND_IN_LOG": tmp_path / "opened",
        }
        return user(code, **usual | settings)

    return run


@pytest.fixture
def chosen(machine):
    """(variant, the devices that ggml really has, the warnings)."""
    code = """
        import ctypes, json, warnings, llama_runtime
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            runtime = llama_runtime.load()
            llama_runtime.load()
        ggml = ctypes.CDLL(f"{runtime.lib_dir}/libggml.so")
        ggml.ggml_backend_dev_get.restype = ctypes.c_void_p
        ggml.ggml_backend_dev_description.restype = ctypes.c_char_p
        devices = [ggml.ggml_backend_dev_get(i) for i in range(1, ggml.ggml_backend_dev_count())]
        names = [ggml.ggml_backend_dev_description(ctypes.c_void_p(d)).decode() for d in devices]
        assert tuple(names) == runtime.gpu_devices
        assert all(w.category is llama_runtime.FallbackWarning for w in seen) and len(seen) < 2
        print(json.dumps([runtime.gpu, names, "".join(str(w.message) for w in seen)]))
    """
    return lambda *args, **settings: tuple(json.loads(machine(code, *args, **settings).stdout))
