"""The shapes of the loader's data. Imported only for type checking: `typing` is slow to import."""

from typing import TypedDict


class Host(TypedDict, total=False):
    os: str
    arch: str
    libc: str | None
    cpu_model: str
    cpu_flags: list[str]
    sve_bits: int | None


class Fault(TypedDict):
    reason: str
    with_flags: list[str]
    without_flags: list[str]
    sve_bits_other_than: list[int]


class Target(TypedDict):
    os: str
    arch: str
    libc: str | None


class Candidate(TypedDict):
    """What the choice knows of a variant."""

    name: str
    rank: int
    needs: list[str]
    known_faults: list[Fault]


class Descriptor(Target):
    format_version: int
    kind: str
    release: str
    version: str
    platform: str
    commit: str
    core: str
    files: dict[str, str]


class Core(Descriptor):
    roles: dict[str, str]


class Module(Descriptor, Candidate):
    module: str
    status: str
    status_reason: str
