import errno
import os
import shutil
import signal
import time

import pytest

from llamaship.cache import Cache
from llamaship.cache.usage import prune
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


def age(cache, key, days):
    os.utime(cache.root / "kind" / key / ".seal.json", (0, time.time() - days * 86_400))


def kept(cache):
    return sorted(path.name for path in (cache.root / "kind").iterdir() if path.is_dir())


def test_the_least_recently_used_go_first_but_nothing_in_use(cache, monkeypatch):
    def large(folder):
        (folder / "file").write_bytes(bytes(1000))

    for key, days in (("old", 3), ("older", 4), ("used", 5), ("recent", 2)):
        assert in_processes(lambda key=key: cache.entry("kind", key, large)) == [0]
        age(cache, key, days)
    (cache.evidence / "avx2").mkdir(parents=True)
    (cache.evidence / "avx2" / "record.json").write_bytes(bytes(9000))
    cache.entry("kind", "used", pytest.fail)
    monkeypatch.setenv("LLAMASHIP_CACHE_LIMIT", "0.0000035 GB")
    cache.entry("kind", "new", large)
    assert kept(cache) == ["new", "recent", "used"]
    assert in_processes(lambda: prune(cache.root, 0)) == [0]
    assert kept(cache) == ["new", "used"]
    assert (cache.evidence / "avx2" / "record.json").exists()


def test_the_command_shows_and_prunes(cache, ship, monkeypatch):
    monkeypatch.setenv("LLAMASHIP_CACHE", str(cache.root))
    monkeypatch.delenv("LLAMASHIP_CACHE_LIMIT", raising=False)
    assert in_processes(lambda: cache.entry("kind", "key", fill)) == [0]
    assert "their limit is 30.00 GB" in ship("cache")[1]
    assert (ship("cache", "--prune")[0], kept(cache)) == (0, ["key"])
    assert ship("cache", "--prune", "much")[0] == 2
    assert ("Entries removed: 1" in ship("cache", "--prune", "0")[1], kept(cache)) == (True, [])


def test_evidence_outlives_the_cache(cache, tmp_path, monkeypatch):
    monkeypatch.delenv("LLAMASHIP_EVIDENCE")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    old = cache.root / "evidence" / "wrong" / "avx2-1" / "a.json"
    old.parent.mkdir(parents=True)
    old.write_text("{}")
    assert cache.evidence == tmp_path / "data" / "llamaship" / "evidence"
    assert not old.exists()
    shutil.rmtree(cache.root)
    assert (cache.evidence / "wrong" / "avx2-1" / "a.json").read_text() == "{}"
