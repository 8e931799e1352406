"""What every report is made from."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from llamaship.artifacts.evidence import NATIVE, Record, Result
from llamaship.artifacts.manifest import Scope
from llamaship.artifacts.speeds import Results
from llamaship.artifacts.status import Verdict


@dataclass(frozen=True)
class Summary:
    name: str
    version: str
    platform: str
    commit: str
    verdicts: Sequence[Verdict]
    # Bytes of each wheel and archive; empty when nothing was packed.
    sizes: Mapping[str, int]
    # What a command needs to find the same files again, such as --module FILE.
    arguments: Sequence[str] = ()
    # The command that repeats a case.
    gate: str = "smoke"
    speed: Results | None = None
    scope: Scope = field(default_factory=Scope)

    @property
    def about_the_commit(self) -> list[tuple[str, str]]:
        """Each thing that a reader should know of the commit, after a word for its kind."""
        scope = self.scope
        rows = [("trait", f"{name}: {does}") for name, does in (scope.traits or {}).items()]
        rows += [
            ("accepted fault", f"{name}: {why}") for name, why in scope.accepted_faults.items()
        ]
        return rows + [("not covered", what) for what in scope.left_out]

    @property
    def records(self) -> list[Record]:
        """Each once: all variants share the core's audit."""
        found = {(r.subject, r.time): r for verdict in self.verdicts for r in verdict.records}
        return list(found.values())

    @property
    def failed(self) -> list[str]:
        return [verdict.variant for verdict in self.verdicts if verdict.status == "failed"]

    def repeat(self, record: Record, result: Result) -> str:
        """The command that repeats one check."""
        subject = record.subject
        if subject.variant == "tools":
            return shlex.join(["llamaship", "release", "--tools", *self.arguments])
        variant = subject.variant if subject.module else self.verdicts[0].variant
        words = ["audit" if subject.check == "audit" else self.gate, "--variant", variant]
        if subject.check == "smoke":
            words += ["--case", result.case, "--on", record.asked_as]
        return shlex.join(["llamaship", *words, *self.arguments])


def printable(text: str) -> str:
    """A model's output or a tool's message may hold escape sequences and bytes that are no text."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)


def describe(record: Record, result: Result) -> str:
    """A failure in one sentence: variant, machine, case, type, batch, error and threshold."""
    details = [
        f"on {record.where}" if record.machine != NATIVE or record.driver else None,
        result.case,
        result.weight_type and f"type {result.weight_type}",
        result.batch and f"batch {result.batch}",
    ]
    return (
        f"{record.subject.variant}: {', '.join(map(str, filter(None, details)))}: {result.problem}"
    )
