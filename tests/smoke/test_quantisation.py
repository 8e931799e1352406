import numpy as np
import pytest

from llamaship.smoke.canaries.catalogue import WeightType
from llamaship.smoke.canaries.quantisation import _pinned_quants, scaled_levels


@pytest.mark.parametrize("name", ["q1_0", "q2_0"])
def test_the_fallback_dequantises_as_the_pinned_gguf_py_does(pipeline, name):
    quants = _pinned_quants(pipeline.builder.source())
    theirs = getattr(quants, name.upper(), None)
    if theirs is None:
        pytest.skip(f"this pin's gguf-py has no {name} to compare with")
    kind = WeightType(name, theirs.qtype.value, theirs.block_size, theirs.type_size)
    random = np.random.default_rng(0)
    blocks = random.integers(0, 256, (256, kind.block_bytes), np.uint8)
    blocks[:, :2] = random.normal(size=(256, 1)).astype("<f2").view(np.uint8)
    rows = blocks.reshape(64, -1)
    expected = quants.dequantize(rows, theirs.qtype)
    np.testing.assert_array_equal(scaled_levels(rows, kind), expected, strict=True)
