import errno
import os
import signal
import time

import pytest

from llamaship.cache import Cache
from llamaship.progress import Progress
from support.forking import die, in_processes

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache", Progress())


def fill(folder):
    (folder / "file").write_text("whole")


def test_an_entry_is_made_once(cache):
    cache.entry("kind", "key", fill)
    assert (cache.entry("kind", "key", pytest.fail) / "file").read_text() == "whole"


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
def test_an_interrupted_entry_is_removed(cache, error):
    def half(folder):
        (folder / "half").touch()
        raise error

    with pytest.raises(type(error)):
        cache.entry("kind", "key", half)
    assert not (cache.root / "kind" / "key").exists()


@pytest.mark.parametrize("rehash", [True, False])
def test_a_killed_runs_entry_is_not_trusted(cache, rehash):
    def half(folder):
        (folder / "half").touch()
        die()

    assert in_processes(lambda: cache.entry("kind", "key", half)) == [-signal.SIGKILL]
    folder = cache.entry("kind", "key", fill, rehash=rehash)
    assert [path.name for path in folder.glob("[!.]*")] == ["file"]


def test_a_damaged_entry_is_made_again(cache):
    (cache.entry("kind", "key", fill) / "file").write_text("whale")
    assert (cache.entry("kind", "key", fill) / "file").read_text() == "whole"


def test_runs_at_once_make_an_entry_once(cache, tmp_path):
    def slowly(folder):
        (tmp_path / f"maker-{os.getpid()}").touch()
        time.sleep(0.2)
        fill(folder)

    def use():
        assert (cache.entry("kind", "key", slowly) / "file").read_text() == "whole"

    assert in_processes(use, use, use) == [0, 0, 0]
    assert len(list(tmp_path.glob("maker-*"))) == 1
