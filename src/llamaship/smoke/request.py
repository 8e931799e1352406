"""What is asked of one run of the gate."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from llamaship.artifacts.evidence import DEFAULT_MACHINES
from llamaship.errors import InputError, ShipError


@dataclass(frozen=True)
class Request:
    machines: Sequence[str] = DEFAULT_MACHINES
    # A pattern of case names. A run of some cases is no evidence, and adds no record.
    only: str | None = None
    # Takes a machine's earlier pass of the same files under the same rules.
    reuse: bool = False
    # Fails if nothing could be run.
    strict: bool = False
    # Stretches every time limit.
    patience: float = 1
    # Gives an emulator every case, not the short set.
    whole: bool = False

    def wants(self, case: str) -> bool:
        return fnmatchcase(case, self.only or "*")


@dataclass(frozen=True)
class NotRun:
    """Why a variant did not run on a kind of machine."""

    reason: str
    # The request is at fault, not the machine.
    bad_request: bool = False


def nothing_ran(causes: Collection[NotRun]) -> ShipError:
    kind = InputError if any(cause.bad_request for cause in causes) else ShipError
    return kind(f"nothing was run: {'; '.join(dict.fromkeys(c.reason for c in causes))}")
