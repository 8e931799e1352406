"""Joins the releases that jobs made of single platforms and variants, and the later evidence."""

import hashlib
import json
import shutil
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from llamaship.artifacts.component import Files
from llamaship.artifacts.descriptors import with_status
from llamaship.artifacts.evidence import NATIVE, evidence_file, read_records
from llamaship.artifacts.manifest import MANIFEST, Entry
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.status import Expected, judge
from llamaship.cache import Cache, digest, link_or_copy
from llamaship.ci.plan import planned
from llamaship.config.project import Project
from llamaship.config.variants import TOOLS
from llamaship.errors import InputError, ShipError
from llamaship.loader._fetch.site import INDEX
from llamaship.package.release import Checked, PlatformRelease
from llamaship.pipeline.release import write_release
from llamaship.report.summary import Summary, describe
from llamaship.smoke.bundle import MODEL, bundled_file
from llamaship.tables.backends import BACKENDS


def gather(
    project: Project,
    parts: Path,
    wheels: Path | None,
    dist: Path,
    cache: Cache,
    *,
    full: bool,
    consume: bool = False,
) -> list[Summary]:
    """With `wheels`, the binary wheels in that folder ship, once they prove to be these files.

    With `consume`, the jobs' archives are deleted once they have been read.
    """
    if dist.resolve().is_relative_to(parts.resolve()):
        raise InputError(f"{dist} is inside {parts}; name another folder with --dist")
    artifacts = JobArtifacts(project, parts)
    missing = [
        f"{variant.name} for {platform}"
        for platform, variants in planned(project, full=full).items()
        for variant in variants
        if (platform, variant.name) not in artifacts.entries
    ]
    missing += [
        f"the tools for {platform.name}"
        for platform in project.matrix.platforms
        if full and platform.tools and platform.toolchain
        if (platform.name, TOOLS) not in artifacts.entries
    ]
    if missing:
        raise ShipError(f"{parts} lacks {', '.join(missing)}; nothing was written")
    releases = [artifacts.platform_release(platform) for platform in artifacts.platforms]
    if consume:
        for entry, job in artifacts.entries.values():
            (job.folder / job.archive(entry.platform, entry.part)).unlink()

    def finish(new: Path) -> None:
        for wheel in next(filter(None, (p.binding_wheels() for p in artifacts.jobs)), ()):
            shutil.copyfile(wheel, new / wheel.name)
        for job in artifacts.jobs:
            for name in job.hashes:
                wanted = name.startswith("gate/") and name != MODEL and not (new / name).exists()
                if wanted and (file := bundled_file(job, name)):
                    (new / "gate").mkdir(exist_ok=True)
                    shutil.copyfile(file, new / name)

    def take_tested(ours: Path) -> None:
        if wheels and not ours.name.endswith("-any.whl"):
            _take_wheel(wheels, ours)

    return write_release(project, releases, dist, cache, finish, take_tested)


