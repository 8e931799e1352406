"""What people use in place of our runtime: their own build, and conda-forge's."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from llamaship.bench.contestant import Contestant
from llamaship.builder.builder import Builder
from llamaship.cache import digest
from llamaship.config.pins import ToolchainPin
from llamaship.errors import ShipError
from llamaship.evaluator.records import Host
from llamaship.loader._find.system import describe_system
from llamaship.process import compile_jobs, program, run_logged
from llamaship.toolchain import Toolchain, conda, install_toolchain

NATIVE = "native"
NATIVE_AVX2 = "native-avx2"
CONDA_FORGE = "conda-forge"
# Of all that a CPU may have beyond the variant avx2, ggml has kernels for these.
_PAST_AVX2 = {"avx512f": "-mno-avx512f", "avx_vnni": "-mno-avxvnni", "amx_int8": "-mno-amx-int8"}
# llama-cpp-python's build leaves the rest to upstream: -march=native, and OpenMP.
_OPTIONS = {
    "CMAKE_BUILD_TYPE": "Release",
    "BUILD_SHARED_LIBS": "ON",
    "CMAKE_BUILD_RPATH_USE_ORIGIN": "ON",
    "LLAMA_BUILD_COMMON": "OFF",
    "GGML_CCACHE": "OFF",
}


def native_builds(builder: Builder, host: Host, *, pinned: bool = False) -> list[Contestant]:
    """The pinned commit as pip would build it here and, on a newer CPU, on one with only AVX2.

    With `pinned`, our own compiler takes the place of the machine's.
    """
    cache = builder.cache
    limits = " ".join(option for flag, option in _PAST_AVX2.items() if flag in host["cpu_flags"])
    compilers = {"CC": os.environ.get("CC") or "cc", "CXX": os.environ.get("CXX") or "c++"}
    if pinned:
        toolchain = _toolchain(builder)
        compilers = {"CC": str(toolchain.tool("gcc")), "CXX": str(toolchain.tool("g++"))}
    versions = [_version(command) for command in compilers.values()]
    builds = {NATIVE: ""} | ({NATIVE_AVX2: limits} if limits else {})

    def make(entry: Path) -> None:
        tools = _toolchain(builder).bin
        cmake = program(tools, "cmake")
        log = cache.log("bench-native")
        # No SOURCE_DATE_EPOCH, which turns the native build off, and no flags of the user's.
        env = {"PATH": os.pathsep.join([os.environ.get("PATH", ""), str(tools)]), **compilers}
        with cache.workspace("bench-native") as work:
            for name, flags in builds.items():
                options = _OPTIONS | dict.fromkeys(("CMAKE_C_FLAGS", "CMAKE_CXX_FLAGS"), flags)
                words = [f"-D{key}={value}" for key, value in options.items()]
                # The second build differs only in its kernels.
                target = "ggml-cpu" if flags else "llama"
                with cache.progress.task(f"build {name}"):
                    configure = "-S", str(builder.source()), "-B", str(work), "-G", "Ninja", *words
                    run_logged("Configuring", [cmake, *configure], log, env=env)
                    build = "--build", str(work), "--target", target, "-j", str(compile_jobs())
                    run_logged("Compiling", [cmake, *build], log, env=env)
                shutil.copytree(work / "bin", entry / name, symlinks=True)

    machine = host["cpu_model"], host["cpu_flags"]
    key = digest(builder.project.source.built_tree, compilers, versions, machine, _OPTIONS, builds)
    folder = cache.entry("bench", f"native-{key[:16]}", make)
    about = f"the same commit, by {versions[0]}: native"
    return [
        _in_folder(name, f"{about} {flags}".strip(), folder / name)
        for name, flags in builds.items()
    ]


def conda_forge(builder: Builder) -> Contestant:
    """Its newest build for the CPU, as `conda install` would find it today."""
    own = _toolchain(builder).pin
    libc = describe_system()["libc"] or ""
    pin = ToolchainPin(
        format_version=1,
        subdir=own.subdir,
        triple="llama.cpp",
        glibc=libc.partition("glibc ")[2] or own.glibc,
        specs=("llama.cpp * cpu*",),
    )
    with builder.cache.progress.task("look for conda-forge's llama.cpp"):
        pin = pin.model_copy(update={"packages": conda.solve(pin)})
    (found,) = (package for package in pin.packages if package.name == "llama.cpp")
    about = f"another commit: conda-forge's llama.cpp {found.version} {found.build}"
    return _in_folder(CONDA_FORGE, about, install_toolchain(pin, builder.cache).prefix / "lib")


def _toolchain(builder: Builder) -> Toolchain:
    pin = builder.project.toolchains[str(builder.platform.toolchain)]
    return install_toolchain(pin, builder.cache)


def _version(compiler: str) -> str:
    try:
        command = [*shlex.split(compiler), "--version"]
        done = subprocess.run(command, capture_output=True, check=True)
    except (OSError, ValueError, subprocess.CalledProcessError):
        raise ShipError(f"there is no working compiler {compiler!r}; set CC and CXX") from None
    return done.stdout.decode(errors="replace").partition("\n")[0].strip()


def _in_folder(name: str, about: str, folder: Path) -> Contestant:
    for suffix in ("so", "dylib"):
        if (llama := folder / f"libllama.{suffix}").exists():
            return Contestant(name, about, llama=llama, ggml=folder / f"libggml.{suffix}")
    raise ShipError(f"{folder} has no libllama")
