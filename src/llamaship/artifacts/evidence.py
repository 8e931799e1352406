"""Records of checks, bound to the hashes of what was checked, and the status they add up to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from llamaship.cache import digest, write_atomically
from llamaship.errors import ShipError
from llamaship.loader._types import Host

Status = Literal["passed", "emulated", "unverified", "failed"]
NATIVE = "native"
LAVAPIPE = "lavapipe"
WINE = "wine"
GPU_MACHINES = (NATIVE, LAVAPIPE)
MACHINES = (*GPU_MACHINES, "qemu", WINE, "sde", "bochs")
# Bochs takes minutes, and runs only when asked for.
DEFAULT_MACHINES = MACHINES[:-1]
NO_REAL_MODEL = "the real model was not among the files"
KNOWN_LIMIT = "known limit: "


class Result(BaseModel):
    """One thing that was looked at. With neither `problem` nor `skipped`, it was found right."""

    model_config = ConfigDict(frozen=True)

    group: str
    case: str
    problem: str | None = None
    # The problem is a crash or a time-out, not output that was judged.
    stopped: bool = False
    skipped: str | None = None
    weight_type: str | None = None
    batch: int | None = None
    reference: str | None = None
    metric: str | None = None
    # None beside a threshold means NaN or infinity, which JSON cannot hold.
    error: float | None = None
    threshold: float | None = None
    text: str | None = None

    @property
    def excused(self) -> bool:
        return (self.skipped or "").startswith(KNOWN_LIMIT)


class Subject(BaseModel):
    """What a record is about. `rules` is a hash of the check itself."""

    model_config = ConfigDict(frozen=True)

    check: Literal["audit", "smoke", "own"]
    variant: str
    core: str
    module: str | None
    rules: str


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: Literal[1] = 1
    subject: Subject
    # native, or an emulator's name.
    machine: str
    # The processor that did the work, which for a GPU variant is the card.
    cpu: str
    cpu_flags: tuple[str, ...] = ()
    sve_bits: int | None = None
    driver: str = ""
    time: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    seconds: float
    results: tuple[Result, ...]

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.problem]

    @property
    def judged(self) -> set[str]:
        """The cases that passed or failed. One within a known limit did neither."""
        excused = {result.case for result in self.results if result.excused}
        ran = {result.case for result in self.results if not result.skipped}
        return (ran - excused) | {result.case for result in self.failures}

    @property
    def wrong_output(self) -> bool:
        return self.subject.check == "smoke" and any(not r.stopped for r in self.failures)

    @property
    def host(self) -> Host:
        return {"cpu_flags": list(self.cpu_flags), "sve_bits": self.sve_bits}

    @property
    def where(self) -> str:
        if self.machine == WINE:
            return "Wine"
        return self.cpu if self.machine == NATIVE else f"{self.machine} {self.cpu}"


def evidence_file(record: Record) -> str:
    """Its place in a release."""
    subject = record.subject
    name = f"{subject.variant}-{subject.check}-{record.machine}-{record.time:%Y%m%dT%H%M%S%f}"
    return f"evidence/{name}.json"


class EvidenceStore:
    """Records are only ever added."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def folder(self, subject: Subject) -> Path:
        return self._folder / f"{subject.variant}-{digest(subject.model_dump())[:24]}"

    def add(self, record: Record) -> Record:
        text = record.model_dump_json()
        write_atomically(self.folder(record.subject) / f"{digest(text)[:32]}.json", text)
        return record

    def standing(self, subject: Subject) -> list[Record]:
        records = []
        for path in self.folder(subject).glob("*.json"):
            try:
                records.append(Record.model_validate_json(path.read_bytes()))
            except ValidationError:
                raise ShipError(f"{path} is damaged; delete it to run the check again") from None
        return standing(records)


def standing(records: Iterable[Record]) -> list[Record]:
    """Each check's latest record from each machine, except that wrong output stands for good.

    A crash or a time-out can come from the machine. Wrong output that comes and goes is a race,
    and running again until it goes must not release it.
    """
    ordered = sorted(records, key=lambda record: (record.wrong_output, record.time))
    return list({(r.subject, r.machine, r.cpu): r for r in ordered}.values())


@dataclass(frozen=True)
class Verdict:
    variant: str
    records: Sequence[Record]
    # Each machine that the variant did not run on, with the reason.
    not_run: dict[str, str]
    # Where the gate's records are kept.
    store: Path | None = None

    @property
    def status(self) -> Status:
        if any(record.failures for record in self.records):
            return "failed"
        machines = {record.machine for record in self._runs}
        return "passed" if NATIVE in machines else "emulated" if machines else "unverified"

    @property
    def reason(self) -> str:
        """Holds no timing and no name of the build machine, as it goes into the wheel."""
        if self.status == "failed":
            failures = sum(len(record.failures) for record in self.records)
            return f"{failures} failure{'s' * (failures != 1)}"
        if self.status == "passed":
            whole = any(
                all(result.skipped != NO_REAL_MODEL for result in record.results)
                for record in self._runs
                if record.machine == NATIVE
            )
            partly = "" if whole else ", without the real model's cases"
            return f"ran on real hardware{partly}{self._excused}"
        if self.status == "emulated":
            places = " and ".join(sorted({record.where for record in self._runs}))
            return f"ran under {places}{self._excused}"
        return "; ".join(self.not_run.values()) or "has not been run"

    @property
    def _excused(self) -> str:
        wrong = any(result.excused for record in self._runs for result in record.results)
        return ", and is wrong within known limits" * wrong

    @property
    def _runs(self) -> list[Record]:
        return [record for record in self.records if record.subject.check == "smoke"]
