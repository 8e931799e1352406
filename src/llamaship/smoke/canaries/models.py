"""All canaries with their expected output, made once for each core and kept in the cache."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llamaship.artifacts.component import Component
from llamaship.cache import Cache, digest, file_hash, folder_hashes
from llamaship.errors import ShipError
from llamaship.smoke import thresholds
from llamaship.smoke.canaries.arithmetic import Arithmetic
from llamaship.smoke.canaries.catalogue import LONGEST, WEIGHT_TYPES, Canary, WeightType, canaries
from llamaship.smoke.canaries.conformer import write_conformer
from llamaship.smoke.canaries.forward import Expected, forward
from llamaship.smoke.canaries.packed_pools import unpack
from llamaship.smoke.canaries.quantisation import list_types, make_pools
from llamaship.smoke.canaries.selftest_data import write_selftest
from llamaship.smoke.canaries.vision import write_text_model, write_vision
from llamaship.smoke.canaries.weights import (
    Pick,
    Pool,
    generator,
    pick_blocks,
    true_values,
    write_canary,
)

HALF_MAX = 65504
_POOLS = "pools.npz"
# A shift drops this part of the first 72 tokens.
SHIFT_KEEP = 4
SHIFT_DROP = 28


def sequence(name: str) -> NDArray[np.integer]:
    if name == "shifted":
        return np.delete(sequence("main")[:96], slice(SHIFT_KEEP, SHIFT_KEEP + SHIFT_DROP))
    return generator(name).randint(0, 512, LONGEST if name == "main" else 48)


@dataclass(frozen=True)
class TestModels:
    folder: Path
    # Every type that the core has, whether or not it has a canary.
    types: dict[str, WeightType]

    @property
    def conformer(self) -> Path:
        return self.folder / "conformer.gguf"

    @property
    def vision(self) -> Path:
        return self.folder / "vision.gguf"

    @property
    def vision_text(self) -> Path:
        return self.folder / "vision-text.gguf"

    @property
    def vision_output(self) -> Path:
        return self.folder / "vision.npy"

    @property
    def pools(self) -> Path:
        return self.folder / _POOLS

    @property
    def selftest(self) -> Path:
        return self.folder / "selftest.bin"

    def model(self, canary: Canary) -> Path:
        return self.folder / f"{canary.name}.gguf"

    def expected(self, canary: Canary, tokens: str) -> Expected:
        with np.load(self.folder / f"{canary.name}.{tokens}.npz") as stored:
            return Expected(**stored)

    def modelled(
        self, canary: Canary, tokens: str, batches: Sequence[int], arithmetic: Arithmetic
    ) -> Expected:
        """For the start of those tokens, computed in that way."""
        pool = self.pool(canary.weight_type)
        tensors = true_values(canary, pool, pick_blocks(canary, pool, _picker(canary, pool)))
        with np.errstate(invalid="ignore"):
            return forward(canary, tensors, sequence(tokens)[: sum(batches)], arithmetic, batches)

    def pool(self, name: str) -> Pool:
        with np.load(self.pools) as stored:
            return Pool(self.types[name], stored[f"{name}.blocks"], stored[f"{name}.values"])


def make_models(
    core: Component, runner_name: str, tree: str, source: Callable[[], Path], cache: Cache
) -> TestModels:
    def quantise(file: Path) -> None:
        runner = core.files[runner_name].path
        types = list_types(runner)
        pools = make_pools(runner, types, source())
        arrays: dict[str, Any] = {"types": json.dumps(list(map(asdict, types.values())))}
        for name, pool in pools.items():
            arrays |= {f"{name}.blocks": pool.blocks, f"{name}.values": pool.values}
        np.savez_compressed(file, **arrays)

    quantiser = [file.sha256 for name, file in core.binaries.items() if "ggml-base" in name]
    code = folder_hashes(Path(__file__).parent, "*.py"), file_hash(Path(thresholds.__file__))
    return _make_all(digest(tree, quantiser, code), quantise, cache)


def models_from_pools(packed: Path, key: str, cache: Cache) -> TestModels:
    """From a test bundle's pools, where the pinned source is not at hand."""
    return _make_all(key, lambda file: unpack(packed, file), cache)


def _make_all(key: str, write_pools: Callable[[Path], object], cache: Cache) -> TestModels:
    def make(folder: Path) -> None:
        with cache.progress.task("make the canaries") as advance:
            write_pools(folder / _POOLS)
            models = _open(folder)
            pools = {name: models.pool(name) for name in WEIGHT_TYPES if name in models.types}
            wanted = canaries(models.types)
            for done, canary in enumerate(wanted):
                _make(models, canary, pools[canary.weight_type])
                advance(done, len(wanted))
            write_conformer(models.conformer)
            np.save(models.vision_output, write_vision(models.vision))
            write_text_model(models.vision_text)
            write_selftest(models.selftest, pools)

    return _open(cache.entry("canaries", key[:16], make))


def _open(folder: Path) -> TestModels:
    with np.load(folder / _POOLS) as stored:
        types = json.loads(stored["types"].item())
    return TestModels(folder, {kind["name"]: WeightType(**kind) for kind in types})


def _picker(canary: Canary, pool: Pool) -> Pick:
    random = generator(f"{canary.name} blocks")
    return lambda count: random.randint(0, len(pool.blocks), count)


def _make(models: TestModels, canary: Canary, pool: Pool) -> None:
    tensors = write_canary(models.model(canary), canary, pool, _picker(canary, pool))
    tensors = {name: values.astype(np.float64) for name, values in tensors.items()}
    for name in ("main", "second", "shifted"):
        logits, states, clear, peak = forward(canary, tensors, sequence(name))
        if canary.family == "loud" and peak <= HALF_MAX:
            raise ShipError(f"{canary.name} peaks at {peak:.0f}, within half precision's range")
        np.savez(
            models.folder / f"{canary.name}.{name}.npz",
            logits=logits.astype(np.float32),
            states=states[:72].astype(np.float32),
            clear=clear,
            peak_activation=peak,
        )
