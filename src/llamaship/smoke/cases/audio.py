"""The conformer through libmtmd, against pinned values and against the baseline variant."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from llamaship.artifacts.evidence import Result
from llamaship.loader._load.steps import step
from llamaship.smoke.canaries.catalogue import Canary
from llamaship.smoke.canaries.conformer import OUTPUT_WIDTH, sound
from llamaship.smoke.canaries.models import TestModels
from llamaship.smoke.cases.case import Case, close_replies, floats, short_digest
from llamaship.smoke.thresholds import Thresholds

AUDIO_REFERENCE = "audio-reference.json"
CONFORMER = "conformer"


class AudioReference(BaseModel):
    format_version: Literal[1] = 1
    made_with: str
    embeddings: list[float]


def audio_step(models: TestModels) -> bytes:
    paths: list[Path] = [models.model(Canary("llama", "f32")), models.conformer]
    samples = sound()
    data = samples.tobytes() + b"".join(os.fsencode(path) + b"\0" for path in paths)
    return step("audio", data, 2, len(samples))


def audio_case(
    models: TestModels, pinned: AudioReference, baseline: dict[str, bytes], thresholds: Thresholds
) -> Case:
    """`baseline` holds the baseline variant's reply under its name, if another one is on test."""
    references = {"pinned values": np.array(pinned.embeddings, "<f4").tobytes()}
    references |= {f"the {name} variant": reply for name, reply in baseline.items()}

    def judge(case: Case, replies: Sequence[bytes]) -> Iterator[Result]:
        for name, expected in references.items():
            pair = None, floats(replies[0], OUTPUT_WIDTH), floats(expected, OUTPUT_WIDTH)
            yield from case.compare([pair], thresholds.limits["audio"], name)

    # The spectrogram's transform and its filter bank.
    products = 2
    steps = [audio_step(models)]
    basis = short_digest(pinned.embeddings)
    versus = close_replies(OUTPUT_WIDTH, thresholds.limits["audio"])
    return Case(
        "audio", CONFORMER, steps, judge, "f32", cpu_products=products, basis=basis, versus=versus
    )
