"""Today's `install`, on a folder that the released loader fetched."""

import json
from pathlib import Path

import pytest

import llamaship
from support.fetching import snapshot


@pytest.fixture
def install(released, loader):
    source = Path(llamaship.__file__).parents[1]
    command = "install", "--from", released / "site"
    return lambda **settings: loader(*command, PYTHONPATH=source, **settings)


def files(released):
    return snapshot(released / "runtime") | {"fetched.json": None}


def test_it_is_repaired_with_each_part(released, install):
    whole = files(released)
    (released / "runtime" / "components" / "tools.json").unlink()
    install()
    assert files(released) == whole


def test_the_card_gets_the_best_variant_that_was_released(released, loader, install):
    runtime = released / "runtime"
    loader("fetch", "--from", released / "site", "--to", runtime, "--variant", "x64")
    core = json.loads((runtime / "components" / "core.json").read_bytes())
    (cu12,) = (offer for offer in core["gpu_offers"] if offer["name"] == "cu12")
    core["gpu_offers"] = [cu12, cu12 | {"name": "better", "extra": "better", "rank": 999}]
    (runtime / "components" / "core.json").write_text(json.dumps(core))
    install(LLAMA_RUNTIME_GPU="")
    parts = json.loads((runtime / "fetched.json").read_bytes())["parts"]
    assert parts == ["core", "cpu-x64", "gpu-cu12"]
