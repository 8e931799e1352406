"""Each architecture's case: single tokens and a batch, against the unoptimised build."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from llamaship.artifacts.evidence import ARCHITECTURES, Result, Skip
from llamaship.loader._load.steps import open_steps, step, token_bytes
from llamaship.smoke.architectures.models import Architecture, Architectures
from llamaship.smoke.canaries.weights import Floats, generator
from llamaship.smoke.cases.case import PLAIN_BUILD, Case, floats, short_digest
from llamaship.smoke.thresholds import Limits

# Past 32 tokens, a GPU takes its tiled kernels and the generator's sliding windows are full.
_BATCHES = {"logits": (1, 1, 33, 1), "embed": (33,)}
_SMALLEST_VOCABULARY = 128
# An emulator gets so many models, and so many of each one's batches.
_SHORT_SET = 2


def case_name(architecture: str) -> str:
    return f"arch-{architecture}"


def steps_for(path: Path, verb: str, threads: int = 2, count: int | None = None) -> list[bytes]:
    """The last of them give its output, for the first `count` batches."""
    steps = open_steps(str(path), context=256, batch=64, threads=threads)
    random = generator("architectures' tokens")
    for size in _BATCHES[verb][:count]:
        tokens = random.randint(0, _SMALLEST_VOCABULARY, size).tolist()
        steps.append(step(verb, token_bytes(tokens), 1))
    return steps


def outputs(replies: Sequence[bytes], verb: str, count: int | None = None) -> list[Floats]:
    """For each batch, a row for each token; or an encoder's one row."""
    sizes = _BATCHES[verb][:count]
    rows = sizes if verb == "logits" else (1,)
    found = zip(replies[-len(sizes) :], rows, strict=True)
    return [floats(reply, len(reply) // 4 // height) for reply, height in found]


def architecture_cases(
    architectures: Architectures, limits: Limits, folder: Path, *, short: bool
) -> Iterator[Case]:
    """Each model is written into the folder for as long as its case runs."""
    for name in architectures.covering()[:_SHORT_SET] if short else architectures.runnable:
        yield _case(name, architectures.runnable[name], limits, folder / f"{name}.gguf", short)


def left_out(architectures: Architectures) -> Iterator[Result]:
    for name, reason in architectures.left_out.items():
        skipped = f"{Skip.NO_ARCHITECTURE}{reason}"
        yield Result(group=ARCHITECTURES, case=case_name(name), skipped=skipped)


def _case(name: str, architecture: Architecture, limits: Limits, path: Path, short: bool) -> Case:
    model, verb, expected, _ = architecture
    sizes = _BATCHES[verb][: _SHORT_SET if short else None]
    steps = steps_for(path, verb, count=len(sizes))

    def judge(case: Case, replies: Sequence[bytes]) -> Iterator[Result]:
        found = outputs(replies, verb, len(sizes))
        wanted = np.split(expected, np.cumsum([len(rows) for rows in found]))[:-1]
        pairs = list(zip(sizes, found, wanted, strict=True))
        yield from case.compare(pairs, limits, PLAIN_BUILD)

    return Case(
        group=ARCHITECTURES,
        name=case_name(name),
        steps=steps,
        judge=judge,
        batches=dict(enumerate(sizes, len(steps) - len(sizes))),
        basis=short_digest(model.noise, model.deviation, _BATCHES[verb]),
        files={path: model.write},
    )
