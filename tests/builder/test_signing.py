"""A platform's signing command, here one that appends a keyed hash and the time to each file."""

import hashlib
import hmac
import json

import pytest

from llamaship.artifacts.release_dir import ReleaseDir

SIGNER = """
import hmac, os, sys, time
with open(sys.argv[1].removeprefix("--file="), "r+b") as file:
    key = os.environ["LLAMASHIP_SIGNING_KEY"].encode()
    file.write(hmac.digest(key, file.read(), "sha256") + time.time_ns().to_bytes(8, "big"))
"""


@pytest.fixture
def sign_with(folder, edit, cache, monkeypatch, tmp_path):
    (folder / "sign.py").write_text(SIGNER)
    # Its own for each test, so that nothing is signed already.
    monkeypatch.setenv("LLAMASHIP_SIGNING_KEY", str(tmp_path))
    return lambda command: edit("tools: true}", f"sign: {json.dumps(command)}}}")


def test_the_signed_bytes_are_checked_and_shipped(sign_with, edit, ship, folder, tmp_path):
    sign_with(["{python}", "sign.py", "--file={file}"])
    edit('    emulate: {qemu: "qemu64,-pni"}\n', "")
    assert ship("release", "--variant", "x64")[0] == 0
    release = ReleaseDir(folder / "dist")
    files = release.tree("linux-x86_64", "core") | release.tree("linux-x86_64", "cpu-x64")
    binaries = [data for name, data in files.items() if name.startswith("lib/")]
    assert len(binaries) > 5
    for data in binaries:
        assert data[-40:-8] == hmac.digest(bytes(tmp_path), data[:-40], "sha256")
    module = files["lib/libggml-cpu-x64.so"]
    checked = {
        r.subject.check
        for r in release.records()
        if r.subject.module == hashlib.sha256(module).hexdigest()
    }
    assert checked == {"audit", "smoke"}
    # A later step gets the same signature.
    with open(ship("build", "--variant", "x64")[1].strip(), "rb") as built:
        assert built.read() == module


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        (["codesign", "-s", "-"], 2, 'with "{file}" among those'),
        (["no-such-signer", "{file}"], 1, "the signing command could not start"),
        (["{python}", "-c", "exit('error: no key')", "{file}"], 1, "error: no key"),
        (["rm", "{file}"], 1, "must sign the file in place"),
    ],
)
def test_a_command_that_does_not_sign(sign_with, ship, command, status, words):
    sign_with(command)
    found, _, errors = ship("build", "--variant", "x64")
    assert (found, words in errors) == (status, True), errors
