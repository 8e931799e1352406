"""Each operation of those models by itself, against a plainer module with the same inputs.

A tiny model's output hardly depends on some operations: with no RoPE, its error is below 1e-9.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from llamaship.artifacts.evidence import Result
from llamaship.cache import file_hash
from llamaship.loader._check.trace import Node, comparing, read_trace
from llamaship.smoke.architectures.cases import steps_for
from llamaship.smoke.architectures.models import Architecture, Architectures
from llamaship.smoke.cases.case import Case, short_digest


def operation_cases(
    architectures: Architectures, threshold: float, plain: Path, folder: Path
) -> Iterator[Case]:
    for name in architectures.covering():
        path = folder / f"ops-{name}.gguf"
        yield _case(name, architectures.runnable[name], threshold, plain, path)


def _case(name: str, architecture: Architecture, threshold: float, plain: Path, path: Path) -> Case:
    model = architecture.model
    trace = path.with_suffix(".trace")

    def judge(case: Case, _: Sequence[bytes]) -> Iterator[Result]:
        nodes = [node for node in read_trace(trace.read_bytes()) if node.error is not None]
        if not nodes:
            yield case.result(problem="no operation could be compared")
            return
        # What follows a wrong operation may be wrong only because its inputs are.
        wrong = (node for node in nodes if _error(node) > threshold)
        node = next(wrong, None) or max(nodes, key=_error)
        reference = f"{plain.stem.rpartition('ggml-cpu-')[2]}'s {node}"
        yield case.measured("operation's error", _error(node), threshold, reference, None)

    steps = steps_for(path, architecture.verb)
    return Case(
        group="operations",
        name=f"ops-{name}",
        steps=[comparing(str(path), str(trace), str(plain), threads=1), *steps],
        judge=judge,
        basis=short_digest(model.noise, model.deviation, file_hash(plain)),
        files={path: model.write},
        plain=plain,
    )


def _error(node: Node) -> float:
    """Where both give NaN, as in a cache's unused cells, they agree."""
    return 0 if node.error is None or math.isnan(node.error) else node.error
