"""Which statuses a release must have to be published, and which have dropped."""

from collections.abc import Sequence

from llamaship.artifacts.evidence import Record, read_records
from llamaship.artifacts.manifest import Manifest
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.status import STATUSES, Expected, judge
from llamaship.config.defaults import DEFAULTS, MATRIX_FILE
from llamaship.config.project import Project, load_project
from llamaship.errors import InputError, ShipError
from llamaship.report.summary import describe


def _rank(status: str) -> int:
    return STATUSES.index(status) if status in STATUSES else -1


def require_statuses(project: Project, release: ReleaseDir) -> None:
    manifest = release.manifest
    if manifest.name != project.name:
        raise InputError(f"{release.folder} is {manifest.name}, but the matrix is {project.name}'s")
    _require(project, release, own=True)


def require_statuses_alone(release: ReleaseDir) -> None:
    """For a release without its project. The built-in matrix says what status a variant needs."""
    _require(load_project(DEFAULTS / MATRIX_FILE), release, own=False)


def _require(project: Project, release: ReleaseDir, *, own: bool) -> None:
    manifest = release.manifest
    # `llamaship gate` leaves later records here.
    records = [*release.records(), *read_records(release.folder.glob("evidence/*.json"))]
    problems = []
    for entry in manifest.variants:
        label = f"{entry.variant} for {entry.platform}"
        variant = project.variants.get(entry.variant)
        if own and not variant:
            problems.append(f"{label} is not in the matrix")
            continue
        cases = manifest.required_cases(entry)
        expected = Expected.by_matrix(project, manifest.commit, entry.subject, cases)
        if not own:
            expected = Expected(
                entry.subject,
                cases,
                known_limits=entry.known_limits,
                own_checks=_own_checks(records),
            )
        verdict = judge(records, expected)
        failures = [describe(r, result) for r in verdict.records for result in r.failures]
        if failures:
            problems.append(f"{label} has failed since: {failures[0]}")
        elif _rank(verdict.status) < _rank(entry.status):
            problems.append(f"{label} is packed as {entry.status}, but it is {verdict.status}")
        # The packed status is the one that users get, whatever has passed since.
        elif variant and _rank(entry.status) < _rank(variant.least_status):
            problems.append(
                f"{label} is {entry.status} ({entry.reason}), "
                f"and its least_status is {variant.least_status}"
            )
    if problems and not own:
        problems.append("That is by the built-in matrix. --matrix names the release's own.")
    if problems:
        raise ShipError("\n  ".join(["nothing was published:", *problems]))


def _own_checks(records: Sequence[Record]) -> set[str]:
    return {result.case for r in records if r.subject.check == "own" for result in r.results}


def dropped(before: Manifest, after: Manifest) -> list[str]:
    now = {(entry.platform, entry.variant): entry.status for entry in after.entries}
    return [
        f"{entry.variant} for {entry.platform} was {entry.status} in {before.version}, "
        f"and is {status}"
        for entry in before.entries
        if _rank(status := now.get((entry.platform, entry.variant), "not released"))
        < _rank(entry.status)
    ]
