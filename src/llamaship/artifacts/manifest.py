"""manifest.json, which lists a release's variants and files."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from llamaship.artifacts.evidence import Subject
from llamaship.config.fields import Name, ObjectId, Pep440, pep508
from llamaship.config.variants import TOOLS

MANIFEST = "manifest.json"
# Each kind of package lies in the folder of its name.
PackageKind = Literal["flat", "nuget", "npm", "maven"]
PACKAGE_KINDS: tuple[PackageKind, ...] = get_args(PackageKind)


def archive_name(name: str, version: str, platform: str, part: str) -> str:
    return f"archives/{name}-{version}-{platform}-{part}.tar.gz"


class _File(BaseModel):
    name: Annotated[str, Field(pattern=r"^(\w[\w.+!-]*/)*\w[\w.+!-]*$")]
    sha256: str


class Entry(BaseModel):
    """A variant in the manifest."""

    model_config = ConfigDict(extra="allow", frozen=True)

    platform: str
    variant: str
    backend: str = "cpu"
    needs: tuple[str, ...] = ()
    status: str = ""
    reason: str = ""
    core: str
    module: str
    gate_rules: str = ""
    known_limits: dict[str, str] = {}
    # The makers' wheels that a GPU variant needs. Older releases do not say.
    requires: tuple[Annotated[str, AfterValidator(pep508)], ...] = ()

    @property
    def part(self) -> str:
        if self.backend == TOOLS:
            return TOOLS
        return f"{'cpu' if self.backend == 'cpu' else 'gpu'}-{self.variant}"

    @property
    def subject(self) -> Subject:
        """Of a run of the gate."""
        return Subject(
            check="smoke",
            variant=self.variant,
            core=self.core,
            module=self.module,
            rules=self.gate_rules,
        )


class Package(BaseModel):
    """A flat archive, or a package for another ecosystem."""

    model_config = ConfigDict(extra="allow", frozen=True)

    # One of PACKAGE_KINDS, or a kind that a later llamaship has added.
    kind: str
    platform: Name
    # The components in it.
    parts: tuple[str, ...] = Field(min_length=1)
    file: str
    # As its ecosystem knows it.
    name: str
    version: str


class Scope(BaseModel):
    """What the gate ran for a release's commit, and found in it. Older releases do not say."""

    # What `passed` takes of a variant.
    gate_cases: list[str] = []
    # By name: what each does.
    traits: dict[str, str] | None = None
    # By a test model: why the maintainer releases it although the commit gets it wrong.
    accepted_faults: dict[str, str] = {}
    # What the tree lacks, or the matrix waives.
    left_out: list[str] = []


class Manifest(Scope):
    format_version: Literal[1]
    name: Name
    version: Pep440
    commit: ObjectId
    # Each NAME==VERSION that its pin serves. Older releases do not say.
    bindings: list[str] = []
    variants: list[Entry] = Field(min_length=1)
    tools: list[Entry] = []
    # Older releases have none.
    packages: list[Package] = []
    files: list[_File]

    @property
    def scope(self) -> Scope:
        return Scope.model_validate(self.model_dump(include=set(Scope.model_fields)))

    def required_cases(self, entry: Entry) -> list[str]:
        return [] if entry.backend == TOOLS else self.gate_cases

    @property
    def entries(self) -> list[Entry]:
        return [*self.variants, *self.tools]
