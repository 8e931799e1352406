"""What the user may type after `llamaship pin`."""

import re
from dataclasses import dataclass
from typing import Literal

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from llamaship.config.pins import BUILD_NUMBER, PACKAGE_NAMES, SEMVER, Registry
from llamaship.errors import InputError
from llamaship.loader._binding.llama_cpp import DISTRIBUTION
from llamaship.loader._binding.names import UPSTREAM


@dataclass(frozen=True)
class Target:
    kind: Literal["git", "branch", "sdist"] | Registry
    # A package, a branch, or for git a commit or a tag.
    name: str
    # None is the newest.
    version: str | None = None


# Bindings that need no prefix, and the package in which each has its llama.cpp.
_KNOWN = {
    DISTRIBUTION: Target("sdist", DISTRIBUTION),
    "llama-cpp-2": Target("crate", "llama-cpp-sys-2"),
    "llama-cpp-sys-2": Target("crate", "llama-cpp-sys-2"),
    "node-llama-cpp": Target("npm", "node-llama-cpp"),
}
# Those that cannot be built without llama-common.
NEED_COMMON = {"node-llama-cpp"}
# By package: a binding that is published with it, under the same version.
RELEASED_WITH = {"llama-cpp-sys-2": "llama-cpp-2"}


def parse_target(text: str) -> Target:
    name, exact, version = (part.strip() for part in text.partition("=="))
    if exact and name.lower() == UPSTREAM:
        build = f"b{version.removeprefix('b')}"
        if not re.fullmatch(BUILD_NUMBER, build):
            raise InputError(f"{version[:100]!r} is not a build number, such as b12651")
        return Target("git", build)
    package = _KNOWN.get(canonicalize_name(name)) or _prefixed(name)
    if package is None and exact:
        raise InputError(
            f"cannot tell where {name[:100]!r} is published: give {DISTRIBUTION}==VERSION, "
            "crate:NAME==VERSION, npm:NAME==VERSION, a commit or a tag"
        )
    if package is None:
        return Target("git", name)
    return Target(package.kind, package.name, _version(package, version) if exact else None)


def _prefixed(text: str) -> Target | None:
    prefix, colon, name = text.partition(":")
    for registry, pattern in PACKAGE_NAMES.items():
        if colon and prefix == registry:
            if not re.fullmatch(pattern, name):
                raise InputError(
                    f"{name[:100]!r} is not a package's name; write {registry}:NAME==VERSION"
                )
            return Target(registry, name)
    return None


def _version(package: Target, text: str) -> str:
    if package.kind == "sdist":
        try:
            return str(Version(text))
        except InvalidVersion:
            raise InputError(f"{text[:100]!r} is not a version") from None
    if not re.fullmatch(SEMVER, version := text.removeprefix("v")):
        raise InputError(f"{text[:100]!r} is not a version: give all three numbers, as in 1.2.3")
    return version
