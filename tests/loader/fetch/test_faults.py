"""Whatever goes wrong in a fetch, the runtime that was there still gives the right text."""

import gzip
import json
import signal
import tarfile
import threading
import time

import pytest

from support.fetching import (
    DIRECT,
    cut,
    endless,
    flipped,
    host,
    snapshot,
    web_page,
)

# The part that is asked for. The runtime that is there has another.
PART, NEW = "cpu-x64", ("--variant", "x64")
ARCHIVE = f"{PART}.tar.gz"


@pytest.fixture
def fetch(fetch, site):
    """With a runtime already in its folder."""
    fetch(site.folder, "--variant", "avx2")
    return fetch


def member(name, kind=tarfile.REGTYPE, data=b"", **facts):
    info = tarfile.TarInfo(name)
    info.type = kind
    for key, value in facts.items():
        setattr(info, key, value)
    return info, data


def test_answers_that_stay_wrong(fetch, site, serve):
    for ending, fault, error in (
        (ARCHIVE, flipped, "has the SHA-256 "),
        (ARCHIVE, web_page, "answered with a web page"),
        (ARCHIVE, endless, "has more than "),
        (ARCHIVE, cut(1000), "ended after 1000 of "),
        ("releases.json", web_page, "is a web page"),
        ("releases.json", cut(10), "was cut"),
        ("releases.json", endless, "is larger than "),
    ):
        url = serve(host(site.folder, ending, fault, fault))
        assert error in fetch.fails(url, *NEW, "--retries", "1").splitlines()[-1]
    assert fetch.generates() == "avx2"


def test_archives_with_more_than_plain_files(fetch, site, tmp_path):
    good, outside = site.members(PART), tmp_path / "outside"
    for bad, error in (
        (member("../../outside"), "not a plain path"),
        (member("lib/../../../outside"), "not a plain path"),
        (member(str(outside)), "not a plain path"),
        (member("lib\\..\\outside"), "not a plain path"),
        (member("lib/link", tarfile.SYMTYPE, linkname=str(outside)), "a link or a special"),
        (member("lib/link", tarfile.LNKTYPE, linkname=next(iter(good))), "a link or a special"),
        (member("lib/pipe", tarfile.FIFOTYPE), "a link or a special"),
        (member("lib/unlisted.so"), "not those that its descriptor lists"),
        (member("components/core.json"), "File exists"),
        (member("lib/long", pax_headers={"comment": "x" * 999_999}), "more than was declared"),
    ):
        site.pack(PART, good, bad)
        said = fetch.fails(site.folder, *NEW)
        assert f"{ARCHIVE} is refused: " in said and error in said
        assert not outside.exists()
    assert fetch.generates() == "avx2"


