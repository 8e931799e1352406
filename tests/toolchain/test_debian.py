"""Debian's packages, from a mirror on loopback."""

import functools
import hashlib
import http.server
import lzma
import threading

import pytest

from llamaship.config.pins import Debian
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
    pin = Debian(suite="x", names=("tool",), toolkit={})
    pin = pin.model_copy(update={"packages": debian.solve(pin)})
    with pytest.raises(ShipError, match=f"but the pin says {wanted}"):
        debian.install(pin, tmp_path / "cuda", lambda *_: None)
    with pytest.raises(InputError, match="has no package other"):
        debian.solve(pin.model_copy(update={"names": ("other",)}))
