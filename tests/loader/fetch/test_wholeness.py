"""`fetch` leaves a whole runtime, and the user's files as they were."""

import json
import os
import random
from pathlib import Path

import pytest

from llamaship.loader._cli import main
from support.faults import FailingDisk
from support.fetching import host, snapshot
from support.fuzzing import changed


@pytest.mark.parametrize("can_exchange", [True, False])
def test_each_write_and_rename_in_turn(fetch, site, monkeypatch, capsys, can_exchange):
    if not can_exchange:
        monkeypatch.setattr("llamaship.loader._fetch.replacing._exchange", lambda *_: False)

    def run(variant):
        options = "--platform", "linux-x86_64", "--variant", variant
        return main(list(map(str, fetch.arguments(site.folder, *options))))

    # A small core, since it is unpacked again for each failure.
    site.replace_files("core", {"lib/a": b"a", "share/b": b"b"})
    assert run("x64") == 0
    (fetch.target / "models").mkdir()
    (fetch.target / "models" / "mine.gguf").write_text("mine")
    before = snapshot(fetch.target)
    for first_failure in range(1000):
        with FailingDisk(fetch.target.parent, first_failure, renames_fail_too=False) as disk:
            status = run("avx")
        if status == 0:
            after = snapshot(fetch.target)
            assert "lib/libggml-cpu-avx.so" in after and "models/mine.gguf" in after
            assert run("x64") == 0
        if not disk.failed:
            break
        assert (snapshot(fetch.target), fetch.leftovers()) == (before, [])
    assert first_failure > 10
    assert "No space left" in capsys.readouterr().err


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_owners_stay(fetch, site):
    fetch(site.folder, "--variant", "x64")
    models = fetch.target / "models"
    (models / "empty").mkdir(parents=True)
    (models / "mine.gguf").touch()
    for path in (models, *models.iterdir()):
        os.chown(path, 1234, 5678)
        path.chmod(0o700)

    def facts():
        found = {path: path.stat() for path in (models, *models.iterdir())}
        return {path: (s.st_uid, s.st_gid, s.st_mode, s.st_mtime_ns) for path, s in found.items()}

    before = facts()
    fetch(site.folder, "--variant", "avx")
    assert facts() == before


def test_the_body_of_a_redirect_is_not_read(fetch, site, serve):
    def endless_redirect(handler, _):
        handler.head(302, {"Location": handler.path})
        while True:
            handler.wfile.write(bytes(1 << 16))

    url = serve(host(site.folder, "releases.json", endless_redirect))
    fetch(url, "--variant", "x64", prefix=["prlimit", "--as=1000000000"])


def test_a_load_during_a_fetch_gets_the_old_runtime_or_the_new(fetch, site):
    fetch(site.folder, "--variant", "x64")
    command = list(map(str, [fetch.program, *fetch.arguments(site.folder, "--variant", "avx")]))
    code = f"""
        import subprocess, sys, llama_runtime
        waiting = [{command}]
        def swap(event, details):
            if event == "ctypes.dlopen" and "libllama.so" in str(details[0]) and waiting:
                subprocess.run(waiting.pop(), check=True, capture_output=True)
        sys.addaudithook(swap)
        print(llama_runtime.load().cpu)
    """
    assert fetch.user(code, LLAMA_RUNTIME_DIR=fetch.target).stdout == "avx\n"


def test_any_site_gives_a_runtime_or_a_message(fetch, site):
    site.replace_files("core", {"lib/a": b"a"})
    seeded = random.Random(0)
    options = "--platform", "linux-x86_64", "--variant", "x64", "--retries", "0"
    statuses = set()
    for number in range(200):
        site.save(
            json.dumps(changed(site.manifest, seeded) if number % 2 else site.manifest).encode()
        )
        if not number % 2:
            Path(site.folder, "releases.json").write_text(json.dumps(changed(site.index, seeded)))
        statuses.add(main(list(map(str, fetch.arguments(site.folder, *options)))))
    assert statuses == {0, 1}
