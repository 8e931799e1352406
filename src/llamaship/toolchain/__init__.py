"""Compilers and build tools, locked by hash."""

import functools
from dataclasses import dataclass
from pathlib import Path

import yaml

from llamaship.cache import Cache, digest
from llamaship.config.document import Document
from llamaship.config.pins import ToolchainPin
from llamaship.errors import InputError
from llamaship.loader._find.system import describe_system
from llamaship.toolchain import conda, debian, nvidia, wheels
from llamaship.toolchain.machine import installed

# conda-forge's specs add only an RPATH into the toolchain to GCC's own.
_REMOVED = "lib/gcc/*/*/specs"


@dataclass(frozen=True)
class Toolchain:
    folder: Path
    pin: ToolchainPin

    @property
    def identity(self) -> str:
        return compiler_identity(self.pin)

    @property
    def prefix(self) -> Path:
        """Holds bin/, include/ and lib/."""
        root = self.folder / "prefix"
        return root / "Library" if self.pin.machine[0] == "windows" else root

    @property
    def bin(self) -> Path:
        return self.prefix / "bin"

    @property
    def licenses(self) -> Path:
        return self.folder / "licenses"

    @property
    def debian(self) -> Path:
        """Holds what the pin takes from Debian's packages."""
        return self.folder / "debian"

    @property
    def wheels(self) -> Path:
        """Holds what the pin takes from wheels."""
        return self.folder / "wheels"

    @property
    def toolkit(self) -> Path:
        """The folder of a GPU's toolkit, if the pin holds one."""
        if self.pin.nvidia:
            return self.folder / "nvidia"
        if self.pin.debian:
            return self.debian
        return self.wheels if self.pin.wheels and "bin" in self.pin.wheels.toolkit else self.prefix

    def tool(self, name: str) -> Path:
        """One of GCC's or binutils' programs."""
        return self.bin / f"{self.pin.triple}-{name}"

    def find(self, pattern: str) -> Path:
        """A program whose name starts with a triple that the pin does not give."""
        return min(self.bin.glob(pattern), default=self.bin / pattern)


def toolchain_key(pin: ToolchainPin) -> str:
    """Of the installed files: the packages, and what we change after unpacking them."""
    inputs: list[object] = [sorted(package.sha256 for package in pin.packages), _REMOVED]
    if pin.debian:
        inputs += [pin.debian.model_dump(include={"toolkit", "packages"}), debian.NVCC_PROFILE]
    if pin.nvidia:
        inputs += [package.sha256 for package in pin.nvidia.packages]
    if pin.wheels:
        inputs.append(pin.wheels.model_dump(include={"toolkit", "packages"}))
    return digest(inputs)[:16]


def runs_here(pin: ToolchainPin) -> bool:
    host = describe_system()
    return pin.machine == (host["os"], host["arch"])


def require_its_machine(pin: ToolchainPin) -> None:
    if not runs_here(pin):
        raise InputError(f"the toolchain for {pin.triple} runs only on {' '.join(pin.machine)}")


def compiler_identity(pin: ToolchainPin) -> str:
    unpinned = pin.compiler in ("apple", "msvc") and runs_here(pin)
    version = installed(pin.compiler, pin.toolset).version if unpinned else None
    return digest(toolchain_key(pin), pin.compiler, pin.triple, version)[:16]


def is_locked(pin: ToolchainPin) -> bool:
    parts = [pin if pin.specs else None, pin.debian, pin.nvidia, pin.wheels]
    return all(part.packages for part in parts if part)


def install_toolchain(pin: ToolchainPin, cache: Cache) -> Toolchain:
    require_its_machine(pin)
    if not is_locked(pin):
        raise InputError("the toolchain pin lists no packages; run `llamaship lock`")
    return _install(pin, cache)


def _install(pin: ToolchainPin, cache: Cache) -> Toolchain:
    def make(entry: Path) -> None:
        toolchain = Toolchain(entry, pin)
        if pin.packages:
            with cache.progress.task(f"install the toolchain ({len(pin.packages)} packages)"):
                conda.install(pin.packages, entry / "prefix", toolchain.licenses)
        for path in toolchain.prefix.glob(_REMOVED):
            path.unlink()
        if pin.debian:
            with cache.progress.task(f"unpack Debian's {pin.debian.names[0]}") as advance:
                debian.install(pin.debian, toolchain.debian, advance)
        if pin.nvidia:
            with cache.progress.task(f"unpack CUDA {pin.nvidia.release}") as advance:
                nvidia.install(pin.nvidia, toolchain.toolkit, advance)
        if pin.wheels:
            with cache.progress.task("unpack the toolchain's wheels"):
                wheels.install(pin.wheels, toolchain.wheels, cache.log("wheels"))

    return Toolchain(cache.entry("toolchains", toolchain_key(pin), make, rehash=False), pin)


@functools.cache
def own_pin(name: str) -> ToolchainPin:
    """One that llamaship itself needs, whatever the project. It lies beside this file."""
    return Document(Path(__file__).with_name(f"{name}.yaml")).validate(ToolchainPin)


def install_headers(cache: Cache) -> Toolchain:
    """They hold no program, so they install on any machine."""
    return _install(own_pin("headers"), cache)


def solve_toolchain(pin: ToolchainPin) -> str:
    """The text of the pin, with the newest packages that meet its specs."""
    solved = pin.model_copy(update={"packages": conda.solve(pin) if pin.specs else ()})
    if pin.debian:
        solved = solved.model_copy(update={"debian": debian.solve(pin.debian)})
    if pin.wheels:
        solved = solved.model_copy(update={"wheels": wheels.solve(pin.wheels)})
    if pin.nvidia:
        archives = pin.nvidia.model_copy(update={"packages": nvidia.solve(pin.nvidia)})
        solved = solved.model_copy(update={"nvidia": archives})
    data = solved.model_dump(mode="json", exclude_defaults=True)
    text = yaml.safe_dump(data, sort_keys=False, default_flow_style=None, width=200)
    return f"# `llamaship lock` writes `packages` from `specs`.\n{text}"
