"""All that decides what the gate accepts. A record counts only under the rules that made it."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from llamaship.cache import digest, file_hash, folder_hashes
from llamaship.config.accepted import Fault, read_accepted
from llamaship.config.pins import ModelPin
from llamaship.config.project import Project
from llamaship.errors import InputError
from llamaship.loader._check import trace
from llamaship.loader._load import steps
from llamaship.smoke.canaries.arithmetic import EXACT, Arithmetic
from llamaship.smoke.cases.audio import AUDIO_REFERENCE, AudioReference
from llamaship.smoke.cases.real import MODEL_REFERENCE, ModelReference, pin_digest
from llamaship.smoke.cases.references import read_reference


class Rules(BaseModel):
    format_version: Literal[1] = 1
    # A hash of the gate's own code.
    code: str
    model: ModelPin
    model_reference: ModelReference
    audio: AudioReference
    waived_types: dict[str, str]
    # Those of the pinned commit.
    known_limits: dict[str, str] = {}
    waived_operations: dict[str, str] = {}
    # What the tree lacks, by the names in builder/tree/features.py.
    lacks: list[str] = []
    # How the commit's plain build computes.
    arithmetic: Arithmetic = EXACT
    # The hash of the commit's files, and the faults of a commit that the maintainer has accepted.
    tree: str = ""
    accepted: dict[str, Fault] = {}

    @property
    def digest(self) -> str:
        return digest(self.model_dump())


def gate_code() -> str:
    return digest(
        [folder_hashes(Path(__file__).parent, f"**/*.{kind}") for kind in ("py", "json")],
        [file_hash(Path(str(part.__file__))) for part in (steps, trace)],
    )


def rules_of(project: Project) -> Rules:
    """Without what only the tree and its plain build can tell."""
    accepted = read_accepted(project.root)
    path = project.pins / MODEL_REFERENCE
    reference = read_reference(path, ModelReference)
    if reference.pin != pin_digest(project.model):
        raise InputError(f"{path} is for another model.yaml; run `llamaship reference model`")
    return Rules(
        code=gate_code(),
        model=project.model,
        model_reference=reference,
        audio=read_reference(project.pins / AUDIO_REFERENCE, AudioReference),
        waived_types=project.matrix.gate.waived_types | accepted.untested_types,
        waived_operations=project.matrix.gate.waived_operations | accepted.untested_operations,
        tree=project.source.built_tree,
        accepted=accepted.faults,
        known_limits=project.matrix.gate.known_limits.get(project.source.commit, {}),
    )
