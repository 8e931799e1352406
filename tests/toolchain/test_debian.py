"""Debian's packages, from a mirror on loopback."""

import functools
import hashlib
import http.server
import lzma
import os
import shutil
import tarfile
import threading
from urllib.parse import urlsplit

import pytest
import requests

from llamaship.config.pins import Debian, LockedDeb
from llamaship.errors import InputError, ShipError
from llamaship.toolchain import debian


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    (tmp_path / "mirror").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("LLAMASHIP_DEBIAN_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / "mirror"
        server.shutdown()


def test_debians_packages_are_locked_and_checked_by_hash(mirror, tmp_path):
    (mirror / "pool").mkdir()
    (mirror / "pool" / "tool_1~2_amd64.deb").write_bytes(b"another package")
    wanted = hashlib.sha256(b"the package").hexdigest()
    index = f"Package: tool\nFilename: pool/tool_1~2_amd64.deb\nSHA256: {wanted}\n\n"
    for component in ("main", "non-free"):
        (folder := mirror / "dists" / "x" / component / "binary-amd64").mkdir(parents=True)
        (folder / "Packages.xz").write_bytes(lzma.compress(index.encode()))
    (mirror / "dists/x/Release").write_text("Suite: x\nDate: Fri, 30 Oct 2026 20:08:01 UTC\n")
    pin = debian.solve(Debian(suite="x", names=("tool",), toolkit={}))
    assert pin.snapshot == "20261031T020801Z"
    with pytest.raises(ShipError, match=f"but the pin says {wanted}"):
        debian.install(pin, tmp_path / "cuda", lambda *_: None)
    with pytest.raises(InputError, match="has no package other"):
        debian.solve(pin.model_copy(update={"names": ("other",)}))


def test_a_file_that_debian_has_replaced_comes_from_its_snapshots(mirror, tmp_path, monkeypatch):
    (tmp_path / "tool.h").write_text("old")
    with tarfile.open(tmp_path / "data.tar", "w") as data:
        data.add(tmp_path / "tool.h", "tool.h")
    (kept := mirror / "archive/20260101T000000Z/pool/tool.deb").parent.mkdir(parents=True)
    kept.write_bytes(b"!<arch>\n" + b"data.tar".ljust(60) + (tmp_path / "data.tar").read_bytes())
    package = LockedDeb(file="pool/tool.deb", sha256=hashlib.sha256(kept.read_bytes()).hexdigest())
    pin = Debian(suite="x", names=("tool",), toolkit={"include": ("*.h",)}, packages=(package,))
    monkeypatch.setenv(
        "LLAMASHIP_DEBIAN_SNAPSHOTS", os.environ["LLAMASHIP_DEBIAN_MIRROR"] + "archive"
    )
    with pytest.raises(ShipError, match="404"):
        debian.install(pin, tmp_path / "out", lambda *_: None)
    pin = pin.model_copy(update={"snapshot": "20260101T000000Z"})
    debian.install(pin, tmp_path / "out", lambda *_: None)
    assert (tmp_path / "out/include/tool.h").read_text() == "old"


def test_a_machine_without_debians_apt_gets_debians_own_mirror(monkeypatch, tmp_path):
    asked = []

    def refuse(url, **_):
        asked.append(urlsplit(url))
        raise requests.ConnectionError("this test downloads nothing")

    monkeypatch.delenv("LLAMASHIP_DEBIAN_MIRROR", raising=False)
    monkeypatch.setattr(requests, "get", refuse)
    # As Ubuntu's answers, whose sources all have another label.
    (tmp_path / "apt-get").symlink_to(shutil.which("true"))
    monkeypatch.setenv("PATH", str(tmp_path))
    package = LockedDeb(file="pool/non-free/t/tool.deb", sha256="0" * 64)
    pin = Debian(suite="x", names=("tool",), toolkit={}, packages=(package,))
    with pytest.raises(ShipError, match=r"cannot download tool\.deb"):
        debian.install(pin, tmp_path / "cuda", lambda *_: None)
    (url,) = asked
    assert (url.scheme, url.hostname.split(".")[-2]) == ("https", "debian")
    assert url.path == "/debian/pool/non-free/t/tool.deb"
