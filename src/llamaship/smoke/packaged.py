"""The gate on another machine, from a release's files alone."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from llamaship.artifacts.evidence import NATIVE, EvidenceStore, Record, evidence_file, read_records
from llamaship.artifacts.manifest import Entry
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.stage import scratch_folder, write_files
from llamaship.artifacts.status import Expected, judge
from llamaship.cache import Cache, write_atomically
from llamaship.errors import InputError
from llamaship.report.summary import Summary
from llamaship.smoke.bundle import (
    MODEL,
    TOKENISERS,
    bundled_answers,
    bundled_architectures,
    bundled_file,
    bundled_models,
    bundled_rules,
    operation_tests_file,
)
from llamaship.smoke.request import NotRun, Request, nothing_ran
from llamaship.smoke.rules import Rules, gate_code
from llamaship.smoke.run import Run
from llamaship.smoke.testbeds.libraries import fetch_libraries
from llamaship.smoke.testbeds.machines import Surroundings, why_not_native


def native_platform(release: ReleaseDir, wanted: str | None = None) -> str:
    """Of the release's platforms, the first that runs here, or the one that is named."""
    reasons = []
    for name in dict.fromkeys(entry.platform for entry in release.manifest.variants):
        if wanted in (None, name):
            core = json.loads(release.tree(name, "core")["components/core.json"])
            if not (reason := why_not_native(core)):
                return name
            reasons.append(f"{name} {reason}")
    cause = "; ".join(reasons) or f"it has no platform {wanted}"
    raise InputError(f"the release in {release.folder} does not run on this machine: {cause}")


def _names_one_of(cause: NotRun | None, libraries: Sequence[str]) -> bool:
    return cause is not None and any(library in cause.reason for library in libraries)


class PackagedGate:
    def __init__(self, dist: Path, cache: Cache, platform: str | None = None) -> None:
        self._release = ReleaseDir(dist)
        self._cache = cache
        self._platform = native_platform(self._release, platform)
        variants = self._release.manifest.variants
        self._entries = {e.variant: e for e in variants if e.platform == self._platform}

    def run(self, names: Sequence[str], request: Request, *, every: bool = False) -> Summary:
        """Adds each whole run's record to the release's evidence/, and leaves its other files."""
        release = self._release
        manifest = self._release.manifest
        entries = self._entries
        gpus = [entry for entry in entries.values() if entry.backend != "cpu"]
        if set(names) - entries.keys():
            held = ", ".join(entry.variant for entry in gpus) or "none"
            cpus = ", ".join(name for name, entry in entries.items() if entry not in gpus)
            raise InputError(
                f"the GPU variants of the release in {release.folder} are: {held}; "
                f"its CPU variants are: {cpus}"
            )
        usual = gpus if gpus and not every else list(entries.values())
        chosen = [entries[name] for name in dict.fromkeys(names)]
        chosen = chosen or list(filter(release.has, usual)) or usual
        rules = bundled_rules(release)
        if rules.code != gate_code():
            raise InputError(
                f"the release in {release.folder} has another gate than this llamaship; install "
                "the llamaship that made it"
            )
        if request.only is None:
            # Found out before the run, not after it.
            (release.folder / "evidence").mkdir(exist_ok=True)
            tempfile.TemporaryFile(dir=release.folder / "evidence").close()
        model = bundled_file(release, MODEL)
        verdicts = []
        causes: list[NotRun] = []
        ran = False
        for entry in chosen:
            expected, records, not_run = self._run(entry, rules, model, request)
            ran = ran or bool(records)
            causes += not_run.values()
            if request.only is None:
                records = self._keep(records, expected)
            verdicts.append(judge(records, expected, {k: v.reason for k, v in not_run.items()}))
        if not ran:
            raise nothing_ran(causes)
        about = manifest.name, manifest.version, self._platform, manifest.commit
        return Summary(*about, verdicts=verdicts, sizes={}, gate="gate", scope=manifest.scope)

    def _keep(self, new: Sequence[Record], expected: Expected) -> list[Record]:
        """Returns all that is known. Wrong output is not forgotten with one copy of the release."""
        folder = self._release.folder

        def write(record: Record) -> None:
            write_atomically(folder / evidence_file(record), record.model_dump_json())
            self._cache.progress.note(f"Wrote {folder / evidence_file(record)}")

        store = EvidenceStore(self._cache.evidence)
        for record in new:
            write(record)
            if record.wrong_output:
                store.add(record)
        known = read_records(folder.glob("evidence/*.json"), expected.subject)
        earlier = {record for record in store.about(expected.subject) if record.wrong_output}
        for record in judge([*known, *earlier], expected).records:
            if record not in known:
                write(record)
                known.append(record)
        return known

    def _run(
        self, entry: Entry, rules: Rules, model: Path | None, request: Request
    ) -> tuple[Expected, list[Record], dict[str, NotRun]]:
        release = self._release
        subject = entry.subject
        answers = bundled_answers(release)
        on_gpu = entry.backend != "cpu"
        # One CPU module that runs there is enough, so the others need not have been brought.
        helpers = [e for e in self._entries.values() if e.backend == "cpu" and release.has(e)]
        with scratch_folder(self._cache.root / "stages") as tree:
            for part in {
                "core",
                entry.part,
                *(e.part for e in (helpers if on_gpu else helpers[:1])),
            }:
                write_files(tree, release.tree(self._platform, part))
            descriptor = json.loads((tree / "components" / f"{entry.part}.json").read_bytes())
            run = Run(
                tree=tree,
                subject=subject,
                on_gpu=on_gpu,
                rules=rules,
                known_limits=entry.known_limits,
                models=bundled_models(release, self._cache),
                architectures=bundled_architectures(release),
                operation_tests=bundled_file(release, operation_tests_file(self._platform)),
                tokenisers=bundled_file(release, TOKENISERS),
                real_model=(lambda: model) if model else None,
                progress=self._cache.progress,
                around=Surroundings(name="this machine"),
                plain_answer=lambda case: answers.get(case.name),
            )
            records, not_run = run.on_each(request.machines, request)
            if entry.requires and _names_one_of(not_run.get(NATIVE), descriptor["libraries"]):
                fetch_libraries(entry.requires, self._cache)
                records, not_run = run.on_each(request.machines, request)
        expected = Expected(
            subject=subject,
            required_cases=release.manifest.required_cases(entry),
            candidate=None if on_gpu else descriptor,
            known_limits=[*rules.known_limits, *entry.known_limits],
            waived_types=rules.waived_types,
            waived_operations=rules.waived_operations,
        )
        return expected, records, not_run
