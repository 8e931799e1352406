"""Which statuses a release must have to be published, and which have dropped."""

from llamaship.artifacts.evidence import read_records
from llamaship.artifacts.manifest import Manifest
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.status import STATUSES, Expected, judge
from llamaship.config.project import Project
from llamaship.errors import InputError, ShipError
from llamaship.report.summary import describe


def _rank(status: str) -> int:
    return STATUSES.index(status) if status in STATUSES else -1


def require_statuses(project: Project, release: ReleaseDir) -> None:
    manifest = release.manifest
    if manifest.name != project.name:
        raise InputError(f"{release.folder} is {manifest.name}, but the matrix is {project.name}'s")
    # `llamaship gate` leaves later records here.
    records = [*release.records(), *read_records(release.folder.glob("evidence/*.json"))]
    problems = []
    for entry in manifest.variants:
        label = f"{entry.variant} for {entry.platform}"
        if not (variant := project.variants.get(entry.variant)):
            problems.append(f"{label} is not in the matrix")
            continue
        cases = manifest.required_cases(entry)
        verdict = judge(records, Expected.by_matrix(project, manifest.commit, entry.subject, cases))
        failures = [describe(r, result) for r in verdict.records for result in r.failures]
        if failures:
            problems.append(f"{label} has failed since: {failures[0]}")
        elif _rank(verdict.status) < _rank(entry.status):
            problems.append(f"{label} is packed as {entry.status}, but it is {verdict.status}")
        # The packed status is the one that users get, whatever has passed since.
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
