"""pins/accepted.yaml: what the maintainer has said of their llama.cpp, with `llamaship accept`."""

from pathlib import Path
from typing import Annotated

import yaml
from pydantic import Field

from llamaship.cache import write_atomically
from llamaship.config.document import Document
from llamaship.config.fields import FORMAT_VERSION, FormatVersion, ObjectId, Section, Text, Word

_FILE = Path("pins", "accepted.yaml")
# A fault that has grown more than this since it was accepted is a new one.
_MOST_GROWTH = 2


class Fault(Section):
    """A commit's own wrong output, or crash, in the cases of one test model."""

    reason: Text
    # The files that it was accepted for.
    tree: ObjectId
    # In multiples of the threshold. Absent for NaN, a crash or wrong text.
    error: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None

    def covers(self, tree: str, error: float | None) -> bool:
        """It outlasts a move of the pin for as long as it gets no worse."""
        if tree == self.tree or (error is None and self.error is None):
            return True
        return error is not None and self.error is not None and error <= _MOST_GROWTH * self.error


class Accepted(Section):
    format_version: FormatVersion = FORMAT_VERSION
    # By a case's name up to any slash.
    faults: dict[Text, Fault] = {}
    # The rest hold reasons.
    traits: dict[Word, Text] = {}
    untested_types: dict[Word, Text] = {}
    untested_operations: dict[Word, Text] = {}
    # By the hash of the files that run fewer cases than the release before them.
    fewer_cases: dict[ObjectId, Text] = {}


def model_of(case: str) -> str:
    """The name under which a fault in that case is accepted."""
    return case.partition("/")[0]


def read_accepted(root: Path) -> Accepted:
    """`root` is a project's folder."""
    return Document(root / _FILE).validate(Accepted) if (root / _FILE).exists() else Accepted()


def write_accepted(root: Path, accepted: Accepted) -> Path:
    stored = {"format_version": FORMAT_VERSION} | accepted.model_dump(exclude_defaults=True)
    text = yaml.safe_dump(stored, sort_keys=False, allow_unicode=True, width=10_000)
    write_atomically(root / _FILE, text)
    return root / _FILE
