"""An ABI description. Imported only for type checking: `typing` is slow to import."""

from typing import TypedDict


class AbiField(TypedDict):
    name: str
    offset: int
    size: int
    type: str


class AbiType(TypedDict, total=False):
    """docs/reference/formats.md says which kind has which keys."""

    kind: str
    name: str
    size: int
    signed: bool
    to: str
    of: str
    count: int
    fields: list[AbiField]
    values: dict[str, int]
    returns: str
    parameters: list[str]
    variadic: bool


class AbiFunction(TypedDict):
    header: str
    declaration: str
    returns: str
    parameters: list[str]
    variadic: bool


class Abi(TypedDict):
    format_version: int
    commit: str
    platform: str
    functions: dict[str, AbiFunction]
    # By their spelling in C.
    types: dict[str, AbiType]
    constants: dict[str, int]
