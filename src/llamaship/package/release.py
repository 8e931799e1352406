"""Writes a release's folder, for one platform or for all."""

import functools
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from llamaship.cache import Cache
from llamaship.config.project import Project
from llamaship.config.schema import Platform
from llamaship.errors import ShipError
from llamaship.evidence import Verdict, evidence_file
from llamaship.loader._llama_cpp import ABI
from llamaship.package import backend, dist
from llamaship.package.parcel import Entry, Parcel
from llamaship.package.parts import describe_part
from llamaship.package.wheels import Files, wheel_sources
from llamaship.progress import Progress
from llamaship.publish.bundle import bundled
from llamaship.publish.folder import Folder
from llamaship.publish.site import publish
from llamaship.report.files import write_reports
from llamaship.report.summary import Summary
from llamaship.stage import write_files


@dataclass(frozen=True)
class Checked:
    """A variant that is ready to pack."""

    entry: Entry
    verdict: Verdict
    files: Files


@dataclass(frozen=True)
class Shelf:
    """One platform's part of a release."""

    platform: Platform
    core: Files
    variants: Sequence[Checked]
    tools: Checked | None = None

    @property
    def checked(self) -> list[Checked]:
        return [*self.variants, *filter(None, [self.tools])]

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


def write_release(
    project: Project,
    shelves: Sequence[Shelf],
    folder: Path,
    cache: Cache,
    finish: Callable[[Path], None],
) -> list[Summary]:
    """`finish` may add to the new folder, or refuse it."""
    name, version, source = project.name, project.matrix.version, project.source
    entries = [_describe(checked) for shelf in shelves for checked in shelf.variants]
    about: dict[str, object] = {"name": name, "version": version, "variants": entries}
    about |= {"commit": source.commit, "tree": source.tree}
    about["tools"] = [_describe(shelf.tools) for shelf in shelves if shelf.tools]
    about["parts"] = described = list[object]()
    summaries, add_to_site = [], functools.partial(_add_to_site, folder, cache.progress)
    with (
        dist.replacing(folder, about, cache.root / "locks", cache.progress, add_to_site) as new,
        cache.progress.task(f"package {name} {version}"),
    ):
        (new / "archives").mkdir()
        for shelf in shelves:
            packed, platform = make_wheels(shelf.sources(project), new), shelf.platform.name
            parts = {"core": shelf.core} | {c.entry.part: c.files for c in shelf.checked}
            for part, tree in parts.items():
                packed.append(new / (archive := dist.archive_name(name, version, platform, part)))
                backend.write_tar(packed[-1], tree)
                described.append(describe_part(new, archive, platform, part, tree))
            if ABI in shelf.core:
                write_files(new, {f"abi/{platform}.json": shelf.core[ABI]})
            verdicts = [checked.verdict for checked in shelf.checked]
            sizes = {path.name: path.stat().st_size for path in packed}
            summaries.append(
                summary := Summary(name, version, platform, source.commit, verdicts, sizes)
            )
            write_reports(summary, new if len(shelves) == 1 else new / "reports" / platform)
            write_files(
                new, {evidence_file(r): r.model_dump_json().encode() for r in summary.records}
            )
        finish(new)
    return summaries


def _add_to_site(folder: Path, progress: Progress) -> None:
    with bundled(Parcel(folder)) as bundle:
        try:
            publish(bundle, Folder(folder / dist.SITE, progress), draft=True)
        except ShipError as error:
            progress.note(f"{folder / dist.SITE} is left as it is: {error}")


def _describe(checked: Checked) -> dict[str, object]:
    verdict = checked.verdict
    return checked.entry.model_dump(exclude_unset=True) | {
        "status": verdict.status,
        "reason": verdict.reason,
        "evidence": [evidence_file(record) for record in verdict.records],
    }
