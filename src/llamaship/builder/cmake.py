"""Runs CMake and Ninja on our wrapper project, cut off from the user's environment."""

import functools
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from llamaship.artifacts.archives import EPOCH
from llamaship.builder import shared_cache
from llamaship.builder.compilers import Compilers, compilers
from llamaship.builder.tree.couplings import Compilation, compilations, not_in_effect
from llamaship.config.recipes import Setting, built_in_options
from llamaship.config.schema import Platform
from llamaship.errors import InputError, ShipError
from llamaship.process import compile_jobs, program, run_logged
from llamaship.progress import Advance
from llamaship.toolchain import Toolchain

NATIVE = Path(__file__).resolve().parents[1] / "native"

_FALSE = {"0", "OFF", "NO", "FALSE", "N", ""}


class Toolkit(NamedTuple):
    """For a module with device code."""

    # As CMake calls it.
    language: str
    folder: Path


@dataclass(frozen=True)
class Invocation:
    """All that llamaship itself tells CMake and the compilers."""

    compilers: Compilers
    options: dict[str, str | Path]
    environment: dict[str, str]

    @property
    def texts(self) -> list[str]:
        """For a cache key, which no name in our own code may reach."""
        settings = [*self.options.items(), *self.environment.items()]
        settings += [(str(path), text) for path, text in self.compilers.scripts.items()]
        return [*sorted(f"{name}={value}" for name, value in settings), str(self.compilers.objcopy)]


def invocation(
    toolchain: Toolchain, platform: Platform, work: Path, cache: Path, toolkit: Toolkit | None
) -> Invocation:
    tools = compilers(toolchain, platform, work, cache)
    options = {**tools.options, "CMAKE_C_COMPILER": tools.c, "CMAKE_CXX_COMPILER": tools.cxx}
    if toolkit:
        options |= _device_compiler(toolkit, toolchain, tools)
    environment = {
        "PATH": str(toolchain.bin),
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TMP", "TEMP"), str(work)),
        "LC_ALL": "C",
        "SOURCE_DATE_EPOCH": str(EPOCH),
        **tools.environment,
    }
    return Invocation(tools, options, environment)


def _device_compiler(toolkit: Toolkit, toolchain: Toolchain, host: Compilers) -> dict[str, Path]:
    if toolkit.language == "HIP":
        return {"CMAKE_HIP_COMPILER": toolchain.find("clang-[0-9]*"), "SHIP_ROCM": toolkit.folder}
    nvcc = program(toolkit.folder / "bin", "nvcc")
    options = {"CMAKE_CUDA_COMPILER": nvcc, "CMAKE_CUDA_HOST_COMPILER": host.cxx}
    return options | ({"SHIP_WHEELS": toolchain.wheels} if toolchain.pin.wheels else {})


