"""Hands values to the later steps of a GitHub Actions job. Elsewhere it does nothing."""

import os
from collections.abc import Mapping

from llamaship.errors import InputError


def set_outputs(values: Mapping[str, str]) -> None:
    _append("GITHUB_OUTPUT", values)


def set_variables(values: Mapping[str, str]) -> None:
    _append("GITHUB_ENV", values)


def _append(variable: str, values: Mapping[str, str]) -> None:
    if not (path := os.environ.get(variable)):
        return
    lines = [f"{name}={value}" for name, value in values.items()]
    if broken := [line for line in lines if line.splitlines() != [line]]:
        raise InputError(f"a value for the workflow must be one line, and {broken[0]!r} is not")
    with open(path, "a", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
