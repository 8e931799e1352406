"""One release replaces another in dist/, whole or not at all."""

import itertools
import json
import os
import signal
import time
from pathlib import Path

import pytest

from llamaship.cache import file_hash
from llamaship.errors import ShipError
from llamaship.package.dist import replacing
from llamaship.progress import Progress
from support.forking import die, in_processes

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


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


@pytest.mark.parametrize("survived", range(9))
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
