"""The cases whose reference a trait can change."""

import dataclasses
from collections.abc import Iterator

from llamaship.smoke.canaries.arithmetic import Arithmetic
from llamaship.smoke.canaries.models import TestModels
from llamaship.smoke.cases.audio import audio_case
from llamaship.smoke.cases.case import Case
from llamaship.smoke.cases.kernels import kernel_cases
from llamaship.smoke.cases.vision import vision_case
from llamaship.smoke.commit.traits import audio_reference
from llamaship.smoke.rules import Rules
from llamaship.smoke.thresholds import CPU, Thresholds


def canary_cases(
    models: TestModels,
    rules: Rules,
    arithmetic: Arithmetic,
    thresholds: Thresholds = CPU,
    baseline_audio: dict[str, bytes] | None = None,
    *,
    short: bool = False,
) -> Iterator[Case]:
    """The same cases for any arithmetic, each judged by a reference that computes that way."""
    yield from kernel_cases(models, thresholds, short=short, arithmetic=arithmetic)
    encoders = []
    if "conformer" not in rules.lacks:
        pinned = audio_reference(rules.audio, arithmetic)
        encoders.append(audio_case(models, pinned, baseline_audio or {}, thresholds))
    encoders.append(vision_case(models, thresholds))
    # Without an observer, nothing tells which device computed them.
    observed = "mtmd_observer" not in rules.lacks
    yield from (dataclasses.replace(case, computes=observed) for case in encoders)
