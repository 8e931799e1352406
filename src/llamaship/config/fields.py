"""The kinds of value that the stored formats share, each with its check."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Annotated, Literal

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from llamaship.config.document import MOST_PROBLEMS, Place, closest, suggestion
from llamaship.loader._messages.urls import without_secrets
from llamaship.tables.architectures import ARCHITECTURES
from llamaship.tables.systems import BY_OS

FORMAT_VERSION = 1


def like(pattern: str, what: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"{without_secrets(value)[:100]!r} is not {what}")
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


def pep508(value: str) -> str:
    try:
        return str(Requirement(value))
    except (InvalidRequirement, RecursionError):
        raise ValueError(f"{value[:100]!r} is not a requirement, such as name>=1.2") from None


def listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _inside(value: str) -> str:
    if not value or PurePosixPath(value).is_absolute() or ".." in PurePosixPath(value).parts:
        raise ValueError(f"{value!r} is not a relative path without '..'")
    return value


FormatVersion = Annotated[int, AfterValidator(_known_format)]
Name = Annotated[
    str,
    Field(max_length=64),
    like(r"[a-z0-9]+([-_][a-z0-9]+)*", "a name: lower-case letters and digits, joined by - or _"),
]
Word = Annotated[str, like(r"(?a)\w[\w.+!-]*", "made of ASCII letters, digits and . + - _")]
GIT_NAME = r"(?a)\w[\w./+-]{0,200}"
GitName = Annotated[str, like(GIT_NAME, "the name of a tag or a branch")]
Text = Annotated[str, like(r"(?s)(?=.*\S)[^\0]*", "a text")]
Flag = Annotated[str, like(r"[a-z0-9_]+", "a CPU flag as /proc/cpuinfo spells it")]
Option = Annotated[
    str, like(r"[A-Za-z_][A-Za-z0-9_]*", "the name of a CMake option, without -D or a type")
]
Value = Annotated[str, like(r"[^\0\r\n]*", "one line")]
Pep440 = Annotated[str, AfterValidator(_pep440)]
ObjectId = Annotated[str, AfterValidator(_hex(40, "a pin, as no branch, tag or short hash is"))]
Sha256 = Annotated[str, AfterValidator(_hex(64, "a SHA-256"))]
HubRepository = Annotated[str, like(r"\w[\w.-]*/\w[\w.-]*", "a repository, such as owner/name")]
RelativePath = Annotated[str, AfterValidator(_inside)]
Libc = Annotated[str, like(r"(glibc|musl) \d{1,3}\.\d{1,3}", "a C library, such as glibc 2.17")]
Dotted = Annotated[str, like(r"(?a)\d{1,3}\.\d{1,3}", "a version of two numbers, such as 12.9")]
Arch = Annotated[str, like("|".join(ARCHITECTURES), f"one of {', '.join(ARCHITECTURES)}")]
Os = Annotated[str, like("|".join(BY_OS), f"one of {', '.join(sorted(BY_OS))}")]
Emulator = Literal["qemu", "sde", "bochs"]
CpuModel = Annotated[str, like(r"\w[\w.,+=-]*", "a CPU model")]
LeastStatus = Literal["unverified", "emulated", "passed"]
Compiler = Literal["gcc", "zig", "apple", "msvc"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        # A key whose lines are all commented out counts as absent.
        known = {key: v for key, v in data.items() if key in cls.model_fields and v is not None}
        unknown = [key for key in data if key not in cls.model_fields][: MOST_PROBLEMS + 1]
        if unknown and data.get("format_version", str(FORMAT_VERSION)) == str(FORMAT_VERSION):
            raise ValidationError.from_exception_data(cls.__name__, cls._problems(known, unknown))
        return known

    @classmethod
    def _problems(cls, known: dict[str, object], unknown: list[str]) -> list[InitErrorDetails]:
        """The unknown keys, and the mistakes under the others."""
        meant = {closest(key, cls.model_fields) for key in unknown}
        listing = f"; the keys here are {', '.join(cls.model_fields)}"
        problems = []
        for key in unknown:
            hint = suggestion(key, cls.model_fields) or listing
            problems.append(_problem("unknown_key", (key,), f"unknown key{hint}"))
        try:
            cls.model_validate(known)
        except ValidationError as failure:
            for error in failure.errors(include_url=False, include_input=False):
                place = error["loc"]
                # A misspelt key is not missing as well, and a rule of the whole may turn on it.
                if place and (place[0] in known or place[0] not in meant):
                    problems.append(_problem(error["type"], place, error["msg"]))
        return problems


def _problem(kind: str, place: Place, message: str) -> InitErrorDetails:
    error = PydanticCustomError(kind, "{message}", {"message": message})
    return InitErrorDetails(type=error, loc=place, input=None)
