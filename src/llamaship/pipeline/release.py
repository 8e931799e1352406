"""Writes a release's folder, for one platform or for all, with the site in it."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from llamaship.artifacts.archives import write_tar
from llamaship.artifacts.evidence import evidence_file
from llamaship.artifacts.manifest import archive_name
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.stage import write_files
from llamaship.cache import Cache
from llamaship.config.pins import SourcePin
from llamaship.config.project import Project
from llamaship.errors import ShipError
from llamaship.loader._binding.llama_cpp import ABI
from llamaship.package import dist
from llamaship.package.defaults import add_defaults
from llamaship.package.packages import writing_packages
from llamaship.package.parts import describe_part
from llamaship.package.release import Checked, PlatformRelease, make_wheels
from llamaship.pipeline.setbacks import require_no_setback
from llamaship.progress import Progress
from llamaship.publish.bundle import bundled
from llamaship.publish.folder import Folder
from llamaship.publish.site import publish
from llamaship.report.files import write_reports
from llamaship.report.summary import Summary


def write_release(
    project: Project,
    releases: Sequence[PlatformRelease],
    folder: Path,
    cache: Cache,
    finish: Callable[[Path], None],
    replace_wheel: Callable[[Path], None] = lambda _: None,
) -> list[Summary]:
    """`finish` may add to the new folder, or refuse it. `replace_wheel` sees each new wheel."""
    name = project.name
    version = project.matrix.version
    source = project.source
    entries = [_describe(checked) for release in releases for checked in release.variants]
    about: dict[str, object] = {"name": name, "version": version, "variants": entries}
    about |= {"commit": source.commit, "tree": source.tree}
    about |= _about_source(source)
    about["tools"] = [_describe(release.tools) for release in releases if release.tools]
    # All platforms have one commit.
    cases = sorted({case for release in releases for case in release.scope.gate_cases})
    scope = releases[0].scope.model_copy(update={"gate_cases": cases})
    require_no_setback(project, scope, folder, cache.progress)
    about |= scope.model_dump(exclude_none=True)
    about["parts"] = described = list[object]()
    about["packages"] = packages = list[object]()
    summaries = []
    add_to_site = functools.partial(_add_to_site, folder, cache.progress)
    with (
        dist.replacing(folder, about, cache.root / "locks", cache.progress, add_to_site) as new,
        cache.progress.task(f"package {name} {version}"),
    ):
        (new / "archives").mkdir()
        for release in releases:
            platform = release.platform.name
            with writing_packages(project, release, new, cache) as made:
                packed = make_wheels(release.sources(project), new)
                for wheel in packed:
                    replace_wheel(wheel)
                for part, tree in release.parts.items():
                    archive = archive_name(name, version, platform, part)
                    write_tar(new / archive, tree)
                    packed.append(new / archive)
                    described.append(describe_part(new, archive, platform, part, tree))
            packages += [package.model_dump() for package in made]
            packed += [new / package.file for package in made]
            if ABI in release.core:
                write_files(new, {f"abi/{platform}.json": release.core[ABI]})
            verdicts = [checked.verdict for checked in release.checked]
            sizes = {path.name: path.stat().st_size for path in packed}
            summary = Summary(name, version, platform, source.commit, verdicts, sizes, scope=scope)
            summaries.append(summary)
            write_reports(summary, new if len(releases) == 1 else new / "reports" / platform)
            write_files(
                new, {evidence_file(r): r.model_dump_json().encode() for r in summary.records}
            )
        finish(new)
        add_defaults(project, releases, new)
    return summaries


def _about_source(source: SourcePin) -> dict[str, object]:
    stored = source.stored()
    keys = "commit_is_tree", "patches", "patched_tree", "llama_common"
    return {key: stored[key] for key in keys if key in stored} | {"bindings": source.bindings}


def _add_to_site(folder: Path, progress: Progress) -> None:
    with bundled(ReleaseDir(folder)) as bundle:
        try:
            publish(bundle, Folder(folder / dist.SITE, progress, link=True), draft=True)
        except ShipError as error:
            progress.note(f"{folder / dist.SITE} is left as it is: {error}")


def _describe(checked: Checked) -> dict[str, object]:
    verdict = checked.verdict
    return checked.entry.model_dump(exclude_unset=True) | {
        "status": verdict.status,
        "reason": verdict.reason,
        "evidence": [evidence_file(record) for record in verdict.records],
    }
