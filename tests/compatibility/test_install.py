"""Today's `install`, on a folder that the released loader fetched."""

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


def test_only_its_own_loader_says_which_gpu_it_needs(install):
    install(LLAMA_RUNTIME_GPU="", status=1)
