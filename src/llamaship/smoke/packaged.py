"""The gate on another machine, from a release's files alone."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from llamaship.artifacts.evidence import Record, Verdict, evidence_file
from llamaship.artifacts.manifest import Entry
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.stage import scratch_folder, write_files
from llamaship.cache import Cache, digest, write_atomically
from llamaship.errors import InputError
from llamaship.report.summary import Summary
from llamaship.smoke.canaries.models import TestModels, models_from_pools
from llamaship.smoke.cpu_run import CpuRun
from llamaship.smoke.gpu_run import GpuRun
from llamaship.smoke.machines import why_not_native
from llamaship.smoke.request import Request, nothing_ran
from llamaship.smoke.rules import Rules, gate_code

RULES = "gate/rules.json"
POOLS = "gate/pools.npz"
_MODEL = "gate/model.gguf"


def write_test_bundle(dist: Path, rules: Rules, models: TestModels, real_model: Path) -> None:
    """What the gate needs beside the archives. The canaries are made anew from the pools."""
    write_atomically(dist / RULES, rules.model_dump_json())
    shutil.copyfile(models.pools, dist / POOLS)
    shutil.copyfile(real_model, dist / _MODEL)


def bundled_models(release_dir: ReleaseDir, cache: Cache) -> TestModels:
    if POOLS not in release_dir.hashes:
        raise InputError(f"{release_dir.folder} has no gate/; make that release with --with-gate")
    pools = release_dir.verified(POOLS)
    return models_from_pools(pools, digest(release_dir.hashes[POOLS], gate_code()), cache)


def native_platform(release_dir: ReleaseDir, wanted: str | None = None) -> str:
    """Of the release's platforms, the first that runs here, or the one that is named."""
    reasons = []
    for name in dict.fromkeys(entry.platform for entry in release_dir.manifest.variants):
        if wanted in (None, name):
            core = json.loads(release_dir.tree(name, "core")["components/core.json"])
            if not (reason := why_not_native(core)):
                return name
            reasons.append(f"{name} {reason}")
    cause = "; ".join(reasons) or f"it has no platform {wanted}"
    raise InputError(f"the release in {release_dir.folder} does not run on this machine: {cause}")


class PackagedGate:
    def __init__(self, dist: Path, cache: Cache, platform: str | None = None) -> None:
        self._release_dir = ReleaseDir(dist)
        self._cache = cache
        self._platform = native_platform(self._release_dir, platform)
        variants = self._release_dir.manifest.variants
        self._entries = {e.variant: e for e in variants if e.platform == self._platform}

    def run(self, names: Sequence[str], request: Request, *, every: bool = False) -> Summary:
        """Adds each whole run's record to the release's evidence/, and changes no other file."""
        release_dir = self._release_dir
        manifest = self._release_dir.manifest
        entries = self._entries
        gpus = [entry for entry in entries.values() if entry.backend != "cpu"]
        if set(names) - entries.keys():
            held = ", ".join(entry.variant for entry in gpus) or "none"
            cpus = ", ".join(name for name, entry in entries.items() if entry not in gpus)
            raise InputError(
                f"the GPU variants of the release in {release_dir.folder} are: {held}; "
                f"its CPU variants are: {cpus}"
            )
        usual = gpus if gpus and not every else list(entries.values())
        chosen = [entries[name] for name in dict.fromkeys(names)]
        chosen = chosen or list(filter(release_dir.has, usual)) or usual
        if RULES not in release_dir.hashes:
            raise InputError(
                f"{release_dir.folder} has no gate/; make that release with --with-gate"
            )
        rules = Rules.model_validate_json(release_dir.verified(RULES).read_bytes())
        if rules.code != gate_code():
            raise InputError(
                "this release was made by another version of llamaship's gate, and would not "
                "count the record; install the llamaship that made it"
            )
        if request.only is None:
            # Found out before the run, not after it.
            (release_dir.folder / "evidence").mkdir(exist_ok=True)
            tempfile.TemporaryFile(dir=release_dir.folder / "evidence").close()
        model = release_dir.verified(_MODEL) if (release_dir.folder / _MODEL).exists() else None
        verdicts = [self._judge(entry, rules, model, request) for entry in chosen]
        if not any(verdict.records for verdict in verdicts):
            raise nothing_ran([why for verdict in verdicts for why in verdict.not_run.values()])
        return Summary(
            manifest.name,
            manifest.version,
            self._platform,
            manifest.commit,
            verdicts,
            {},
            gate="gate",
        )

    def _judge(self, entry: Entry, rules: Rules, model: Path | None, request: Request) -> Verdict:
        release_dir = self._release_dir
        progress = self._cache.progress
        parts = ["core", entry.part]
        if entry.backend != "cpu":
            # One CPU module that runs there is enough, so the others need not have been brought.
            parts += [
                e.part for e in self._entries.values() if e.backend == "cpu" and release_dir.has(e)
            ]
        trees = [release_dir.tree(self._platform, part) for part in parts]
        models = bundled_models(release_dir, self._cache)
        records: list[Record] = []
        not_run = {}
        with scratch_folder(self._cache.root / "stages") as tree:
            for files in trees:
                write_files(tree, files)
            run: CpuRun | GpuRun
            if entry.backend == "cpu":
                run = CpuRun(
                    tree, entry.subject, rules, models, (lambda: model) if model else None, progress
                )
            else:
                run = GpuRun(
                    tree, entry.subject, rules, models, model, entry.known_limits, progress
                )
            for kind in request.machines:
                if isinstance(outcome := run.on(kind, request), str):
                    not_run[kind] = outcome.replace("the build machine", "this machine")
                else:
                    records += outcome
        for record in records if request.only is None else ():
            write_atomically(release_dir.folder / evidence_file(record), record.model_dump_json())
        return Verdict(entry.variant, records, not_run)
