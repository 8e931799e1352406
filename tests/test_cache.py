import errno
import itertools
import json
import multiprocessing
import os
import signal
import sys
import time
from pathlib import Path

import pytest

from llamaship.cache import Cache, file_hash
from llamaship.errors import ShipError
from llamaship.package.dist import replacing
from llamaship.process import run_logged
from llamaship.progress import Progress

FORK = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache", Progress())


def fill(folder):
    (folder / "file").write_text("whole")


def in_processes(*targets):
    processes = [FORK.Process(target=target) for target in targets]
    for process in processes:
        process.start()
    for process in processes:
        process.join(30)
    return [process.exitcode for process in processes]


def die():
    os.kill(os.getpid(), signal.SIGKILL)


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


def release(tmp_path, name, then=lambda: None):
    with replacing(tmp_path / "dist", {}, tmp_path / "locks", Progress()) as new:
        (new / name).write_text(name)
        then()


def released(tmp_path):
    files = json.loads((tmp_path / "dist" / "manifest.json").read_text())["files"]
    for file in files:
        path = tmp_path / "dist" / file["name"]
        assert (file["size"], file["sha256"]) == (path.stat().st_size, file_hash(path))
    return [file["name"] for file in files]


def test_a_release_replaces_the_last_and_keeps_the_users_files(tmp_path):
    release(tmp_path, "old.whl")
    (tmp_path / "dist" / "notes.txt").write_text("mine")
    release(tmp_path, "new.whl")
    assert released(tmp_path) == ["new.whl"]
    assert sorted(os.listdir(tmp_path / "dist")) == ["manifest.json", "new.whl", "notes.txt"]


def test_a_killed_release_leaves_the_last_one_whole(tmp_path):
    release(tmp_path, "old.whl")
    assert in_processes(lambda: release(tmp_path, "half.whl", die)) == [-signal.SIGKILL]
    assert released(tmp_path) == ["old.whl"]
    release(tmp_path, "new.whl")
    assert released(tmp_path) == ["new.whl"]


@pytest.mark.parametrize("survived", range(4))
def test_a_release_killed_while_swapping_is_whole_or_has_no_manifest(tmp_path, survived):
    def swap():
        calls, real = itertools.count(), Path.replace
        Path.replace = lambda *paths: real(*paths) if next(calls) < survived else die()
        release(tmp_path, "half.whl")

    release(tmp_path, "old.whl")
    assert in_processes(swap) == [-signal.SIGKILL]
    assert not (tmp_path / "dist" / "manifest.json").exists() or released(tmp_path) == ["old.whl"]
    release(tmp_path, "new.whl")
    assert sorted(path.name for path in tmp_path.glob("dist/[!.]*")) == ["manifest.json", "new.whl"]


def test_another_programs_manifest_is_not_overwritten(tmp_path):
    (tmp_path / "dist").mkdir()
    (tmp_path / "dist" / "manifest.json").write_text('{"name": "my app"}')
    with pytest.raises(ShipError, match="not llamaship's"):
        release(tmp_path, "new.whl")
    assert os.listdir(tmp_path / "dist") == ["manifest.json"]


def test_releases_at_once_do_not_mix(tmp_path):
    runs = [lambda n=name: release(tmp_path, n, lambda: time.sleep(0.1)) for name in "abc"]
    assert in_processes(*runs) == [0, 0, 0]
    assert sorted(os.listdir(tmp_path / "dist")) == [*released(tmp_path), "manifest.json"]
    assert len(released(tmp_path)) == 1


def test_a_failure_shows_the_relevant_lines_and_logs_all(tmp_path):
    code = "print('fine\\n' * 500 + 'a.c:1: error: boom\\n' + 'later\\n' * 500); exit(1)"
    with pytest.raises(ShipError, match=r"a\.c:1: error: boom") as caught:
        run_logged("Compiling", [sys.executable, "-c", code], tmp_path / "log")
    assert len(str(caught.value).splitlines()) < 10
    assert len((tmp_path / "log").read_text().splitlines()) > 1000
