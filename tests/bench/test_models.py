"""Which models are timed, what they hold, and the work that is counted for a token."""

import gguf
import pytest

from llamaship.bench import generated
from llamaship.bench.contestant import Contestant
from llamaship.bench.models import Model, choose, quantised
from llamaship.cache import Cache
from llamaship.progress import Progress
from llamaship.smoke.canaries.catalogue import Canary

SMALL = Canary("experts", "f16", layers=2, width=256, kv_heads=2, hidden=256, experts=16)


@pytest.mark.parametrize(
    ("names", "types", "short", "expected"),
    [
        ([], ["Q2_K", "MXFP4", "Q2_K"], False, "wide Q2_K, wide MXFP4"),
        (["experts", "real"], ["Q5_0"], True, "experts Q5_0, real Q5_0"),
        (["real"], [], True, "real Q4_0, real Q4_K_M, real Q8_0"),
        ([], [], True, "wide Q4_0, wide Q4_K_M, wide Q8_0, wide IQ4_XS, wide Q6_K, experts Q4_K_M"),
    ],
)
def test_the_choice(names, types, short, expected):
    assert ", ".join(map(" ".join, choose(names, types, short=short))) == expected


def test_only_the_work_that_is_done_counts(tmp_path):
    generated.write_model(tmp_path / "small.gguf", SMALL)
    model = Model("small", "F16", tmp_path / "small.gguf")
    attention = 2 * 256 * 256 + 2 * 128 * 256
    expert, router, output = 3 * 256 * 256, 16 * 256, 512 * 256
    feed_forward = 8 * expert + router
    # Routers are in F32.
    assert model.bytes_a_token == 2 * (2 * (attention + 8 * expert + 2 * router) + output)
    assert model.bytes_read == 2 * (2 * (attention + 16 * expert + 2 * router) + output)
    assert model.products_a_token(64) == 2 * attention + feed_forward + (feed_forward + output) / 64


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("Q4_K_M", {"Q4_K", "Q6_K"}), ("Q5_0", {"Q5_0", "Q6_K"}), ("MXFP4", {"MXFP4"})],
)
def test_a_model_holds_its_type(installed, tmp_path, monkeypatch, kind, expected):
    monkeypatch.setitem(generated.SHAPES, "experts", SMALL)
    lib = installed / "lib"
    ours = Contestant("ours", "", lib / "libllama.so", lib / "libggml.so", modules=())
    path = quantised("experts", kind, None, ours, "tree", Cache(tmp_path, Progress()))
    assert {t.tensor_type.name for t in gguf.GGUFReader(path).tensors} == {"F32", *expected}
