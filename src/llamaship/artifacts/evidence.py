"""Records of checks. Each says: these bytes, this machine, these cases, these results."""

from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, model_validator

from llamaship.cache import digest, write_atomically
from llamaship.errors import InputError
from llamaship.evaluator.records import Host

NATIVE = "native"
LAVAPIPE = "lavapipe"
WINE = "wine"
# Started as if natively, but Rosetta, binfmt or the like ran it.
TRANSLATED = "translated"
GPU_MACHINES = (NATIVE, LAVAPIPE)
MACHINES = (*GPU_MACHINES, "qemu", WINE, "sde", "bochs")
# Bochs takes minutes, and runs only when asked for.
DEFAULT_MACHINES = MACHINES[:-1]
# The group of the cases for upstream's architectures.
ARCHITECTURES = "architectures"
# That of the cases from its test-backend-ops.
BACKEND_OPS = "backend-ops"
# That of a failure which the commit's plain build shares.
OF_THE_COMMIT = "commit"
_WRONG = "wrong"


class Skip(StrEnum):
    """Why the gate did not judge a case. Each value is how the reason's text starts."""

    KNOWN_LIMIT = "known limit: "
    WAIVED = "waived: "
    UNSUPPORTED = "the device has no "
    NO_MODEL = "the real model was not among the files"
    NO_ARCHITECTURE = "has no model: "
    AFTER_FAILURE = "not run after the failure"


class Result(BaseModel):
    """One thing that was looked at. With neither `problem` nor `skipped`, it was found right."""

    model_config = ConfigDict(frozen=True)

    group: str
    case: str
    problem: str | None = None
    # The problem is a crash or a time-out, not output that was judged.
    stopped: bool = False
    skipped: str | None = None
    # The stored format has only the text.
    skip: Skip | None = Field(default=None, exclude=True)
    weight_type: str | None = None
    batch: int | None = None
    reference: str | None = None
    # A hash of what the case's output is held to, apart from thresholds. Older records have none.
    basis: str | None = None
    metric: str | None = None
    # None beside a threshold means NaN or infinity, which JSON cannot hold.
    error: float | None = None
    threshold: float | None = None
    text: str | None = None

    @property
    def is_the_commits(self) -> bool:
        """Whether it is about a fault of the commit, or something in it that no case covers."""
        return self.group in (OF_THE_COMMIT, "coverage") or self.case == "coverage"

    @model_validator(mode="before")
    @classmethod
    def _read_skip(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(reason := data.get("skipped"), str):
            return data | {"skip": next(filter(reason.startswith, Skip), None)}
        return data


class Subject(BaseModel):
    """What a record is about. `rules` is a hash of the check itself."""

    model_config = ConfigDict(frozen=True)

    check: Literal["audit", "smoke", "own"]
    variant: str
    core: str
    module: str | None
    rules: str

    def shares_files_with(self, run: "Subject") -> bool:
        """Whether it is about that variant's module, or about the core beneath it."""
        own = self.variant, self.module
        return self.core == run.core and own in (("core", None), (run.variant, run.module))


class _Heading(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: Literal[1] = 1
    subject: Subject


class Record(_Heading):
    # native, translated, or an emulator's name.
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
        excused = {result.case for result in self.results if result.skip is Skip.KNOWN_LIMIT}
        ran = {result.case for result in self.results if not result.skipped}
        return (ran - excused) | {result.case for result in self.failures}

    @property
    def wrong_output(self) -> bool:
        return self.subject.check == "smoke" and any(not r.stopped for r in self.failures)

    @property
    def host(self) -> Host:
        return {"cpu_flags": list(self.cpu_flags), "sve_bits": self.sve_bits}

    @property
    def asked_as(self) -> str:
        """The value of `--on` that leads to this machine."""
        return NATIVE if self.machine == TRANSLATED else self.machine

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


def read_records(paths: Iterable[Path], about: Subject | None = None) -> list[Record]:
    """With `about`, the long results are parsed only for records of those files."""
    records = []
    for path in sorted(paths):
        data = path.read_bytes()
        try:
            if not about or _Heading.model_validate_json(data).subject.shares_files_with(about):
                records.append(Record.model_validate_json(data))
        except ValidationError:
            raise InputError(f"{path} is damaged; copy it again, or move it away") from None
    return records


class EvidenceStore:
    """Records are only ever added. Those of wrong output lie in wrong/, which a workflow keeps."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, record: Record) -> Record:
        subject = record.subject
        text = record.model_dump_json()
        home = self.folder / _WRONG if record.wrong_output else self.folder
        folder = home / f"{subject.variant}-{digest(subject.model_dump())[:24]}"
        write_atomically(folder / f"{digest(text)[:32]}.json", text)
        return record

    def about(self, subject: Subject) -> list[Record]:
        """Those of any check of its files, under any rules."""
        patterns = (f"{name}-{'?' * 24}/*.json" for name in {"core", subject.variant})
        homes = self.folder, self.folder / _WRONG
        paths = (path for pattern in patterns for home in homes for path in home.glob(pattern))
        return read_records(paths, subject)