class CMakeBuild:
    def __init__(
        self,
        work: Path,
        toolchain: Toolchain,
        platform: Platform,
        cache: Path,
        log: Path,
        toolkit: Toolkit | None = None,
    ) -> None:
        self._work = work
        self._toolchain = toolchain
        self._log = log
        self._languages = ["C", "CXX", toolkit.language] if toolkit else ["C", "CXX"]
        self.statistics = work / "ccache.log"
        self.invocation = invocation(toolchain, platform, work, cache, toolkit)
        # These change no product, and so are in no cache key.
        self._environment = self.invocation.environment | {
            "CCACHE_DIR": str(cache / "ccache"),
            # It holds the toolchain too, so that a machine with another home gets the same keys.
            "CCACHE_BASEDIR": str(cache),
            "CCACHE_COMPILERCHECK": f"string:{toolchain.identity}",
            # Without these, it keeps nothing that is compiled with a precompiled header.
            "CCACHE_SLOPPINESS": "pch_defines,time_macros",
            "NINJA_STATUS": "[%f/%t] ",
            **shared_cache.ccache_settings(self.statistics),
        }
        if toolkit:
            if not toolkit.folder.is_relative_to(toolchain.folder):
                self._environment["CCACHE_COMPILERCHECK"] = "content"
            # nvcc's preprocessor shows one of its passes, so only the files read identify a result.
            self._environment["CCACHE_DEPEND"] = "1"

    def run(self, what: str, *command: str | Path, advance: Advance | None = None) -> str:
        def on_line(line: str) -> None:
            if advance and (status := re.match(r"\[(\d+)/(\d+)\]", line)):
                advance(int(status[1]), int(status[2]))

        return run_logged(
            what, command, self._log, cwd=self._work, env=self._environment, on_line=on_line
        )

    def configure(
        self,
        source: Path,
        own_files: Mapping[str, bytes],
        wrapper: Mapping[str, str],
        options: Mapping[str, Setting],
    ) -> None:
        """CMake sees only `own_files` of native/, so the cache key cannot miss one."""
        (self._work / "llama.cpp").symlink_to(source, target_is_directory=True)
        for name, data in own_files.items():
            (self._work / "native" / name).parent.mkdir(parents=True, exist_ok=True)
            (self._work / "native" / name).write_bytes(data)
        self.invocation.compilers.write_scripts()
        values: dict[str, str | Path] = {
            **self.invocation.options,
            **{name: setting.value for name, setting in options.items()},
            **wrapper,
            **{f"CMAKE_{language}_COMPILER_LAUNCHER": "ccache" for language in self._languages},
        }
        output = self.run(
            "Configuring",
            program(self._toolchain.bin, "cmake"),
            *("-S", "native", "-B", "build", "-G", "Ninja"),
            # CMake reads a backslash as an escape.
            *(f"-D{k}={v.as_posix() if isinstance(v, Path) else v}" for k, v in values.items()),
        )
        stored = (self._work / "build" / "CMakeCache.txt").read_text("utf-8", "replace")
        if problems := ignored_options(options, output, stored, source):
            raise InputError("\n".join(problems))

    def compile(self, advance: Advance) -> Path:
        """Returns the folder that holds what ships."""
        self._ninja(["ship-all"], advance)
        self._check_couplings()
        return self._work / "build" / "ship"

    def compile_own_files(self, advance: Advance) -> None:
        """And those of upstream's in which a hook of ours must show. Nothing is linked."""
        objects = set(self._objects())
        wanted = [c.output for c in self._compilations if c.is_ours or c.symbols]
        self._ninja(sorted(objects.intersection(wanted)), advance)
        self._check_couplings()

    def parse_tests(self, advance: Advance) -> None:
        """Upstream's, as the gate builds them."""
        folders = "CMakeFiles/ship-test.dir/", "CMakeFiles/ship-backend-ops.dir/"
        self._ninja([name for name in self._objects() if any(f in name for f in folders)], advance)

    def files_read(self) -> set[str]:
        """Those of llama.cpp that went into what was compiled, by their paths in its tree."""
        ninja = [str(program(self._toolchain.bin, "ninja")), "-C", "build", "-t", "deps"]
        # It is too long for the log.
        listing = run_logged("Listing", ninja, self._work / "deps.log", cwd=self._work)
        lines = {line.strip() for line in listing.splitlines() if line.startswith(" ")}
        paths = (Path(os.path.normpath(self._work / "build" / line)) for line in lines)
        # A compiler may name a file by either end of the link.
        roots = self._work / "llama.cpp", (self._work / "llama.cpp").resolve()
        found = {p.relative_to(r) for p in paths for r in roots if p.is_relative_to(r)}
        # Microsoft's compiler lists only what a source includes.
        sources = (c.source for c in self._compilations if (self._build / c.output).exists())
        found |= {path.relative_to(roots[0]) for path in sources if path.is_relative_to(roots[0])}
        return {path.as_posix() for path in found}

    @property
    def _build(self) -> Path:
        return self._work / "build"

    @functools.cached_property
    def _compilations(self) -> list[Compilation]:
        return compilations(self._build, self._work / "native")

    def _check_couplings(self) -> None:
        if problems := not_in_effect(self._build, self._compilations):
            raise ShipError("\n".join(problems))

    def _objects(self) -> list[str]:
        ninja = program(self._toolchain.bin, "ninja")
        inputs = self.run("Listing", ninja, "-C", "build", "-t", "inputs", "ship-all").split()
        return sorted(name for name in inputs if name.endswith((".o", ".obj")))

    def compile_shard(self, number: int, count: int, advance: Advance) -> None:
        """Only every so many of the object files, for the compiler cache."""
        if mine := self._objects()[number - 1 :: count]:
            self._ninja(mine, advance)
        # Found out here, and not hours into the job that counts on them.
        if self.statistics.exists() and (kept := shared_cache.files(self.statistics)) < len(mine):
            raise ShipError(f"ccache could keep only {kept} of this shard's {len(mine)} files")

    def _ninja(self, targets: Sequence[str], advance: Advance) -> None:
        ninja = program(self._toolchain.bin, "ninja")
        jobs = str(compile_jobs())
        self.run("Compiling", ninja, "-C", "build", "-j", jobs, *targets, advance=advance)


def ignored_options(
    options: Mapping[str, Setting], output: str, cmake_cache: str, source: Path
) -> list[str]:
    unused = re.search(r"variables were not used by the project:\n\n((?: +\S+\n)+)", output + "\n")
    stored = {
        name: (kind, value)
        for name, kind, value in re.findall(r"^(\w+):(\w+)=(.*)$", cmake_cache, re.M)
    }
    problems = []
    for name, setting in options.items():
        kind, value = stored.get(name, ("UNINITIALIZED", setting.value))
        # The built-in recipes name the options of every commit in the supported range.
        if kind == "UNINITIALIZED" and (name, setting.value) in built_in_options():
            continue
        if unused and name in unused[1].split():
            cause = "no CMake file of this commit reads it"
        elif re.search(rf"\b{name} is deprecated and will be ignored", output):
            cause = "llama.cpp has retired it"
        # ggml reads every GGML_ variable for its package file, which silences CMake's own warning.
        elif kind == "UNINITIALIZED" and name.startswith("GGML_") and not _is_tested(name, source):
            cause = "this commit has no such option, or sets it itself"
        elif kind == "BOOL" and not setting.is_on and setting.value.upper() not in _FALSE:
            cause = f"it is a switch, and {setting.value!r} is neither ON nor OFF"
        elif kind == "BOOL" and replace(setting, value=value).is_on != setting.is_on:
            cause = f"llama.cpp forces it to {value}"
        else:
            continue
        problems.append(str(setting.error(f"CMake ignores this option: {cause}")))
    return problems


def _is_tested(name: str, source: Path) -> bool:
    """Whether upstream branches on a variable that it neither declares nor sets."""
    files = [*source.glob("CMakeLists.txt"), *source.glob("ggml/**/CMakeLists.txt")]
    text = "\n".join(file.read_text("utf-8", "replace") for file in files)
    tested = re.search(rf"if\s*\([^)]*\b{name}\b", text)
    return bool(tested) and not re.search(rf"set\s*\(\s*{name}\s", text)
