"""`fetch --layout flat`, and the loader on such a folder."""

import json
import os
import shutil

import pytest

from llamaship.loader._find.layout import flat_name
from support.fetching import DIRECT, sha256, snapshot
from support.packed import RUNNER, members

FLAT = ("--layout", "flat")
ALL = ("--platform", "linux-x86_64")


@pytest.fixture
def command(fetch):
    def run(*arguments, check=True):
        settings = DIRECT | {"LLAMA_RUNTIME_DIR": fetch.target}
        return fetch.user([*arguments], program=fetch.program, check=check, **settings)

    return run


def test_it_gives_what_the_flat_archive_holds(fetch, site, dist):
    done = fetch(site.folder, *FLAT, *ALL)
    assert done["layout"] == "flat"
    assert done["dir"] == done["lib_dir"] == str(fetch.target)
    assert json.loads((fetch.target / "fetched.json").read_bytes())["layout"] == "flat"
    (archive,) = dist.glob("flat/*-flat.tar.gz")
    files = {
        name: ((fetch.target / name).stat().st_mode & 0o777, (fetch.target / name).read_bytes())
        for name in snapshot(fetch.target).keys() - {"fetched.json"}
    }
    assert files == members(archive)
    folder = fetch.target.stat().st_ino
    fetch(site.folder, *FLAT, *ALL)
    assert fetch.target.stat().st_ino == folder


def test_the_loader_needs_no_subfolder_and_minds_no_other_file(fetch, site, command):
    best = fetch(site.folder, *FLAT)["parts"][1].removeprefix("cpu-")
    for folder in [path for path in fetch.target.iterdir() if path.is_dir()]:
        shutil.rmtree(folder)
    for name in ("app.deps.json", "core.json", "other_runtime.cpu-x64.json"):
        (fetch.target / name).write_text("not a descriptor")
    assert fetch.generates() == best
    report = json.loads(command("doctor", "--json").stdout)
    assert (report["cpu"], report["lib_dir"]) == (best, str(fetch.target))
    assert f"{best} passed" in command("selftest").stdout


def test_the_binding_guard_reads_a_flat_folder(fetch, site, tmp_path):
    fetch(site.folder, *FLAT)
    binding = tmp_path / "binding" / "llama_cpp"
    binding.mkdir(parents=True)
    (binding / "__init__.py").touch()
    (binding / "llama_cpp.py").write_text("import os; print(os.environ['LLAMA_CPP_LIB_PATH'])")
    settings = DIRECT | {"LLAMA_RUNTIME_DIR": fetch.target, "PYTHONPATH": binding.parent}
    program = "import llama_runtime.auto, llama_cpp.llama_cpp"
    refused = fetch.user(program, check=False, **settings).stderr
    assert f"llama-runtime 0.1.0, fits llama-cpp-python=={site.release['binding']}" in refused

    pinned = fetch.target / "llama_runtime.binding.json"
    modules = {"llama_cpp.llama_cpp": sha256((binding / "llama_cpp.py").read_bytes())}
    pinned.write_text(json.dumps(json.loads(pinned.read_bytes()) | {"modules": modules}))
    assert fetch.user(program, **settings).stdout == f"{fetch.target}\n"


def test_run_starts_the_tools_of_a_flat_folder(fetch, site, command):
    module = "lib/llama_runtime-tools"
    descriptor = site.part("core")["descriptor"] | {"kind": "tools", "module": module}
    site.add_stand_in_part("tools", descriptor, {module: b'#!/bin/sh\necho "$0" "$@"\n'})
    fetch(site.folder, *FLAT, "--tools", "--variant", "x64")
    words = command("run", "bench").stdout.split()
    assert words[0] == str(fetch.target / "llama_runtime-tools")
    assert words[-1] == "bench"


def test_a_change_of_layout_leaves_only_the_users_files(fetch, site):
    fetch(site.folder, "--variant", "x64")
    tree = snapshot(fetch.target)
    mine = ["lib/mine.so", "model.gguf", "share/notes.txt", "llama_runtime.notes.json"]
    for name in mine:
        (fetch.target / name).write_text("mine")
    own = dict.fromkeys(mine, sha256(b"mine"))

    fetch(site.folder, *FLAT, "--variant", "x64")
    assert snapshot(fetch.target).keys() == {*map(flat_name, tree), *mine}
    assert not (fetch.target / "components").exists()
    fetch(site.folder, *FLAT, "--variant", "avx")
    assert not [name for name in snapshot(fetch.target) if "x64" in name]
    assert fetch.generates() == "avx"

    assert "layout" not in fetch(site.folder, "--variant", "x64")
    assert snapshot(fetch.target) == tree | own


def test_damage_to_a_flat_folder_is_repaired(fetch, site):
    fetch(site.folder, *FLAT, "--variant", "avx")
    (fetch.target / "llama_runtime.core.json").unlink()
    (fetch.target / RUNNER).chmod(0o644)
    fetch(site.folder, *FLAT, "--variant", "x64")
    assert not [name for name in snapshot(fetch.target) if "avx" in name]
    assert os.access(fetch.target / RUNNER, os.X_OK)
    assert fetch.generates() == "x64"


def test_an_unpacked_archive_counts_as_a_runtime(fetch, site, dist):
    shutil.unpack_archive(next(dist.glob("flat/*-flat.tar.gz")), fetch.target)
    fetch(site.folder, "--variant", "x64")
    assert not list(fetch.target.glob("*.so*"))


def test_files_that_meet_in_the_flat_layout_are_refused(fetch, site):
    fetch(site.folder, *FLAT, "--variant", "x64")
    site.pack("cpu-x64", site.members("cpu-x64") | {"share/core.json": b"{}"})
    assert "File exists" in fetch.fails(site.folder, *FLAT, "--variant", "x64")
