"""A site stays whole whichever write fails, and a damaged one is found out and repaired."""

import itertools
import os
import random
import shutil
import sys

import pytest

from llamaship.cache import folder_hashes
from support.faults import FailingDisk
from support.forking import die, in_processes

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def site(folder, ship, first, tmp_path):
    assert ship("publish", "--dist", first, "--to", tmp_path / "site")[0] == 0
    return tmp_path / "site"


def content(site):
    return {name: sha256 for name, sha256 in folder_hashes(site).items() if name != ".lock"}


def assert_is_whole(site, before, after):
    """Each page is the old one or the new, and none is new before all files are there."""
    now = {name: sha256 for name, sha256 in content(site).items() if not name.startswith(".")}
    assert all(now.get(name) in (before.get(name), after.get(name)) for name in {*now, *before})
    if now != before:
        assert all(now.get(name) == after[name] for name in after if name.startswith("releases/"))


@pytest.mark.parametrize("renames_fail_too", [False, True])
@pytest.mark.parametrize("command", ["publish", "yank"])
def test_each_write_and_rename_in_turn(ship, site, second, tmp_path, command, renames_fail_too):
    words = ["publish", "--dist", second] if command == "publish" else ["yank", "0.1.0"]
    words += ["--to", site]
    original = shutil.copytree(site, tmp_path / "original")
    before = content(site)
    assert ship(*words)[0] == 0
    after = content(site)
    for first_failure in itertools.count():
        shutil.rmtree(site)
        shutil.copytree(original, site)
        with FailingDisk(site, first_failure, renames_fail_too) as disk:
            status, _, errors = ship(*words)
        if not disk.failed:
            break
        assert_is_whole(site, before, after)
        if status:
            assert "No space left" in errors
            assert renames_fail_too or content(site) == before
        if first_failure % 7 == 0:
            assert (ship(*words)[0], content(site)) == (0, after)
    assert first_failure > 20


@pytest.mark.parametrize("renames", [0, 1, 2, 9])
def test_a_killed_run_is_finished_by_the_next(ship, site, second, renames):
    words = "publish", "--dist", second, "--to", site
    before = content(site)

    def killed():
        count = itertools.count()
        sys.addaudithook(lambda event, _: event == "os.rename" and next(count) == renames and die())
        ship(*words)

    assert in_processes(killed) == [-9]
    halfway = shutil.copytree(site, site.with_name("halfway"))
    assert ship(*words)[0] == 0
    assert_is_whole(halfway, before, content(site))
    assert [path.name for path in site.rglob(".*")] == [".lock"]
    assert ship("publish", "--verify", "--to", site)[0] == 0


def test_each_lost_or_damaged_file_is_found_and_restored(ship, site, first):
    whole = content(site)
    assert "The site is whole" in ship("publish", "--verify", "--to", site)[1]
    seeded = random.Random(0)
    for name in whole:
        if seeded.random() < 0.5:
            (site / name).unlink()
        else:
            os.truncate(site / name, seeded.randrange((site / name).stat().st_size - 2))
        status, _, errors = ship("publish", "--verify", "--to", site)
        assert (status, f"  {name} is " in errors) == (1, True)
        assert (ship("publish", "--dist", first, "--to", site)[0], content(site)) == (0, whole)


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda page: bytes(len(page)), id="zeroed"),
        pytest.param(lambda page: bytes(512) + page[512:], id="first block zeroed"),
        pytest.param(lambda page: bytes(65536), id="zeroed and longer"),
        pytest.param(lambda page: b"", id="empty"),
    ],
)
def test_a_wrecked_home_page_is_found_and_restored(ship, site, first, damage):
    (site / "README.md").write_text("mine")
    whole = (site / "index.html").read_bytes()
    (site / "index.html").write_bytes(damage(whole))
    status, _, errors = ship("publish", "--verify", "--to", site)
    assert (status, "  index.html is " in errors) == (1, True)
    assert ship("publish", "--dist", first, "--to", site)[0] == 0
    assert (site / "index.html").read_bytes() == whole


@pytest.mark.parametrize("page", ["<p>mine".encode("utf-16"), bytes(512) + b"<p>the rest of mine"])
def test_someones_own_home_page_with_zeros_stays(ship, site, first, page):
    (site / "index.html").write_bytes(page)
    assert ship("publish", "--dist", first, "--to", site)[0] == 0
    assert (site / "index.html").read_bytes() == page


def test_verifying_writes_nothing(ship, site):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in (site, *site.rglob("*"))}

    (site / ".lock").unlink()
    before = stamps()
    assert ship("publish", "--verify", "--to", site)[0] == 0
    assert stamps() == before


def test_a_moved_site_is_called_moved_and_is_mended_by_publishing(ship, site, first):
    moved = site.rename(site.with_name("moved"))
    status, _, errors = ship("publish", "--verify", "--to", moved)
    assert status == 1
    assert f"latest.txt is not for {moved.as_uri()}, so the site has been moved" in errors
    assert ship("publish", "--dist", first, "--to", moved)[0] == 0
    assert ship("publish", "--verify", "--to", moved)[0] == 0


def test_a_lost_manifest_blocks_no_later_release(ship, site, second):
    next(site.rglob("manifest.json")).unlink()
    assert ship("publish", "--dist", second, "--to", site)[0] == 0
