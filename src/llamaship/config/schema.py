"""The matrix and the recipes, as they are written. docs/reference/matrix.md describes each key."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    model_validator,
)

from llamaship.config.fields import (
    FORMAT_VERSION,
    Arch,
    Compiler,
    CpuModel,
    Dotted,
    Emulator,
    Flag,
    FormatVersion,
    HubRepository,
    LeastStatus,
    Libc,
    Name,
    ObjectId,
    Option,
    Os,
    Pep440,
    RelativePath,
    Section,
    Sha256,
    Text,
    Value,
    Word,
    like,
    listed,
    pep508,
)
from llamaship.tables.architectures import ARCHITECTURES, Architecture
from llamaship.tables.systems import BY_OS, SYSTEMS, System

Site = Annotated[
    str,
    like(r"(?a)https?://[\w.:-]+(/[\w.~%+/-]*)?", "an address such as https://example.org/llama"),
    AfterValidator(lambda address: address.rstrip("/")),
]
MavenGroup = Annotated[
    str, like(r"[a-z][a-z0-9_-]*(\.[a-z0-9_][a-z0-9_-]*)*", "a group, such as org.example")
]
CpuKind = Annotated[
    str, like(r"[A-Za-z]+(-[0-9]{1,3}){0,2}", "a vendor and family, such as AuthenticAMD-25")
]


def _names_the_file(command: tuple[str, ...]) -> tuple[str, ...]:
    if not any("{file}" in word for word in command[1:]):
        raise ValueError('must be a program and its arguments, with "{file}" among those')
    return command


class Platform(Section):
    name: Name
    os: Os
    arch: Arch
    libc: Libc | None = None
    # The oldest release that it claims.
    macos: Dotted | None = None
    toolchain: Name | None = None
    # The toolchain pin that holds QEMU. Without one, QEMU is looked for on PATH.
    qemu: Name | None = None
    recipe: Name = "core"
    # Added to the recipe of the core and of each module.
    adds: Name | None = None
    without: tuple[Name, ...] = ()
    # The label of a GitHub runner that runs it natively, if not the usual one.
    runner: Word | None = None
    # Whether a full release has upstream's tools for it.
    tools: bool = False
    # The command that signs {file} in place.
    sign: Annotated[tuple[Value, ...], AfterValidator(_names_the_file)] | None = None

    @property
    def system(self) -> System:
        if self.os == "linux" and self.libc:
            return SYSTEMS[self.libc.partition(" ")[0]]
        return BY_OS[self.os]

    @property
    def architecture(self) -> Architecture:
        return ARCHITECTURES[self.arch]

    @property
    def machine(self) -> str:
        """What its OS calls the architecture."""
        return self.architecture.machines[self.os]


class KnownFault(Section):
    """Applies to a host that meets every condition given."""

    reason: Text
    with_flags: tuple[Flag, ...] = ()
    without_flags: tuple[Flag, ...] = ()
    sve_bits_other_than: tuple[int, ...] = ()


class VariantEntry(Section):
    name: Name
    extends: Name | None = None
    arch: Arch | None = None
    needs: tuple[Flag, ...] = ()
    named_for: tuple[Flag, ...] | None = None
    quick: bool = False
    recipe: Name | None = None
    cmake: dict[Option, Value] = {}
    emulate: dict[Emulator, Annotated[tuple[CpuModel, ...], BeforeValidator(listed)]] | None = None
    known_faults: tuple[KnownFault, ...] = ()
    # By a kind of CPU: what was measured there. A variant does not take this from its parent.
    slower_on: dict[CpuKind, Text] = {}
    least_status: LeastStatus = "unverified"


class CudaSection(Section):
    toolkit: Dotted
    architectures: tuple[Text, ...]
    # By platform: those that it gets in their place.
    architectures_on: dict[Name, tuple[Text, ...]] = {}
    compression: Literal["none", "lz4", "zstd"]


class RocmSection(Section):
    toolkit: Dotted
    targets: tuple[Text, ...]


class GpuVariantEntry(Section):
    name: Name
    backend: Name
    platforms: Annotated[tuple[Name, ...], Field(min_length=1)]
    # By platform.
    toolchains: dict[Name, Name] = {}
    # Where what it requires needs a newer one than the platform's.
    libc: Libc | None = None
    requires: tuple[Annotated[str, AfterValidator(pep508)], ...] = ()
    recipe: Name | None = None
    cmake: dict[Option, Value] = {}
    cuda: CudaSection | None = None
    rocm: RocmSection | None = None
    # The toolchain pin that holds Mesa's software device.
    lavapipe: Name | None = None
    # By a pattern of the gate's cases: why this backend cannot get them right.
    known_limits: dict[Text, Text] = {}
    least_status: LeastStatus = "unverified"


class Wheel(Section):
    name: Name
    variants: tuple[Name, ...] | None = None


class Check(Section):
    name: Name
    run: Annotated[tuple[Value, ...], Field(min_length=1)]
    timeout: Annotated[int, Field(gt=0, le=86_400)] = 600


class OwnModel(Section):
    name: Name
    # From the project's folder, or in the repository.
    file: Annotated[Value, Field(min_length=1)]
    # On Hugging Face.
    repository: HubRepository | None = None
    revision: ObjectId | None = None
    sha256: Sha256 | None = None

    @model_validator(mode="after")
    def _is_pinned(self) -> Self:
        if self.repository and not (self.revision and self.sha256):
            raise ValueError("a model from a repository needs its revision and its sha256")
        if self.revision and not self.repository:
            raise ValueError("a revision needs a repository")
        return self


class Gate(Section):
    checks: tuple[Check, ...] = ()
    models: tuple[OwnModel, ...] = ()
    waived_types: dict[Word, Text] = {}
    waived_operations: dict[Word, Text] = {}
    # Those of upstream's tests that the gate is to go without.
    waived_tests: dict[Literal["test-backend-ops", "test-llama-archs"], Text] = {}
    # By commit, so that they lapse when the pin moves.
    known_limits: dict[ObjectId, dict[Text, Text]] = {}

    @property
    def own_names(self) -> list[str]:
        return [check.name for check in self.checks] + [model.name for model in self.models]

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        for model in self.models:
            if self.own_names.count(model.name) > 1:
                raise ValueError(f"duplicate name {model.name!r} among the checks and the models")
        return self


# With nothing that a workflow's filter would take for a pattern.
BRANCH = r"(?a)\w[\w./-]{0,200}"
WorkflowFile = Annotated[str, like(r"(?a)\w[\w.-]*\.ya?ml", "a workflow's file, such as docs.yml")]


class Workflows(Section):
    """How the project is released on GitHub."""

    # The repository's default one.
    branch: Annotated[str, like(BRANCH, "a branch's name")] = "main"
    release_on: Literal["tag", "merge"] = "tag"
    tag_prefix: Annotated[str, like(r"(?a)\w[\w.-]{0,50}", "a tag's start, such as v")] = "v"
    # The project's own, for the pin's pull request to start.
    checks: tuple[WorkflowFile, ...] = ()
    # The project's own that deploys its Pages, if one does.
    pages: WorkflowFile | None = None

    def tag_of(self, version: str) -> str:
        return f"{self.tag_prefix}{version}"


class Packages(Section):
    """For other ecosystems than Python's."""

    # Those that get packages for NuGet and npm, if not all.
    gpu_variants: tuple[Name, ...] | None = None
    # With it, each platform gets a jar.
    maven_group: MavenGroup | None = None

    def includes(self, gpu_variant: str) -> bool:
        return self.gpu_variants is None or gpu_variant in self.gpu_variants