class JobArtifacts:
    """Every release and every loose record below a folder, at any depth."""

    def __init__(self, project: Project, folder: Path) -> None:
        self._project = project
        self._folder = folder
        # A release's site has a copy of its manifest.
        sites = {path.parent for path in folder.rglob(INDEX)}
        manifests = [p for p in sorted(folder.rglob(MANIFEST)) if sites.isdisjoint(p.parents)]
        self.jobs = [ReleaseDir(path.parent) for path in manifests]
        if not self.jobs:
            raise InputError(f"there is no {MANIFEST} below {folder}")
        self.entries: dict[tuple[str, str], tuple[Entry, ReleaseDir]] = {}
        for job in self.jobs:
            job.require_release(project.name, project.matrix.version, project.source.commit)
            for entry in job.manifest.variants:
                self._check_against_matrix(entry, job)
            for entry in job.manifest.entries:
                self._add(entry, job)
        self._records = {(r.subject, r.time): r for p in self.jobs for r in p.records()}
        for record in read_records(folder.rglob("*-smoke-*.json")):
            if self._records.setdefault((record.subject, record.time), record) != record:
                raise ShipError(f"two copies of {evidence_file(record)} differ")
        subjects = [entry.subject for entry, _ in self.entries.values()]
        for record in self._records.values():
            if not any(record.subject.shares_files_with(subject) for subject in subjects):
                subject = record.subject
                raise ShipError(
                    f"the {subject.check} record of {subject.variant} from {record.where} is "
                    f"evidence for another hash (core {subject.core[:12]}, module "
                    f"{str(subject.module)[:12]}), not for these files"
                )

    @property
    def platforms(self) -> list[str]:
        found = {platform for platform, _ in self.entries}
        return [p.name for p in self._project.matrix.platforms if p.name in found]

    def platform_release(self, name: str) -> PlatformRelease:
        if name not in self.platforms:
            raise InputError(f"{self._folder} has nothing for {name}")
        platform = next(p for p in self._project.matrix.platforms if p.name == name)
        found = [self.entries[name, v] for v in self._project.variants if (name, v) in self.entries]
        entry, job = found[0]
        core = job.tree(name, "core")
        # Not the archives' hashes: another machine's zlib may pack them differently.
        for other in {home for home in self.jobs if home.archive(name, "core") in home.hashes}:
            if other.tree(name, "core") != core:
                raise ShipError(f"{other.folder} and {job.folder} have different cores")
        binaries = {path: _hash(data) for path, data in core.items() if path.startswith("lib/")}
        if digest(binaries) != entry.core:
            raise ShipError(f"the core in {job.folder} is not the one that was checked")
        tools = self.entries.get((name, TOOLS)) if TOOLS not in self._project.variants else None
        checked = [self._checked(*pair) for pair in found]
        scope = job.manifest.scope
        return PlatformRelease(platform, core, checked, tools and self._checked(*tools), scope)

    def _check_against_matrix(self, entry: Entry, job: ReleaseDir) -> None:
        label = f"{entry.variant} for {entry.platform}"
        platforms = {platform.name: platform for platform in self._project.matrix.platforms}
        if entry.platform not in platforms or entry.variant not in self._project.variants:
            raise ShipError(f"{job.folder} has {label}, which the matrix does not")
        if entry.needs != self._project.variants[entry.variant].needs:
            raise ShipError(
                f"{label} in {job.folder} was built with other `needs` than the matrix's"
            )
        for backend in BACKENDS.values():
            code = (entry.model_extra or {}).get(backend.section or "")
            if isinstance(code, dict) and (code.get("narrowed") or not code.get("toolkit_pinned")):
                cause = f"was built with {backend.title} options, not the matrix's"
                raise ShipError(f"{label} in {job.folder} {cause}")

    def _add(self, entry: Entry, job: ReleaseDir) -> None:
        label = f"{entry.variant} for {entry.platform}"
        for other, home in self.entries.values():
            if other.platform != entry.platform:
                continue
            if other.core != entry.core:
                raise ShipError(f"{home.folder} and {job.folder} have different cores")
            if other.variant == entry.variant and other.subject != entry.subject:
                raise ShipError(f"{home.folder} and {job.folder} have different builds of {label}")
        self.entries.setdefault((entry.platform, entry.variant), (entry, job))

    def _checked(self, entry: Entry, job: ReleaseDir) -> Checked:
        label = f"{entry.variant} for {entry.platform}"
        cases = job.manifest.required_cases(entry)
        expected = Expected.by_matrix(
            self._project, self._project.source.commit, entry.subject, cases
        )
        not_run = {NATIVE: entry.reason} if entry.status == "unverified" else {}
        verdict = judge(self._records.values(), expected, not_run)
        if sum(record.subject.check == "audit" for record in verdict.records) != 2:
            raise ShipError(f"{label} has no record of its audit")
        if failures := [describe(r, result) for r in verdict.records for result in r.failures]:
            raise ShipError(f"{label} failed its checks, and is not packed. {failures[0]}")
        files: Files = job.tree(entry.platform, entry.part)
        name = f"components/{entry.part}.json"
        if _hash(files[json.loads(files[name])["module"]]) != entry.module:
            raise ShipError(f"{label} in {job.folder} is not the file that was checked")
        described = with_status(files[name], verdict.status, verdict.reason)
        return Checked(entry, verdict, {**files, name: described})


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _take_wheel(tested: Path, ours: Path) -> None:
    """Members are compared, as another machine's zlib may pack them differently."""
    copies = [path for path in tested.rglob("*.whl") if path.name == ours.name]
    if len(copies) != 1:
        raise ShipError(f"{tested} must hold {ours.name} once, and holds it {len(copies)} times")
    if _members(copies[0]) != _members(ours):
        raise ShipError(f"{copies[0]} does not hold the files and statuses that were checked")
    ours.unlink()
    link_or_copy(copies[0], ours)


def _members(wheel: Path) -> Mapping[str, tuple[int, str]]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            return {
                m.filename: (m.external_attr, _hash(archive.read(m))) for m in archive.infolist()
            }
    except (zipfile.BadZipFile, zlib.error) as error:
        raise ShipError(f"{wheel} is damaged: {error}") from None
