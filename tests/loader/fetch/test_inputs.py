"""What `fetch` parses: its arguments, a site's address and JSON, and archives."""

import contextlib
import copy
import errno
import gzip
import hashlib
import io
import json
import nturl2path
import os
import tarfile
import tempfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.request import Request

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from llamaship.loader._cli.arguments import parse
from llamaship.loader._errors import FetchError, UsageError
from llamaship.loader._fetch import connection
from llamaship.loader._fetch.access import Access
from llamaship.loader._fetch.connection import PassingError
from llamaship.loader._fetch.download import Store, read_whole, retried
from llamaship.loader._fetch.parts import FetchOptions, fetch
from llamaship.loader._fetch.replacing import replacing
from llamaship.loader._fetch.site import Site, site_url
from llamaship.loader._fetch.unpack import unpack
from llamaship.loader._messages.terminal import printable

# With no colon, no text is an address on the web.
TEXT = st.text(st.characters(exclude_characters=":"))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


def listed(name, data):
    return {"name": name, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}


def tar(files):
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    members = {"components/core.json": json.dumps({"files": hashes}).encode(), **files}
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as packed:
        for name, data in members.items():
            (info := tarfile.TarInfo(name)).size = len(data)
            packed.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def unpacked(data):
    """All that is written anywhere near, or None if the archive is refused."""
    with tempfile.TemporaryDirectory() as scratch:
        (tree := Path(scratch, *"abcdefgh")).mkdir(parents=True)
        (archive := Path(scratch, "archive")).write_bytes(gzip.compress(data))
        part, refused = {"part": "core", "archive": "a", "unpacked_size": len(data)}, False
        try:
            unpack(str(archive), part, str(tree))
        except FetchError:
            refused = True
        files = [p for p in Path(scratch).rglob("*") if not p.is_dir() and p != archive]
        found = {path.relative_to(tree).as_posix(): path.read_bytes() for path in files}
        return None if refused else {n: d for n, d in found.items() if "core.json" not in n}


@pytest.mark.parametrize("end", ["", "/", "/simple", "/simple/", "/releases.json", "/index.html"])
def test_any_usual_address_of_a_site_leads_to_it(end):
    assert site_url(f" https://site.test:8/a b{end}") == "https://site.test:8/a%20b"


