"""The vision encoder through libmtmd, against NumPy."""

import os
from collections.abc import Iterator, Sequence

import numpy as np

from llamaship.artifacts.evidence import Result
from llamaship.loader._load.steps import step
from llamaship.smoke.canaries.catalogue import REFERENCE_VERSION
from llamaship.smoke.canaries.conformer import OUTPUT_WIDTH
from llamaship.smoke.canaries.models import TestModels
from llamaship.smoke.canaries.vision import SIDE, image
from llamaship.smoke.cases.case import Case, close_replies, floats, short_digest
from llamaship.smoke.thresholds import Thresholds

VISION = "vision"


def vision_case(models: TestModels, thresholds: Thresholds) -> Case:
    paths = models.vision_text, models.vision
    data = image().tobytes() + b"".join(os.fsencode(path) + b"\0" for path in paths)

    def judge(case: Case, replies: Sequence[bytes]) -> Iterator[Result]:
        pair = None, floats(replies[0], OUTPUT_WIDTH), np.load(models.vision_output)
        yield from case.compare([pair], thresholds.limits["exact"], "NumPy embeddings")

    steps = [step("image", data, 2, SIDE)]
    basis = short_digest(REFERENCE_VERSION)
    versus = close_replies(OUTPUT_WIDTH, thresholds.limits["exact"])
    return Case(VISION, VISION, steps, judge, "f32", basis=basis, versus=versus)
