"""The real runtime under musl's loader, which Debian's `musl` installs."""

import json
import shutil

import pytest

MUSL = "linux-musl-x86_64"


@pytest.mark.platforms
def test_it_passes_and_installs_only_where_there_is_musl(release_for, install_for, folder, ship):
    dist = release_for(MUSL, "x64", "avx2", "avx512")
    entries = json.loads((dist / "manifest.json").read_bytes())["variants"]
    assert [entry["status"] for entry in entries[:2]] == ["passed", "passed"]
    assert not install_for("manylinux_2_39_x86_64", dist, folder / "glibc")
    assert install_for("musllinux_1_2_x86_64", dist, folder / "musl")
    runner = folder / "musl" / "llama_runtime" / "lib" / "llama_runtime-runner"
    assert b"/lib/ld-musl-x86_64.so.1" in runner.read_bytes()

    shutil.copytree(dist, folder / "dist")
    status, _, errors = ship("install", "--to", "runtime")
    assert (status, "needs musl 1.2 or later" in errors) == (1, True)
    assert not (folder / "runtime").exists()
