"""What is asked of one run of the gate."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from llamaship.artifacts.evidence import DEFAULT_MACHINES
from llamaship.errors import InputError, ShipError

_NO_CASE = "no case"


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

    def no_case(self, machine: str) -> str:
        return f"{_NO_CASE} of the {machine} run is named {self.only!r}"


def nothing_ran(reasons: Sequence[str]) -> ShipError:
    kind = InputError if any(why.startswith(_NO_CASE) for why in reasons) else ShipError
    return kind(f"nothing was run: {'; '.join(dict.fromkeys(reasons))}")
