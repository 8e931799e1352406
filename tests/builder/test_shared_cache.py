"""ccache's remote storage, with a real Redis on loopback."""

import re
import shutil
import socket
import subprocess

import pytest

from llamaship.builder.components import build
from llamaship.builder.jobs import plan
from llamaship.cache import Cache
from llamaship.progress import Progress


class Notes(Progress):
    text = ""

    def note(self, text):
        self.text += text


@pytest.fixture
def port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return unused.getsockname()[1]


@pytest.fixture
def redis(more_programs, port, tmp_path):
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--requirepass", "hush"]
    with subprocess.Popen(
        ["redis-server", *options], cwd=tmp_path, stdout=subprocess.PIPE
    ) as server:
        try:
            assert any(b"Ready to accept" in line for line in server.stdout)
            yield f"redis://hush@127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture(scope="module")
def second_machine(project, pipeline, tmp_path_factory):
    """Builds x64 with a toolchain of its own, in another folder, having compiled nothing."""
    root = tmp_path_factory.mktemp("second machine")

    def run():
        for folder in ("builds", "ccache"):
            shutil.rmtree(root / folder, ignore_errors=True)
        job, notes = plan(project, project.platform, project.variants["x64"]), Notes()
        module = build(job, pipeline.builder.source, Cache(root, notes))
        found = re.fullmatch(r"x64: (\d+) of (\d+) files came from the shared cache", notes.text)
        return module, int(found[1]), int(found[2]), root

    return run


def test_a_second_machines_cold_build(redis, second_machine, built, folder, ship, monkeypatch):
    first = built("x64")
    monkeypatch.setenv("LLAMASHIP_SHARED_CACHE", redis)
    assert ship("build", "--variant", "x64", "--share", "1/1")[0] == 0
    module, served, total, root = second_machine()
    assert served == total > 20
    assert module.files["lib/libggml-cpu-x64.so"].path.read_bytes() == first.read_bytes()
    assert b"hush" not in (root / "logs" / "linux-x86_64-x64.log").read_bytes()


def test_shares_in_a_folder_add_up_to_the_build(second_machine, built, folder, ship, monkeypatch):
    built("x64")
    monkeypatch.setenv("LLAMASHIP_SHARED_CACHE", "object files")
    counts = []
    for share in ("1/2", "2/2"):
        status, _, errors = ship("build", "--variant", "x64", "--share", share)
        assert status == 0
        counts.append(int(re.search(r" of (\d+) files", errors)[1]))
    _, served, total, _ = second_machine()
    assert served == total == sum(counts)
    assert abs(counts[0] - counts[1]) <= 1


def test_a_cache_that_is_down_is_reported(port, built, folder, ship, monkeypatch):
    built("x64")
    monkeypatch.setenv("LLAMASHIP_SHARED_CACHE", f"redis://127.0.0.1:{port}")
    status, _, errors = ship("build", "--variant", "x64", "--share", "1/9")
    assert (status, "check LLAMASHIP_SHARED_CACHE" in errors) == (0, True)
    monkeypatch.setenv("LLAMASHIP_SHARED_CACHE", "rediss://hush@127.0.0.1")
    status, _, errors = ship("build", "--variant", "x64", "--share", "1/9")
    assert (status, "hush" in errors) == (2, False)
