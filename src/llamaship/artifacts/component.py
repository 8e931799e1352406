"""The core, a module or the tools: files with their hashes, and the names that they ship under."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from llamaship.cache import digest, file_hash
from llamaship.config.project import Project
from llamaship.config.schema import Platform
from llamaship.config.variants import Variant
from llamaship.tables.systems import BY_OS


@dataclass(frozen=True)
class File:
    path: Path
    sha256: str

    @classmethod
    def at(cls, path: Path) -> "File":
        return cls(path, file_hash(path))


@dataclass(frozen=True)
class Component:
    name: str
    # By their place in the runtime tree.
    files: Mapping[str, File]
    # Holds the symbols of each file in lib/, under the same name.
    symbols: Path

    @property
    def digest(self) -> str:
        """Of the compiled files, to which evidence is bound."""
        return digest({name: file.sha256 for name, file in self.binaries.items()})

    @property
    def binaries(self) -> dict[str, File]:
        return {name: file for name, file in self.files.items() if name.startswith("lib/")}

    def with_file(self, name: str, path: Path) -> "Component":
        return Component(self.name, {**self.files, name: File.at(path)}, self.symbols)


def library_file(name: str, os: str) -> str:
    return f"lib/{BY_OS[os].library.format(name)}"


def module_file(variant: Variant) -> str:
    alone = variant.gpu and variant.name == variant.backend
    name = f"ggml-{variant.name}" if alone else f"ggml-{variant.backend}-{variant.name}"
    return f"lib/{BY_OS[variant.os].module.format(name)}"


def program_file(name: str, os: str) -> str:
    return f"lib/{BY_OS[os].program.format(name)}"


def tools_file(project: Project, platform: Platform) -> str:
    return program_file(f"{project.package}-tools", platform.os)


Files = Mapping[str, bytes]
