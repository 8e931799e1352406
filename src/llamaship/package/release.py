"""One platform's checked files, and the wheels that are made of them."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from llamaship.artifacts.component import Files
from llamaship.artifacts.manifest import Entry, Scope
from llamaship.artifacts.stage import write_files
from llamaship.artifacts.status import Verdict
from llamaship.config.project import Project
from llamaship.config.schema import Platform
from llamaship.package import backend
from llamaship.package.wheels import wheel_sources


@dataclass(frozen=True)
class Checked:
    """A variant that is ready to pack."""

    entry: Entry
    verdict: Verdict
    files: Files


@dataclass(frozen=True)
class PlatformRelease:
    """What a release has for one platform."""

    platform: Platform
    core: Files
    variants: Sequence[Checked]
    tools: Checked | None = None
    scope: Scope = field(default_factory=Scope)

    @property
    def checked(self) -> list[Checked]:
        return [*self.variants, *filter(None, [self.tools])]

    @property
    def parts(self) -> dict[str, Files]:
        return {"core": self.core} | {c.entry.part: c.files for c in self.checked}

    def sources(self, project: Project) -> dict[str, Files]:
        modules = {checked.entry.variant: checked.files for checked in self.variants}
        tools = self.tools.files if self.tools else None
        return wheel_sources(project, self.platform, self.core, modules, tools)


def make_wheels(sources: Mapping[str, Files], folder: Path) -> list[Path]:
    wheels = []
    for files in sources.values():
        with tempfile.TemporaryDirectory(dir=folder) as source:
            write_files(Path(source), files)
            wheels.append(backend.pack(Path(source), folder))
    return wheels
