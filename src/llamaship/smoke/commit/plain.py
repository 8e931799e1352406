"""The commit's plain build, which no optimiser can have miscompiled, and its answers to cases."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from llamaship.artifacts.archives import write_zip
from llamaship.artifacts.component import module_file
from llamaship.artifacts.descriptors import roles
from llamaship.artifacts.evidence import NATIVE
from llamaship.artifacts.stage import staged
from llamaship.builder.builder import Builder
from llamaship.cache import digest
from llamaship.errors import ShipError
from llamaship.smoke.cases.case import Case
from llamaship.smoke.testbeds.execution import Testbed, written
from llamaship.smoke.testbeds.machines import Machine
from llamaship.smoke.testbeds.watching import watched

_SLOWNESS = 30
_FILE = "answer.zip"


class Answer(NamedTuple):
    replies: list[bytes]
    # How it stopped before the last of them, if it did.
    problem: str | None = None


@contextmanager
def plain_testbed(builder: Builder) -> Iterator[Testbed]:
    """The builder's platform must be this machine's."""
    baseline = builder.baseline
    with staged(builder.cache.root / "stages", *builder.reference()) as tree:
        runner = tree / roles(builder.project, builder.platform)["runner"]
        machine = Machine(NATIVE, "", {"cpu_flags": list(baseline.needs)}, watched, _SLOWNESS)
        yield Testbed(runner, tree / module_file(baseline), baseline.needs, machine)


def plain_answer(builder: Builder, case: Case) -> Answer:
    """Each is computed once."""

    def make(entry: Path) -> None:
        with plain_testbed(builder) as testbed, written([case]):
            (replies, problem), loaded = testbed.run(case.steps, case.time_limit)
        if problem and (problem.circumstantial or not loaded):
            raise ShipError(f"in {case.name}, the unoptimised build {problem}")
        save_answers(entry / _FILE, {case.name: Answer(replies, problem and str(problem))})

    key = digest([job.key for job in builder.reference_jobs], case.name, case.basis)[:16]
    return load_answers(builder.cache.entry("answers", key, make) / _FILE)[case.name]


def save_answers(path: Path, answers: Mapping[str, Answer]) -> None:
    index = {name: [len(answer.replies), answer.problem] for name, answer in answers.items()}
    members = {"index.json": json.dumps(index).encode()}
    for name, answer in answers.items():
        members |= {f"{name}/{number}": reply for number, reply in enumerate(answer.replies)}
    write_zip(path, members, level=1)


def load_answers(path: Path) -> dict[str, Answer]:
    with zipfile.ZipFile(path) as archive:
        return {
            name: Answer([archive.read(f"{name}/{number}") for number in range(count)], problem)
            for name, (count, problem) in json.loads(archive.read("index.json")).items()
        }