def test_archives_that_are_not_what_was_declared(fetch, site):
    good, declared = site.members(PART), site.part(PART)["unpacked_size"]
    descriptor, data = f"components/{PART}.json", site.archive(PART).read_bytes()
    # With this limit, a fetch that wrote it all would fail in another way.
    limited = ["prlimit", f"--fsize={30 << 20}"]
    for count, size in ((1, 60 << 20), (60, 1 << 20)):
        site.pack(PART, good | {f"lib/{n}": bytes(size) for n in range(count)})
        site.part(PART)["unpacked_size"] = declared
        site.save()
        assert "more than was declared" in fetch.fails(site.folder, *NEW, prefix=limited)
    for text in (b"[" * 100_000, b"[]", b"{}", b"\xff"):
        site.pack(PART, good | {descriptor: text})
        assert f"{ARCHIVE} is refused" in fetch.fails(site.folder, *NEW)
    site.pack(PART, {name: data for name, data in good.items() if name != descriptor})
    assert f"it has no {descriptor}" in fetch.fails(site.folder, *NEW)
    for bad in (data[: len(data) // 2], b"no gzip", gzip.compress(b"no tar" * 999), b""):
        site.archive(PART).write_bytes(bad)
        site.relist(PART)
        assert f"{ARCHIVE} is refused" in fetch.fails(site.folder, *NEW)
    assert fetch.generates() == "avx2"


def test_damaged_json(fetch, site):
    for text in (b"[" * 100_000, b'{"format_version": 1', b"[]", b'{"format_version": 1}', b"\xff"):
        site.save(text)
        assert "manifest of llama-runtime" in fetch.fails(site.folder, *NEW)
        (site.folder / "releases.json").write_bytes(text)
        assert "releases.json is damaged" in fetch.fails(site.folder, *NEW)
    site.save(json.dumps(site.manifest | {"format_version": 2}).encode())
    assert "has format 2; upgrade llama-runtime" in fetch.fails(site.folder, *NEW)
    site.save(json.dumps(site.manifest | {"version": "7"}).encode())
    assert "is that of another release" in fetch.fails(site.folder, *NEW)
    for size in (float("nan"), 10**400, -1, "1"):
        site.part(PART)["unpacked_size"] = size
        site.save()
        assert "is not a size" in fetch.fails(site.folder, *NEW)
    site.release["yanked"] = "\x1b[2J"
    site.save()
    assert "yanked: \\x1b[2J" in fetch.fails(site.folder, *NEW, "--version", site.home.name)
    assert fetch.generates() == "avx2"


def test_a_full_disk(fetch, site):
    """Without a mount: /dev/full for the download, and a limit on files' size for the unpacking."""
    listed = next(file for file in site.manifest["files"] if file["name"].endswith(ARCHIVE))
    (partial := fetch.cache / f"{listed['sha256']}.part").symlink_to("/dev/full")
    said = fetch.fails(site.folder, *NEW)
    assert f"cannot write {partial}: No space left on device. Make room" in said
    partial.unlink()
    said = fetch.fails(site.folder, *NEW, prefix=["prlimit", "--fsize=100000"])
    assert f"cannot write {fetch.target}: File too large" in said
    site.part(PART)["unpacked_size"] = 10**17
    site.save()
    assert "MB are needed, and less is free" in fetch.fails(site.folder, *NEW)
    assert fetch.generates() == "avx2"


@pytest.mark.parametrize(("number", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_kill_during_a_download(fetch, site, serve, number, status):
    before, over = snapshot(fetch.target), threading.Event()
    server = host(site.folder, ARCHIVE, lambda h, data: (h.give(data, 9999), over.wait(60)))
    # A shell's background job, as the tests may be, passes on that SIGINT is ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    child = fetch.start(url := serve(server), *NEW)
    signal.signal(signal.SIGINT, previous)
    while [path.stat().st_size for path in fetch.cache.glob("*.part")] != [9999]:
        assert child.poll() is None
        time.sleep(0.01)
    child.send_signal(number)
    assert "Traceback" not in child.communicate()[1] and child.returncode == status
    over.set()
    assert snapshot(fetch.target) == before and fetch.generates() == "avx2"
    assert fetch(url, *NEW)["parts"] == ["core", PART]
    assert server.starts() == [0, 9999] and fetch.leftovers() == []


def killed(fetch, site, event, condition, prepare=""):
    """Kills the command just before the first such call into the OS."""
    code = f"""
        import os, sys
        from llama_runtime import _cli
        from llama_runtime._fetch import replacing
        {prepare}
        def watch(event, details):
            if event == {event!r} and {condition}:
                os.kill(os.getpid(), 9)
        sys.addaudithook(watch)
        _cli.main({list(map(str, fetch.arguments(site.folder, *NEW)))})
    """
    assert fetch.user(code, check=False, **DIRECT).returncode == -9


def test_a_kill_while_unpacking_and_while_clearing_up(fetch, site):
    before = snapshot(fetch.target)
    killed(fetch, site, "open", "str(details[0]).endswith('cpu-x64.so')")
    assert snapshot(fetch.target) == before and fetch.generates() == "avx2"
    killed(fetch, site, "os.remove", "str(details[0]).endswith('cpu-avx2.so')")
    assert fetch.generates() == "x64"
    fetch(site.folder, "--variant", "avx2")
    assert snapshot(fetch.target) == before and fetch.leftovers() == []


def test_a_kill_between_two_renames_is_undone_by_the_next_fetch(fetch, site):
    before = snapshot(fetch.target)
    stand_in = "replacing._exchange = lambda *_: False"
    killed(fetch, site, "os.rename", "details[0].endswith('.fetch-new')", stand_in)
    assert not fetch.target.exists()
    site.archive("cpu-avx").unlink()
    assert fetch.run(site.folder, "--variant", "avx", check=False).returncode == 1
    assert snapshot(fetch.target) == before and fetch.generates() == "avx2"


def test_eight_fetches_at_once(fetch, site, serve):
    url, target = serve(server := host(site.folder, ".tar.gz")), fetch.target
    fetch.cache = fetch.cache / "empty"
    folders = [target] * 5 + [target.with_name(name) for name in "abc"]
    children = [
        fetch.start(url, "--to", folder, "--variant", ("x64", "avx")[n % 2])
        for n, folder in enumerate(folders)
    ]
    while any(child.poll() is None for child in children):
        assert (target / "components" / "core.json").exists()
        time.sleep(0.005)
    said = [child.communicate()[1] for child in children]
    assert [child.returncode for child in children] == [0] * 8, said
    assert len(server.starts()) == 3 and fetch.leftovers() == []
    assert snapshot(target) in (snapshot(folders[5]), snapshot(folders[6]))
    assert fetch.generates() in ("x64", "avx")


def test_memory_does_not_grow_with_the_archive(fetch, site, serve, tmp_path):
    arguments = list(map(str, fetch.arguments(serve(site.folder), *NEW)))
    # The peak that wait4 gives starts at the parent's size.
    code = f"""
        from llama_runtime._cli import main
        assert main({arguments}) == 0
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    peaks = {}
    for size in (1, 300):
        site.manifest["parts"].remove(part := site.part(PART))
        site.add_stand_in_part(PART, part["descriptor"], {"lib/large": bytes(size * 10**6)}, 0)
        peaks[size] = int(fetch.user(code, **DIRECT).stdout.split()[-1]) * 1024 / 1e6
        assert (fetch.target / "lib" / "large").stat().st_size == size * 10**6
    for path in [path for path in tmp_path.rglob("*") if path.stat().st_size > 10**8]:
        path.unlink()
    print("Peak memory by the part's size, in MB:", peaks)
    assert peaks[300] < peaks[1] + 3