def test_a_windows_share_is_spelled_as_urllib_opens_it(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    url = site_url("file://server/share/site/")
    assert (url, site_url(url)) == ("file:////server/share/site",) * 2
    assert nturl2path.url2pathname(Request(url).selector) == r"\\server\share\site"


def test_a_read_only_folder_of_the_users_is_kept_and_blocks_no_later_fetch():
    def fetch_twice(root):
        (models := root / "runtime" / "models").mkdir(parents=True)
        (models / "mine").write_text("mine")
        models.chmod(0o555)
        for name in ("first", "second"):
            with replacing(str(models.parent)) as new:
                Path(new, name).touch()
        assert (models.stat().st_mode & 0o777, (models / "mine").read_text()) == (0o555, "mine")
        assert [path.name for path in root.iterdir() if path.is_dir()] == ["runtime"]

    # No mode stops root.
    me = os.geteuid()
    os.seteuid(me or 65534)
    try:
        with tempfile.TemporaryDirectory() as root:
            fetch_twice(Path(root))
    finally:
        os.seteuid(me)


@pytest.mark.parametrize(
    "text",
    ["site.test", "ftp://a", "http://", "http://[", "http://a:b", "http://u:p@a", "http://a?b"],
)
def test_other_addresses_are_refused(text):
    with pytest.raises(UsageError):
        site_url(text)


@given(st.sampled_from(["http://", "https://a/", "file:///", ""]), st.text())
@example("https://a/", "\udc80")
def test_an_address_is_refused_or_plain(start, rest):
    with contextlib.suppress(UsageError):
        url = site_url(start + rest)
        assert url.startswith(("http://", "https://", "file://")) and "?" not in url


@pytest.mark.parametrize("more", [["--to", " "], ["--version", ""], ["--retries", "-1"]])
def test_an_empty_or_negative_argument_is_refused(more, capsys):
    with pytest.raises(SystemExit, match="2"):
        parse(["fetch", "--from", "a", "--to", "b", *more])
    assert f"argument {more[0]}" in capsys.readouterr().err


@given(st.text())
def test_a_sites_text_cannot_steer_the_terminal(text):
    assert printable(text).replace("\n", "").isprintable()


@given(st.lists(st.sampled_from(["a", "lib", "..", ".", "/", "\\", ":", " ", "é"]), max_size=7))
@example(["lib", "/", "a"])
def test_a_member_lands_under_its_own_name_or_not_at_all(pieces):
    files = {"x" * (pieces[:1] == ["/"]) + "".join(pieces): b"content"}
    assert unpacked(tar(files)) in (None, files)


@given(st.integers(0, 3), st.integers(0, 160), st.binary(min_size=1, max_size=12))
@example(2, 124, b"\xff" * 12)
@example(2, 156, b"x")
@example(2, 156, b"S")
@example(2, 156, b"L")
def test_a_changed_header_gives_the_same_files_or_a_refusal(block, offset, change):
    files = {"lib/a": b"content"}
    data, start = bytearray(tar(files)), block * 512
    assert unpacked(data) == files
    data[start + offset : start + offset + len(change)] = change
    if block % 2 == 0:
        data[start + 148 : start + 156] = b" " * 8
        data[start + 148 : start + 156] = b"%06o\0 " % sum(data[start : start + 512])
    assert unpacked(data) in (None, files)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def changed(document, path, value):
    holder = parent = [copy.deepcopy(document)]
    *way, last = (0, *path)
    for key in way:
        parent = parent[key]
    parent[last] = value
    return json.dumps(holder[0]).encode()


ARCHIVE = gzip.compress(tar({"lib/a": b"content"}))
FACTS = {"name": "llama-runtime", "version": "1", "commit": "a" * 40}
PART = {"platform": "p", "part": "core", "archive": "a", "unpacked_size": 10240}
PART["descriptor"] = {"kind": "core", "roles": {"runner": "lib/a"}}
MANIFEST = {"format_version": 1, **FACTS, "parts": [PART], "files": [listed("a", ARCHIVE)]}
RELEASE = FACTS | {"prerelease": False, "binding": "2", "assets": None, "yanked": None}


@settings(max_examples=10)
@given(JSON)
@example(float("nan"))
@example(10**400)
@example("\0")
@example(None)
@example([])
@example({})
def test_any_value_anywhere_in_a_sites_json_is_refused_or_harmless(value):
    def index(manifest):
        release = RELEASE | {"manifest": listed("manifest.json", manifest)}
        return {"format_version": 1, "releases": [release]}

    good = json.dumps(MANIFEST).encode()
    cases = [(changed(index(good), path, value), good) for path in places(index(good))]
    for manifest in [*(changed(MANIFEST, path, value) for path in places(MANIFEST)), good]:
        cases.append((json.dumps(index(manifest)).encode(), manifest))
    with tempfile.TemporaryDirectory() as scratch:
        (home := Path(scratch, "releases", "llama-runtime", "1")).mkdir(parents=True)
        (home / "a").write_bytes(ARCHIVE)
        for releases, manifest in cases:
            Path(scratch, "releases.json").write_bytes(releases)
            (home / "manifest.json").write_bytes(manifest)
            site = Site(scratch, Store(f"{scratch}/cache", offline=False, retries=0))
            with contextlib.suppress(FetchError):
                fetch(site, FetchOptions(platform="p"), f"{scratch}/runtime")
        assert Path(scratch, "runtime", "lib", "a").read_bytes() == b"content"


def test_pauses_double_up_to_a_minute(monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)

    def attempt():
        raise PassingError("busy", 9999 * (len(pauses) == 1))

    with pytest.raises(PassingError):
        retried(attempt, 9)
    assert pauses == [0.5, 60, 2, 4, 8, 16, 32, 60, 60]


def test_a_server_that_says_nothing_is_given_up(monkeypatch):
    monkeypatch.setattr(connection, "_TIME_LIMIT", 0.05)
    monkeypatch.setenv("no_proxy", "*")
    with (
        HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as never_accepting,
        pytest.raises(PassingError, match="timed out"),
    ):
        url = f"http://127.0.0.1:{never_accepting.server_port}/"
        read_whole(url, 9, Access(url))


def test_a_users_own_copies_beside_the_folder_are_kept(tmp_path):
    copies = [tmp_path / name / "mine" for name in (".runtime.old", ".runtime.new")]
    for file in copies:
        file.parent.mkdir()
        file.write_text("mine")
    for name in ("first", "second"):
        with replacing(str(tmp_path / "runtime")) as tree:
            Path(tree, name).touch()
    assert [file.read_text() for file in copies] == ["mine", "mine"]


@pytest.mark.parametrize("number", [errno.EXDEV, errno.EPERM])
def test_a_users_file_that_cannot_be_linked(tmp_path, monkeypatch, number):
    """It is copied where there are no hard links. On a mounted volume, it is left alone."""

    def stand_in_link(*_, **__):
        raise OSError(number, os.strerror(number))

    (mine := tmp_path / "runtime" / "models" / "mine").parent.mkdir(parents=True)
    mine.write_text("mine")
    monkeypatch.setattr(os, "link", stand_in_link)
    mounted = number == errno.EXDEV
    outcome = pytest.raises(FetchError, match="is mounted") if mounted else contextlib.nullcontext()
    with outcome, replacing(str(tmp_path / "runtime")) as tree:
        Path(tree, "new").touch()
    assert mine.read_text() == "mine" and (tmp_path / "runtime" / "new").exists() != mounted
