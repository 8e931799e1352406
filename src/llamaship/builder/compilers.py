"""How CMake is told of each kind of compiler."""

import os
import shlex
import subprocess
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from llamaship.config.schema import Platform
from llamaship.toolchain import Toolchain, require_its_machine
from llamaship.toolchain.machine import installed


@dataclass(frozen=True)
class Compilers:
    c: Path
    cxx: Path
    options: dict[str, str | Path] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    # Without it, files ship as the linker wrote them: any edit would break a Mach-O signature.
    objcopy: Path | None = None
    # The text of each script: one that stands for a program, or one that CMake includes.
    scripts: dict[Path, str] = field(default_factory=dict)

    def write_scripts(self) -> None:
        for path, text in self.scripts.items():
            path.write_text(text, encoding="utf-8")
            path.chmod(0o755)


def compilers(toolchain: Toolchain, platform: Platform, work: Path, cache: Path) -> Compilers:
    options: dict[str, str | Path] = {}
    if toolchain.pin.machine != (platform.os, platform.arch) or toolchain.pin.compiler == "zig":
        options["CMAKE_SYSTEM_NAME"] = platform.system.in_cmake
        options["CMAKE_SYSTEM_PROCESSOR"] = platform.arch
    if platform.macos:
        options["CMAKE_OSX_DEPLOYMENT_TARGET"] = platform.macos
    if toolchain.pin.compiler == "gcc":
        return _gcc(toolchain, options)
    if toolchain.pin.compiler == "zig":
        return _zig(toolchain, platform, options, work, cache)
    require_its_machine(toolchain.pin)
    own = installed(toolchain.pin.compiler, toolchain.pin.toolset)
    path = os.pathsep.join([str(toolchain.bin), own.environment["PATH"]])
    if platform.macos:
        options["CMAKE_OSX_ARCHITECTURES"] = platform.machine
    environment = own.environment | {"PATH": path}
    scripts = {}
    if toolchain.pin.compiler == "msvc":
        # As conda's activation script would. nvcc is not to run Visual Studio's a second time.
        cuda = toolchain.prefix / "include" / "targets" / "x64"
        environment["INCLUDE"] += f";{cuda};{cuda / 'cccl'}"
        environment["NVCC_PREPEND_FLAGS"] = "--use-local-env"
        options["CMAKE_PROJECT_TOP_LEVEL_INCLUDES"] = work / "msvc.cmake"
        scripts[work / "msvc.cmake"] = _trim_file_names(PureWindowsPath(str(cache)))
    return Compilers(Path(own.c), Path(own.cxx), options, environment, scripts=scripts)


def _trim_file_names(cache: PureWindowsPath) -> str:
    """CMake code that has MSVC take the cache's path, with its last separator, off __FILE__.

    ccache keeps nothing of cl's while _CL_ is set, so cl gets arguments. Under nvcc it gets the
    variable, which passes nvcc's quoting by.
    """
    flags = [f"/d1trimfile:{cache}\\", f"/d1trimfile:{cache.as_posix()}/"]
    lines = [f"add_compile_options([=[$<$<COMPILE_LANGUAGE:C,CXX>:{flag}>]=])" for flag in flags]
    launcher = f'"${{CMAKE_COMMAND}}" -E env [=[_CL_={subprocess.list2cmdline(flags)}]=]'
    lines.append(f"list(PREPEND CMAKE_CUDA_COMPILER_LAUNCHER {launcher})")
    return "\n".join(lines) + "\n"


def _gcc(toolchain: Toolchain, options: dict[str, str | Path]) -> Compilers:
    c = toolchain.tool("gcc")
    cxx = toolchain.tool("g++")
    # For programs that upstream builds to run during the build, such as Vulkan's shader
    # generator. The system's C++ library may be too old for them.
    environment = {"CC": str(c), "CXX": f"{cxx} -static-libstdc++"}
    options["CMAKE_FIND_USE_CMAKE_SYSTEM_PATH"] = "OFF"
    return Compilers(c, cxx, options, environment, objcopy=toolchain.tool("objcopy"))


def _zig(
    toolchain: Toolchain,
    platform: Platform,
    options: dict[str, str | Path],
    work: Path,
    cache: Path,
) -> Compilers:
    """CMake and ccache want one program for each job, named as Clang's are."""
    zig = toolchain.find("*-zig")
    triple = toolchain.pin.triple + (f".{platform.macos}" if platform.macos else "")
    # Zig's own defaults are debugging information and a sanitiser.
    flags = ["-target", triple, "-g0", "-fno-sanitize=undefined"]
    jobs = {"clang": ["cc", *flags], "clang++": ["c++", *flags], "ar": ["ar"], "ranlib": ["ranlib"]}
    scripts = {
        work / name: f'#!/bin/sh\nexec {shlex.join([str(zig), *arguments])} "$@"\n'
        for name, arguments in jobs.items()
    }
    options |= {"CMAKE_AR": work / "ar", "CMAKE_RANLIB": work / "ranlib", "SHIP_ZIG": "ON"}
    options |= {"CMAKE_FIND_USE_CMAKE_SYSTEM_PATH": "OFF", "CMAKE_LINK_DEPENDS_USE_LINKER": "OFF"}
    if platform.macos:
        # CMake insists on one, though nothing is edited.
        options["CMAKE_INSTALL_NAME_TOOL"] = "/bin/false"
    if platform.os == "windows":
        options["CMAKE_NM"] = toolchain.bin / "llvm-nm"
    environment = {
        # Holds its builds of libc++.
        "ZIG_GLOBAL_CACHE_DIR": str(cache / "zig" / toolchain.folder.name),
        "ZIG_LOCAL_CACHE_DIR": str(work / "zig"),
    }
    objcopy = toolchain.find("*-objcopy") if platform.os == "linux" else None
    return Compilers(work / "clang", work / "clang++", options, environment, objcopy, scripts)
