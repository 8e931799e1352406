"""What comes back from another machine: its records, each threshold's noise, and its speed."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from llamaship.artifacts.archives import write_zip
from llamaship.artifacts.evidence import NATIVE, Record, evidence_file
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.stage import scratch_folder, write_files
from llamaship.cache import Cache
from llamaship.loader import LlamaRuntimeError
from llamaship.loader._load.steps import Outcome
from llamaship.loader._tuning.model import write_model
from llamaship.loader._tuning.timing import Speed, time_once, typical
from llamaship.smoke.testbeds.cpu import cpu_testbed
from llamaship.smoke.testbeds.execution import Testbed
from llamaship.smoke.testbeds.gpu import gpu_testbeds
from llamaship.smoke.testbeds.machines import Surroundings

_ROUNDS = 3
_SECONDS = 60
_MOST_THREADS = 4


class Noise(NamedTuple):
    """The worst value that one threshold has met. It is None for NaN or infinity."""

    variant: str
    device: str
    metric: str
    threshold: float
    worst: float | None
    case: str


class Timing(NamedTuple):
    """In tokens a second, or None with the problem."""

    variant: str
    device: str
    prompt: float | None
    generation: float | None
    problem: str | None = None


def noise_of(record: Record) -> list[Noise]:
    worst: dict[tuple[str, float], Noise] = {}
    # Known limits are no noise.
    measured = (r for r in record.results if r.metric and r.case in record.judged)
    for result in sorted(measured, key=lambda r: (r.error is None, r.error or 0)):
        if result.threshold:
            key = str(result.metric), result.threshold
            worst[key] = Noise(record.subject.variant, record.cpu, *key, result.error, result.case)
    return [worst[key] for key in sorted(worst)]


def timings(release: ReleaseDir, platform: str, variant: str, cache: Cache) -> Iterator[Timing]:
    """On each device that the variant serves, with the made-up model that `tune` uses."""
    own = [e for e in release.manifest.variants if e.platform == platform and release.has(e)]
    entry = next(entry for entry in own if entry.variant == variant)
    around = Surroundings(name="this machine")
    with scratch_folder(cache.root / "stages") as tree:
        for part in {"core", entry.part, *(e.part for e in own if e.backend == "cpu")}:
            write_files(tree, release.tree(platform, part))
        write_model(model := str(tree / "model.gguf"))
        if entry.backend == "cpu":
            found = [cpu_testbed(tree, variant, NATIVE, "", around)]
        else:
            found = list(gpu_testbeds(tree, variant, NATIVE, around, 1))
        for testbed in found:
            if isinstance(testbed, Testbed):
                yield _timing(variant, testbed, model)


def _timing(variant: str, testbed: Testbed, model: str) -> Timing:
    def run(steps: Sequence[bytes], seconds: float) -> Outcome:
        # The first opens a CPU module, which the testbed does itself.
        return testbed.run(steps[1:], seconds)[0]

    device = testbed.machine.cpu
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    speeds: list[Speed] = []
    try:
        for _ in range(_ROUNDS):
            if not (speed := time_once(run, str(testbed.module), model, threads, _SECONDS)):
                return Timing(variant, device, None, None, "it gave no answer in time")
            speeds.append(speed)
    except LlamaRuntimeError as error:
        return Timing(variant, device, None, None, str(error))
    return Timing(variant, device, *typical(speeds))


def write_results(
    file: Path, records: Sequence[Record], noise: Sequence[Noise], speeds: Sequence[Timing]
) -> None:
    """Unpacked in the release's folder, the records are where the next release looks for them."""
    figures = {
        "format_version": 1,
        "noise": [row._asdict() for row in noise],
        "speed": [row._asdict() for row in speeds],
    }
    members = {evidence_file(record): record.model_dump_json().encode() for record in records}
    file.parent.mkdir(parents=True, exist_ok=True)
    write_zip(file, members | {"figures.json": json.dumps(figures, indent=1).encode()})
