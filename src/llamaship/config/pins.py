"""The pins of the source, the toolchains and the gate's model, as they are written."""

from __future__ import annotations

import re
from typing import Annotated, Literal, Self

from packaging.utils import parse_wheel_filename
from pydantic import (
    AfterValidator,
    Field,
    field_serializer,
    model_validator,
)

from llamaship.config.fields import (
    Arch,
    Compiler,
    Dotted,
    FormatVersion,
    GitName,
    HubRepository,
    ObjectId,
    Pep440,
    RelativePath,
    Section,
    Sha256,
    Text,
    Word,
    like,
    pep508,
)
from llamaship.loader._binding.names import UPSTREAM, binding_key
from llamaship.loader._messages.urls import without_login

# The machine that each of conda's folders is for.
SUBDIRS = {
    "linux-64": ("linux", "x86_64"),
    "linux-aarch64": ("linux", "aarch64"),
    "osx-64": ("macos", "x86_64"),
    "osx-arm64": ("macos", "aarch64"),
    "win-64": ("windows", "x86_64"),
}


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
    version: Annotated[str, like(SEMVER, "a version of three numbers, such as 1.2.3")]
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
    # A login in it serves this run, and is never written.
    git: Text | None = Field(default=None, repr=False)
    build: Annotated[str, like(BUILD_NUMBER, "a build number, such as b12651")] | None = None
    # What `llamaship pin` follows in that repository, if not its build numbers.
    tag: GitName | None = None
    branch: GitName | None = None
    sdist: Sdist | None = None
    crate: Package | None = None
    npm: Package | None = None
    patches: tuple[Patch, ...] = ()
    patched_tree: ObjectId | None = None
    llama_common: bool = False
    # Releases of other bindings that this source serves, for `fetch --binding`.
    also_for: tuple[Annotated[str, AfterValidator(binding_release)], ...] = ()

    @field_serializer("git")
    def _without_login(self, git: str | None) -> str | None:
        return git and without_login(git)

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(origin is not None for origin in (self.git, self.sdist, self.crate, self.npm)) != 1:
            raise ValueError("give either git or sdist or crate or npm")
        if (self.tag or self.branch) and not self.git:
            raise ValueError("a tag or a branch needs git")
        if self.branch and (self.tag or self.build):
            raise ValueError("a pin follows either a branch or tags")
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
        return self.model_dump(mode="json", exclude_defaults=True, exclude_none=True)


def _wheel_name(name: str) -> str:
    parse_wheel_filename(name)
    return name


class LockedPackage(Section):
    name: Word
    version: Word
    build: Word
    subdir: Word
    format: Literal["conda", "tar.bz2"] = "conda"
    sha256: Sha256


class LockedDeb(Section):
    """`file` is a path below any Debian mirror."""

    file: Annotated[RelativePath, like(r"(?a)pool/[\w./+~-]+\.deb", "a path in Debian's pool")]
    sha256: Sha256


# By a folder of the result: the packages' files that go there.
Layout = dict[RelativePath, tuple[RelativePath, ...]]


class Debian(Section):
    suite: Word
    arch: Literal["amd64", "arm64"] = "amd64"
    names: tuple[Word, ...]
    toolkit: Layout
    # When Debian's archive held these files. Its snapshots keep those that it has since replaced.
    snapshot: (
        Annotated[str, like(r"(?a)\d{8}T\d{6}Z", "a time, such as 20270101T000000Z")] | None
    ) = None
    packages: tuple[LockedDeb, ...] = ()


class LockedWheel(Section):
    file: Annotated[
        str, like(r"(?a)\w[\w.+!-]*\.whl", "a wheel's name"), AfterValidator(_wheel_name)
    ]
    sha256: Sha256


class Wheels(Section):
    """Wheels for Linux, from pip's index, that hold parts of a toolkit."""

    # By architecture. Each is installed without its dependencies.
    specs: dict[Arch, tuple[Annotated[str, AfterValidator(pep508)], ...]]
    toolkit: Layout
    packages: tuple[LockedWheel, ...] = ()


class LockedArchive(Section):
    """`file` is a path below NVIDIA's folder of redistributable archives."""

    file: Annotated[RelativePath, like(r"(?a)[\w./+-]+-archive\.zip", "one of NVIDIA's archives")]
    sha256: Sha256


class Nvidia(Section):
    """A CUDA toolkit for Windows."""

    release: Annotated[str, like(r"(?a)\d{1,3}(\.\d{1,3}){2}", "a release, such as 11.8.0")]
    names: tuple[Word, ...]
    packages: tuple[LockedArchive, ...] = ()


class ToolchainPin(Section):
    format_version: FormatVersion
    subdir: Annotated[str, like("|".join(SUBDIRS), f"one of {', '.join(SUBDIRS)}")]
    compiler: Compiler = "gcc"
    triple: Word
    # The oldest glibc on which the tools must run.
    glibc: Dotted = "2.17"
    specs: tuple[Text, ...] = ()
    # Each is solved by itself, and installed without its dependencies.
    alone: tuple[Text, ...] = ()
    packages: tuple[LockedPackage, ...] = ()
    debian: Debian | None = None
    nvidia: Nvidia | None = None
    wheels: Wheels | None = None
    # Of the compilers that Visual Studio holds, if not its newest.
    toolset: Dotted | None = None

    @property
    def machine(self) -> tuple[str, str]:
        """The OS and the architecture on which it runs."""
        return SUBDIRS[self.subdir]


class ModelPin(Section):
    format_version: FormatVersion
    repository: HubRepository
    revision: ObjectId
    files: dict[Word, Sha256]
    pre_tokenizer: Word
    question: Text
    answer_mentions: Text
    round_trips: tuple[Text, ...]
