"""`llamaship upload`, with the real twine and a real index server on loopback."""

import socket
import subprocess
import sys
import time

import pytest

from support.installers import Installer, runtime

pytestmark = pytest.mark.installs


@pytest.fixture
def index(tmp_path, monkeypatch):
    (tmp_path / "packages").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = "-i", "127.0.0.1", "-p", str(port), "-a", ".", "-P", ".", "--disable-fallback"
    command = [sys.executable, "-m", "pypiserver", "run", *options, tmp_path / "packages"]
    for name in ("TWINE_USERNAME", "TWINE_PASSWORD"):
        monkeypatch.setenv(name, "test")
    with subprocess.Popen(command) as server, socket.socket() as client:
        while client.connect_ex(("127.0.0.1", port)):
            assert server.poll() is None
            time.sleep(0.05)
        client.close()
        yield f"http://127.0.0.1:{port}/"
        server.terminate()


def test_a_library_then_needs_no_constraints(folder, ship, first, index, tmp_path):
    status, output, _ = ship("upload", "--dist", first, "--repository-url", index)
    assert status == 0
    assert "which you must own too: llama-runtime-cu11" in output
    arrived = sorted((tmp_path / "packages").iterdir(), key=lambda path: path.stat().st_mtime_ns)
    assert [path.name.partition("-")[0] for path in arrived] == list(runtime("0.1.0"))
    pip = Installer("pip", tmp_path / "venv")
    pip.install(f"{index}simple/", "llama-runtime[cpu]")
    assert pip.versions == runtime("0.1.0")

    arrived[-1].unlink()
    again = "upload", "--dist", first, "--repository-url", index
    assert ship(*again)[0] == 1
    assert (ship(*again, "--start-at", arrived[-1].name)[0], arrived[-1].exists()) == (0, True)


@pytest.mark.parametrize("setting", ["TWINE_REPOSITORY_URL", "TWINE_REPOSITORY"])
def test_twines_own_settings_name_the_index(
    folder, ship, first, index, tmp_path, monkeypatch, setting
):
    (tmp_path / ".pypirc").write_text(
        f"[distutils]\nindex-servers=ours\n[ours]\nrepository={index}"
    )
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv(setting, index if setting.endswith("URL") else "ours")
    assert ship("upload", "--dist", first)[0] == 0
    arrived = {path.name.partition("-")[0] for path in (tmp_path / "packages").iterdir()}
    assert arrived == set(runtime("0.1.0"))


def test_the_size_limit_is_checked_first(folder, ship, first, index, tmp_path):
    status, _, errors = ship(
        "upload", "--dist", first, "--repository-url", index, "--size-limit", 0
    )
    assert (status, "nothing was uploaded" in errors) == (1, True)
    assert not list((tmp_path / "packages").iterdir())
