import json

import gguf
import numpy as np
import pytest

from llamaship.errors import InputError
from llamaship.smoke.canaries.packed_pools import pack, unpack

pytestmark = pytest.mark.unit


@pytest.fixture
def pools(tmp_path):
    """A block of Q8_0 is a scale in half precision and 32 signed bytes."""
    codes = np.random.RandomState(1).randint(-127, 128, (2000, 32)).astype(np.int8)
    scales = np.random.RandomState(2).uniform(0.1, 1, (2000, 1)).astype("<f2")
    blocks = np.hstack([scales.view(np.uint8), codes.view(np.uint8)])
    values = scales.astype(np.float32) * codes
    numbers = {"q8_0": 8, "read_otherwise": 8, "too_new": 200, "without_pool": 1}
    arrays = {
        "types": json.dumps([{"name": name, "number": n} for name, n in numbers.items()]),
        "q8_0.blocks": blocks,
        "q8_0.values": values,
        "read_otherwise.blocks": blocks[:4],
        "read_otherwise.values": -values[:4],
        "too_new.blocks": blocks[:4],
        "too_new.values": values[:4],
    }
    np.savez_compressed(tmp_path / "pools.npz", **arrays)
    pack(tmp_path / "pools.npz", tmp_path / "packed.npz")
    return arrays


def test_every_value_comes_back_from_a_smaller_file(pools, tmp_path):
    unpack(tmp_path / "packed.npz", tmp_path / "back.npz")
    with np.load(tmp_path / "back.npz") as back:
        assert set(back) == set(pools)
        for name, array in pools.items():
            np.testing.assert_array_equal(back[name], array, strict=True)
    assert (tmp_path / "packed.npz").stat().st_size < (tmp_path / "pools.npz").stat().st_size / 3


def test_a_gguf_that_reads_a_type_differently_is_refused(pools, tmp_path, monkeypatch):
    real = gguf.dequantize
    monkeypatch.setattr(gguf, "dequantize", lambda *arguments: real(*arguments) * 2)
    with pytest.raises(InputError, match="reads q8_0 differently"):
        unpack(tmp_path / "packed.npz", tmp_path / "back.npz")
