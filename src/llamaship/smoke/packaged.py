"""The gate on a GPU machine, from a release's files alone."""

import shutil
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from llamaship.cache import Cache, digest, file_hash, write_atomically
from llamaship.config.document import read_limited
from llamaship.errors import InputError, ShipError
from llamaship.evidence import Record, Subject, Verdict, evidence_file
from llamaship.package.dist import MANIFEST, archive_name
from llamaship.report.summary import Summary
from llamaship.smoke.canaries.flock import Flock, hatch_from_pools
from llamaship.smoke.gpu_run import GpuRun
from llamaship.smoke.request import Request, nothing_ran
from llamaship.smoke.rules import Rules, gate_code
from llamaship.stage import write_files

_RULES, _POOLS, _MODEL = "gate/rules.json", "gate/pools.npz", "gate/model.gguf"


class _File(BaseModel):
    name: str
    sha256: str


class _Variant(BaseModel):
    platform: str
    variant: str
    backend: str = "cpu"
    core: str
    module: str
    gate_rules: str = ""
    known_limits: dict[str, str] = {}


class _Manifest(BaseModel):
    format_version: Literal[1]
    name: str
    version: str
    commit: str
    variants: list[_Variant]
    files: list[_File]


def write_kit(dist: Path, rules: Rules, flock: Flock, real_model: Path) -> None:
    """What the gate needs beside the archives. The canaries are made anew from the pools."""
    write_atomically(dist / _RULES, rules.model_dump_json())
    shutil.copyfile(flock.pools, dist / _POOLS)
    shutil.copyfile(real_model, dist / _MODEL)


class PackagedGate:
    def __init__(self, dist: Path, cache: Cache) -> None:
        self._dist, self._cache = dist, cache
        try:
            self._manifest = _Manifest.model_validate_json(read_limited(dist / MANIFEST))
        except ValidationError:
            raise InputError(f"{dist / MANIFEST} is damaged or not llamaship's") from None
        self._hashes = {file.name: file.sha256 for file in self._manifest.files}

    def run(self, names: Sequence[str], request: Request) -> Summary:
        """Adds each whole run's record to the release's evidence/, and changes no other file."""
        manifest = self._manifest
        packed = {entry.variant: entry for entry in manifest.variants if entry.backend != "cpu"}
        if not packed or set(names) - packed.keys():
            held = ", ".join(packed) or "none"
            raise InputError(f"the GPU variants of the release in {self._dist} are: {held}")
        chosen = [packed[name] for name in dict.fromkeys(names)] or [
            entry for entry in packed.values() if (self._dist / self._archive(entry)).exists()
        ]
        rules = Rules.model_validate_json(self._verified(_RULES).read_bytes())
        if rules.code != gate_code():
            raise InputError(
                "this release was made by another version of llamaship's gate, and would not "
                "count the record; install the llamaship that made it"
            )
        if request.only is None:
            # Found out before the run, not after it.
            (self._dist / "evidence").mkdir(exist_ok=True)
            tempfile.TemporaryFile(dir=self._dist / "evidence").close()
        verdicts = [self._judge(entry, rules, request) for entry in chosen or packed.values()]
        if not any(verdict.records for verdict in verdicts):
            raise nothing_ran([why for verdict in verdicts for why in verdict.not_run.values()])
        platform = manifest.variants[0].platform
        return Summary(manifest.name, manifest.version, platform, manifest.commit, verdicts, {})

    def _judge(self, entry: _Variant, rules: Rules, request: Request) -> Verdict:
        subject = Subject(
            check="smoke",
            variant=entry.variant,
            core=entry.core,
            module=entry.module,
            rules=entry.gate_rules,
        )
        model = self._verified(_MODEL) if (self._dist / _MODEL).exists() else None
        archives = list(map(self._verified, self._archives(entry)))
        pools = self._verified(_POOLS)
        flock = hatch_from_pools(pools, digest(self._hashes[_POOLS], rules.code), self._cache)
        records: list[Record] = []
        not_run = {}
        (self._cache.root / "stages").mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._cache.root / "stages") as tree:
            for archive in archives:
                _unpack(archive, Path(tree))
            run = GpuRun(
                Path(tree), subject, rules, flock, model, entry.known_limits, self._cache.progress
            )
            for kind in request.machines:
                if isinstance(outcome := run.on(kind, request), str):
                    not_run[kind] = outcome
                else:
                    records += outcome
        for record in records if request.only is None else ():
            write_atomically(self._dist / evidence_file(record), record.model_dump_json())
        return Verdict(entry.variant, records, not_run)

    def _archives(self, gpu: _Variant) -> Iterator[str]:
        """One CPU module that runs there is enough, so the others need not have been brought."""
        manifest = self._manifest
        yield archive_name(manifest.name, manifest.version, gpu.platform, "core")
        yield self._archive(gpu)
        for entry in manifest.variants:
            if entry.backend == "cpu" and (self._dist / self._archive(entry)).exists():
                yield self._archive(entry)

    def _archive(self, entry: _Variant) -> str:
        part = f"{'cpu' if entry.backend == 'cpu' else 'gpu'}-{entry.variant}"
        return archive_name(self._manifest.name, self._manifest.version, entry.platform, part)

    def _verified(self, name: str) -> Path:
        path = self._dist / name
        if not path.is_file():
            raise InputError(f"there is no {path}; copy it from the release")
        if file_hash(path) != self._hashes.get(name):
            raise ShipError(f"{path} is not the file that {MANIFEST} lists; copy it again")
        return path


def _unpack(archive: Path, tree: Path) -> None:
    with tarfile.open(archive) as packed:
        members = [(m.name, packed.extractfile(m)) for m in packed if m.isfile()]
        if any(Path(name).is_absolute() or ".." in Path(name).parts for name, _ in members):
            raise ShipError(f"{archive} holds a path that leads out of its folder")
        write_files(tree, {name: file.read() for name, file in members if file})
