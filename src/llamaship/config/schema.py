"""The stored formats, as they are written. docs/reference/matrix.md describes each key."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from llamaship.config.document import MOST_PROBLEMS, suggestion
from llamaship.loader._binding.names import UPSTREAM, binding_key

FORMAT_VERSION = 1


def _like(pattern: str, what: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"{value[:100]!r} is not {what}")
        return value

    return AfterValidator(check)


def _hex(digits: int, what: str) -> Callable[[str], str]:
    def check(value: str) -> str:
        if not re.fullmatch(f"[0-9a-fA-F]{{{digits}}}", value):
            raise ValueError(f"{value[:100]!r} is not {what}: give all {digits} hex digits")
        return value.lower()

    return check


def _known_format(value: int) -> int:
    if value != FORMAT_VERSION:
        cure = "; upgrade it" if value > FORMAT_VERSION else ""
        raise ValueError(f"is {value}, and this llamaship reads {FORMAT_VERSION}{cure}")
    return value


def _pep440(value: str) -> str:
    try:
        return str(Version(value))
    except InvalidVersion:
        raise ValueError(f"{value[:100]!r} is not a PEP 440 version, such as 1.2.0") from None


def _pep508(value: str) -> str:
    try:
        return str(Requirement(value))
    except (InvalidRequirement, RecursionError):
        raise ValueError(f"{value[:100]!r} is not a requirement, such as name>=1.2") from None


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _inside(value: str) -> str:
    if not value or PurePosixPath(value).is_absolute() or ".." in PurePosixPath(value).parts:
        raise ValueError(f"{value!r} is not a relative path without '..'")
    return value


FormatVersion = Annotated[int, AfterValidator(_known_format)]
Name = Annotated[
    str,
    Field(max_length=64),
    _like(r"[a-z0-9]+([-_][a-z0-9]+)*", "a name: lower-case letters and digits, joined by - or _"),
]
Word = Annotated[str, _like(r"(?a)\w[\w.+!-]*", "made of ASCII letters, digits and . + - _")]
Text = Annotated[str, _like(r"(?s)(?=.*\S)[^\0]*", "a text")]
Flag = Annotated[str, _like(r"[a-z0-9_]+", "a CPU flag as /proc/cpuinfo spells it")]
Option = Annotated[
    str, _like(r"[A-Za-z_][A-Za-z0-9_]*", "the name of a CMake option, without -D or a type")
]
Value = Annotated[str, _like(r"[^\0\r\n]*", "one line")]
Pep440 = Annotated[str, AfterValidator(_pep440)]
ObjectId = Annotated[str, AfterValidator(_hex(40, "a pin, as no branch, tag or short hash is"))]
Sha256 = Annotated[str, AfterValidator(_hex(64, "a SHA-256"))]
RelativePath = Annotated[str, AfterValidator(_inside)]
Libc = Annotated[str, _like(r"(glibc|musl) \d{1,3}\.\d{1,3}", "a C library, such as glibc 2.17")]
Dotted = Annotated[str, _like(r"(?a)\d{1,3}\.\d{1,3}", "a version of two numbers, such as 12.9")]
Arch = Literal["x86_64", "aarch64"]
Emulator = Literal["qemu", "sde", "bochs"]
CpuModel = Annotated[str, _like(r"\w[\w.,+=-]*", "a CPU model")]
LeastStatus = Literal["unverified", "emulated", "passed"]
Compiler = Literal["gcc", "zig", "apple", "msvc"]

# The machine that each of conda's folders is for.
SUBDIRS = {
    "linux-64": ("linux", "x86_64"),
    "linux-aarch64": ("linux", "aarch64"),
    "osx-64": ("macos", "x86_64"),
    "osx-arm64": ("macos", "aarch64"),
    "win-64": ("windows", "x86_64"),
}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        unknown = [key for key in data if key not in cls.model_fields][:MOST_PROBLEMS]
        if unknown and data.get("format_version", str(FORMAT_VERSION)) == str(FORMAT_VERSION):
            known = f"; the keys here are {', '.join(cls.model_fields)}"
            details = [
                InitErrorDetails(
                    type=PydanticCustomError(
                        "unknown_key",
                        "unknown key{hint}",
                        {"hint": suggestion(key, cls.model_fields) or known},
                    ),
                    loc=(key,),
                    input=key,
                )
                for key in unknown
            ]
            raise ValidationError.from_exception_data(cls.__name__, details)
        # A key whose lines are all commented out counts as absent.
        return {key: value for key, value in data.items() if value is not None}


class Platform(Section):
    name: Name
    os: Literal["linux", "windows", "macos"]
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

    @property
    def system(self) -> str:
        """glibc, musl, windows or macos."""
        return (self.libc or "glibc").partition(" ")[0] if self.os == "linux" else self.os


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
    emulate: dict[Emulator, Annotated[tuple[CpuModel, ...], BeforeValidator(_listed)]] | None = None
    known_faults: tuple[KnownFault, ...] = ()
    least_status: LeastStatus = "unverified"


class CudaSection(Section):
    toolkit: Dotted
    architectures: tuple[Text, ...]
    compression: Literal["none", "lz4", "zstd"]


class GpuVariantEntry(Section):
    name: Name
    backend: Name
    platforms: Annotated[tuple[Name, ...], Field(min_length=1)]
    # By platform.
    toolchains: dict[Name, Name] = {}
    # Where what it requires needs a newer one than the platform's.
    libc: Libc | None = None
    requires: tuple[Annotated[str, AfterValidator(_pep508)], ...] = ()
    recipe: Name | None = None
    cmake: dict[Option, Value] = {}
    cuda: CudaSection | None = None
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


class Gate(Section):
    checks: tuple[Check, ...] = ()
    waived_types: dict[Word, Text] = {}
    # By commit, so that they lapse when the pin moves.
    known_limits: dict[ObjectId, dict[Text, Text]] = {}


class Matrix(Section):
    format_version: FormatVersion
    name: Name = "llama-runtime"
    version: Pep440
    platforms: tuple[Platform, ...]
    variants: tuple[VariantEntry, ...]
    gpu_variants: tuple[GpuVariantEntry, ...] = ()
    wheels: tuple[Wheel, ...]
    gate: Gate = Gate()


class License(Section):
    """A file of the source, of a toolchain package or of the toolkit, or a part of it."""

    file: RelativePath
    package: Annotated[str, _like(r"[\w*.+-]+", "a package name")] | None = None
    in_toolkit: bool = False
    # Only for what this compiler builds.
    compiler: Compiler | None = None
    start: str | None = None
    end: str | None = None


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
    system_libraries: tuple[Annotated[str, _like(r"(?a)\w[\w.+!*-]*", "a file name")], ...] = ()
    # Those that come with a GPU's driver, and that no manylinux policy lists.
    driver_libraries: tuple[Word, ...] = ()
    allowed_instructions: tuple[AllowedInstruction, ...] = ()


class Sdist(Section):
    name: Word
    version: Pep440
    sha256: Sha256
    path: RelativePath


Registry = Literal["crate", "npm"]
PACKAGE_NAMES: dict[Registry, str] = {
    "crate": r"(?a)[A-Za-z][\w-]{0,63}",
    "npm": r"(?a)(@[a-z0-9][\w.-]{0,99}/)?[a-z0-9][\w.-]{0,99}",
}
SEMVER = r"(?a)\d{1,9}\.\d{1,9}\.\d{1,9}(-[0-9A-Za-z.-]{1,30})?(\+[0-9A-Za-z.-]{1,60})?"
BUILD_NUMBER = r"b[1-9][0-9]{0,8}"


def binding_release(text: str) -> str:
    key = binding_key(text) if re.match(r"\s*[^=\s]+\s*==", text) else None
    if key is None:
        raise ValueError(f"{text[:100]!r} is not NAME==VERSION")
    return key


class Package(Section):
    """A crate or an npm package. `path` is a git bundle in it, or a folder."""

    name: str
    version: Annotated[str, _like(SEMVER, "a version of three numbers, such as 1.2.3")]
    sha256: Sha256
    path: RelativePath


class Patch(Section):
    # In the project, unless it comes in the pin's package.
    file: RelativePath
    in_package: bool = False
    sha256: Sha256


class SourcePin(Section):
    format_version: FormatVersion
    commit: ObjectId
    # The package records no commit, so the hash of its files stands wherever a commit would.
    commit_is_tree: bool = False
    tree: ObjectId
    git: Text | None = None
    build: Annotated[str, _like(BUILD_NUMBER, "a build number, such as b12651")] | None = None
    sdist: Sdist | None = None
    crate: Package | None = None
    npm: Package | None = None
    patches: tuple[Patch, ...] = ()
    patched_tree: ObjectId | None = None
    llama_common: bool = False
    # Releases of other bindings that this source serves, for `fetch --binding`.
    also_for: tuple[Annotated[str, AfterValidator(binding_release)], ...] = ()

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(origin is not None for origin in (self.git, self.sdist, self.crate, self.npm)) != 1:
            raise ValueError("give either git or sdist or crate or npm")
        if self.package:
            registry, package = self.package
            if not re.fullmatch(PACKAGE_NAMES[registry], package.name):
                raise ValueError(f"{package.name[:100]!r} is not a package's name")
        return self

    @model_validator(mode="after")
    def _ids_agree(self) -> Self:
        only_files = self.package is not None and not self.package[1].path.endswith(".bundle")
        if self.commit_is_tree != only_files:
            raise ValueError("commit_is_tree must be true for a package's folder, and only for one")
        if self.commit_is_tree and self.commit != self.tree:
            raise ValueError("with commit_is_tree, commit and tree must be the same")
        if bool(self.patches) != bool(self.patched_tree):
            raise ValueError("patches and patched_tree go together; `llamaship pin` writes both")
        if not self.package and any(patch.in_package for patch in self.patches):
            raise ValueError("only a crate or an npm package has patches in_package")
        return self

    @property
    def package(self) -> tuple[Registry, Package] | None:
        if self.crate:
            return "crate", self.crate
        return ("npm", self.npm) if self.npm else None

    @property
    def built_tree(self) -> str:
        """The hash of the files that are compiled."""
        return self.patched_tree or self.tree

    @property
    def followed(self) -> tuple[str, str] | None:
        """The name and the version of the release that the source comes from."""
        if package := self.sdist or self.crate or self.npm:
            return package.name, package.version
        return (UPSTREAM, self.build) if self.build else None

    @property
    def bindings(self) -> list[str]:
        """Each NAME==VERSION by which `fetch` finds a release of this pin."""
        own = binding_key("==".join(self.followed)) if self.followed else None
        return list(dict.fromkeys(filter(None, (own, *self.also_for))))

    def stored(self) -> dict[str, object]:
        """Without the keys that it does not use, so that an older llamaship can read it."""
        return self.model_dump(mode="json", exclude_defaults=True)


class LockedPackage(Section):
    name: Word
    version: Word
    build: Word
    subdir: Word
    format: Literal["conda", "tar.bz2"] = "conda"
    sha256: Sha256


class LockedDeb(Section):
    """`file` is a path below any Debian mirror."""

    file: Annotated[RelativePath, _like(r"(?a)pool/[\w./+~-]+\.deb", "a path in Debian's pool")]
    sha256: Sha256


class Debian(Section):
    suite: Word
    names: tuple[Word, ...]
    # By a folder of the result: the packages' files that go there.
    toolkit: dict[RelativePath, tuple[RelativePath, ...]]
    packages: tuple[LockedDeb, ...] = ()


class ToolchainPin(Section):
    format_version: FormatVersion
    subdir: Annotated[str, _like("|".join(SUBDIRS), f"one of {', '.join(SUBDIRS)}")]
    compiler: Compiler = "gcc"
    triple: Word
    # The oldest glibc on which the tools must run.
    glibc: Dotted = "2.17"
    specs: tuple[Text, ...] = ()
    # Each is solved by itself, and installed without its dependencies.
    alone: tuple[Text, ...] = ()
    packages: tuple[LockedPackage, ...] = ()
    debian: Debian | None = None

    @property
    def machine(self) -> tuple[str, str]:
        """The OS and the architecture on which it runs."""
        return SUBDIRS[self.subdir]


class ModelPin(Section):
    format_version: FormatVersion
    repository: Annotated[str, _like(r"\w[\w.-]*/\w[\w.-]*", "a repository, such as owner/name")]
    revision: ObjectId
    files: dict[Word, Sha256]
    pre_tokenizer: Word
    question: Text
    answer_mentions: Text
    round_trips: tuple[Text, ...]