class Matrix(Section):
    format_version: FormatVersion
    extends: Literal["built-in"] | None = None
    name: Name = "llama-runtime"
    version: Pep440
    # Where its releases are published.
    site: Site | None = None
    platforms: tuple[Platform, ...]
    variants: tuple[VariantEntry, ...]
    gpu_variants: tuple[GpuVariantEntry, ...] = ()
    # Variants that every platform leaves out.
    without: tuple[Name, ...] = ()
    wheels: tuple[Wheel, ...]
    packages: Packages = Packages()
    gate: Gate = Gate()
    workflows: Workflows = Workflows()


class License(Section):
    """A file of the source, of a toolchain package or of the toolkit, or a part of it."""

    file: RelativePath
    package: Annotated[str, like(r"[\w*.+-]+", "a package name")] | None = None
    in_toolkit: bool = False
    # Only for what this compiler builds.
    compiler: Compiler | None = None
    start: str | None = None
    end: str | None = None
    # Patterns of the source's files. With any, it ships only if such a file was compiled.
    covers: tuple[RelativePath, ...] = ()


class AllowedInstruction(Section):
    instruction: Word
    function: Text = "*"
    reason: Text


class Recipe(Section):
    format_version: FormatVersion = FORMAT_VERSION
    extends: Name | None = None
    target: Word | None = None
    cmake: dict[Option, Value] = {}
    instruction_options: dict[Option, Annotated[tuple[Flag, ...], Field(min_length=1)]] = {}
    licenses: dict[Word, License] = {}
    system_libraries: tuple[Annotated[str, like(r"(?a)\w[\w.+!*-]*", "a file name")], ...] = ()
    # Those that come with a GPU's driver, and that no manylinux policy lists.
    driver_libraries: tuple[Word, ...] = ()
    allowed_instructions: tuple[AllowedInstruction, ...] = ()
