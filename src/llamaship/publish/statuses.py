"""Which statuses a release must have to be published, and which have dropped."""

from llamaship.artifacts.manifest import Manifest
from llamaship.artifacts.release_dir import ReleaseDir, read_record
from llamaship.config.project import Project
from llamaship.errors import InputError, ShipError
from llamaship.report.summary import describe

_ORDER = ("unverified", "emulated", "passed")


def _rank(status: str) -> int:
    return _ORDER.index(status) if status in _ORDER else -1


def require_statuses(project: Project, release_dir: ReleaseDir) -> None:
    manifest = release_dir.manifest
    problems = []
    if manifest.name != project.name:
        raise InputError(
            f"{release_dir.folder} is {manifest.name}, but the matrix is {project.name}'s"
        )
    # `llamaship gate` leaves its records here, and changes no status.
    later = [
        read_record(path) for path in sorted(release_dir.folder.glob("evidence/*-smoke-*.json"))
    ]
    failed = {record.subject: record for record in later if record.wrong_output}
    for entry in manifest.variants:
        label = f"{entry.variant} for {entry.platform}"
        variant = project.variants.get(entry.variant)
        if variant is None:
            problems.append(f"{label} is not in the matrix")
        elif record := failed.get(entry.subject):
            problems.append(f"{label} has failed since: {describe(record, record.failures[0])}")
        elif _rank(entry.status) < _rank(variant.least_status):
            problems.append(
                f"{label} is {entry.status} ({entry.reason}), "
                f"and its least_status is {variant.least_status}"
            )
    if problems:
        raise ShipError("\n  ".join(["nothing was published:", *problems]))


def dropped(before: Manifest, after: Manifest) -> list[str]:
    now = {(entry.platform, entry.variant): entry.status for entry in after.entries}
    return [
        f"{entry.variant} for {entry.platform} was {entry.status} in {before.version}, "
        f"and is {status}"
        for entry in before.entries
        if _rank(status := now.get((entry.platform, entry.variant), "not released"))
        < _rank(entry.status)
    ]
