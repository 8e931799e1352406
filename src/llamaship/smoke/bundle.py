"""The test bundle: what the gate needs on another machine, beside a release's archives."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.cache import Cache, digest, write_atomically
from llamaship.errors import InputError
from llamaship.smoke.architectures.models import Architectures, load
from llamaship.smoke.canaries.models import TestModels, models_from_pools
from llamaship.smoke.canaries.packed_pools import pack
from llamaship.smoke.commit.plain import Answer, load_answers, save_answers
from llamaship.smoke.rules import Rules, gate_code

RULES = "gate/rules.json"
POOLS = "gate/pools.npz"
ARCHITECTURES = "gate/architectures.npz"
ANSWERS = "gate/answers.zip"
# These two are large, and may be left behind.
TOKENISERS = "gate/tokenisers.zip"
MODEL = "gate/model.gguf"


def operation_tests_file(platform: str) -> str:
    return f"gate/backend-ops-{platform}.bin"


@dataclass(frozen=True)
class TestBundle:
    platform: str
    rules: Rules
    models: TestModels
    architectures: Architectures
    operation_tests: Path | None
    tokenisers: Path | None
    real_model: Path
    # The plain build's, in the cases of each fault that the maintainer has accepted.
    answers: Mapping[str, Answer]

    def write(self, dist: Path) -> None:
        """The canaries are made anew from the pools."""
        write_atomically(dist / RULES, self.rules.model_dump_json())
        pack(self.models.pools, dist / POOLS)
        self.architectures.save(dist / ARCHITECTURES)
        if self.answers:
            save_answers(dist / ANSWERS, self.answers)
        for name, file in {
            operation_tests_file(self.platform): self.operation_tests,
            TOKENISERS: self.tokenisers,
            MODEL: self.real_model,
        }.items():
            if file:
                shutil.copyfile(file, dist / name)


def bundled_file(release: ReleaseDir, name: str) -> Path | None:
    """None if the release never had it, or if it may be left behind and was."""
    left_behind = name in (TOKENISERS, MODEL) and not (release.folder / name).exists()
    return None if left_behind or name not in release.hashes else release.verified(name)


def _required(release: ReleaseDir, name: str) -> Path:
    if name not in release.hashes:
        raise InputError(f"{release.folder} has no gate/; make that release with --with-gate")
    return release.verified(name)


def bundled_rules(release: ReleaseDir) -> Rules:
    return Rules.model_validate_json(_required(release, RULES).read_bytes())


def bundled_answers(release: ReleaseDir) -> dict[str, Answer]:
    file = bundled_file(release, ANSWERS)
    return load_answers(file) if file else {}


def bundled_models(release: ReleaseDir, cache: Cache) -> TestModels:
    pools = _required(release, POOLS)
    return models_from_pools(pools, digest(release.hashes[POOLS], gate_code()), cache)


def bundled_architectures(release: ReleaseDir) -> Architectures:
    return load(_required(release, ARCHITECTURES))
