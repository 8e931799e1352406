"""The runner's step `compare`, and the file that it writes. runner/compare.cpp describes both."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._load.steps import step

_LAYER = re.compile(r"^blk\.(\d+)\.|-(\d+)\b")


class Node(NamedTuple):
    operation: str
    # The types and layouts of its inputs.
    form: str
    name: str
    # Of its first input, which for a product is the weight.
    input: str
    type: str
    # Of the last node that had one in its name.
    layer: int | None
    finished: bool
    # None if it was not compared. Infinite if one module gave NaN, and NaN if both did.
    error: float | None
    # Its input, or its right result, is past the range of half precision.
    loud: bool = False

    def __str__(self) -> str:
        layer = "" if self.layer is None else f" in layer {self.layer}"
        return f"{self.operation}{layer}, on {self.input} of type {self.type}"


def comparing(model: str, file: str, plain_module: str = "", threads: int = 0) -> bytes:
    return step("compare", "\0".join((model, file, plain_module)), threads)


def read_trace(data: bytes) -> list[Node]:
    nodes = []
    layer = None
    for line in data.decode(errors="replace").split("\n"):
        fields = line.split("\t")
        if len(fields) not in (5, 6, 7):
            continue
        operation, form, name, first_input, kind, *rest = fields
        if match := _LAYER.search(name) or _LAYER.search(first_input):
            layer = int(match[1] or match[2])
        elif name.startswith(("result_", "inp_embd", "embd")):
            layer = None
        error = float(rest[0]) if rest and rest[0] else None
        about = operation, form, name, first_input, kind, layer
        nodes.append(Node(*about, bool(rest), error, loud=rest[1:] == ["loud"]))
    return nodes
