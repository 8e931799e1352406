"""`llamaship pin` on crates, npm packages, build numbers and patches. Nothing is compiled."""

import json
import os
import tarfile

import pytest

from llamaship.builder.jobs import plan
from llamaship.cache import Cache, file_hash
from llamaship.config.project import load_project
from llamaship.errors import ShipError
from llamaship.pipeline import pinning
from llamaship.progress import Progress
from llamaship.source import fetch_source, source_key, tree_with
from support.packages import FILES, HEADER, PATCH, Registry, commit_files, git_in, under
from support.placeholders import write_placeholder_release

NO_ABI = {"functions": {}, "types": {}, "constants": {}}


@pytest.fixture
def upstream(tmp_path):
    commit, tree = commit_files(tmp_path / "upstream", FILES)
    git_in(tmp_path / "upstream", "tag", "b12651")
    git_in(tmp_path / "upstream", "bundle", "create", "-q", "../release.bundle", "HEAD")
    return commit, tree


@pytest.fixture
def registry(tmp_path, upstream, monkeypatch):
    registry = Registry(tmp_path / "registry")
    for version in ("0.1.1", "0.1.2"):
        registry.add_crate("llama-cpp-sys-2", version, under("llama.cpp", FILES))
    bundle = (tmp_path / "release.bundle").read_bytes()
    files = {"llama/gitRelease.bundle": bundle, "llama/patches/own.diff": PATCH}
    registry.add_npm("node-llama-cpp", "3.0.0", files)
    registry.write_stand_in_clients(tmp_path / "clients")
    monkeypatch.setenv("PATH", str(tmp_path / "clients"), prepend=os.pathsep)
    return registry


@pytest.fixture
def pin(folder, upstream, registry, ship, tmp_path, monkeypatch):
    """Moves the pin, which starts at the stand-in's commit, and returns the new one."""
    monkeypatch.setenv("LLAMASHIP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setattr(pinning, "_abi", lambda *_: NO_ABI)
    monkeypatch.setattr(pinning, "try_pin", lambda *_: [])
    commit, tree = upstream
    text = f"format_version: 1\ncommit: {commit}\ntree: {tree}\ngit: ../upstream\n"
    (folder / "pins" / "source.yaml").write_text(text)

    def move(*arguments):
        status, _, errors = ship("pin", *arguments)
        assert status == 0, errors
        return load_project(folder / "build_matrix.yaml").source

    return move


@pytest.fixture
def fetch(folder, tmp_path):
    """With another machine's cache."""
    return lambda pin: fetch_source(pin, folder, Cache(tmp_path / "elsewhere", Progress()))


def jobs(folder):
    project = load_project(folder / "build_matrix.yaml").for_platform("linux-x86_64")
    return [plan(project, project.platform, part) for part in (None, project.variants["avx2"])]


def test_the_key_of_a_source_that_was_cached_before_is_the_same(project):
    keys = {"commit": "f5e6915c28f10330885fcb9243a93ae98d3115ab", "llama_common": True}
    if project.source.commit != keys["commit"]:
        pytest.skip("the pin has moved")
    assert source_key(project.source.model_copy(update=keys)) == "f5e6915c2-2b5235d6467e8c89"
    assert list(project.source.stored()) == ["format_version", "commit", "tree", "sdist"]


def test_a_crate_is_pinned_by_the_hash_that_git_gives_its_files(pin, upstream, registry, fetch):
    moved = pin("llama-cpp-2==0.1.1")
    assert "git" not in moved.stored()
    assert (moved.commit, moved.tree, moved.commit_is_tree) == (upstream[1], upstream[1], True)
    archive = registry.folder / "cache" / "mirror" / "llama-cpp-sys-2-0.1.1.crate"
    assert (moved.crate.sha256, moved.crate.path) == (file_hash(archive), "llama.cpp")
    assert moved.bindings == ["llama-cpp-sys-2==0.1.1", "llama-cpp-2==0.1.1"]
    assert (fetch(moved) / "include" / "llama.h").read_bytes() == HEADER
    assert pin("crate:llama-cpp-sys-2").crate.version == "0.1.2"


def test_an_npm_package_gives_its_commit_its_patches_and_llama_common(pin, upstream, fetch, folder):
    before = jobs(folder)
    moved = pin("node-llama-cpp")
    assert (moved.commit, moved.tree, moved.commit_is_tree) == (*upstream, False)
    assert [patch.file for patch in moved.patches] == ["llama/patches/own.diff"]
    patched = (fetch(moved) / "include" / "llama.h").read_bytes()
    assert b"llama_patched" in patched
    assert (
        moved.patched_tree == commit_files(folder / "git", FILES | {"include/llama.h": patched})[1]
    )
    core, module = jobs(folder)
    assert core.tree == module.tree == moved.patched_tree
    assert {core.key, module.key}.isdisjoint(job.key for job in before)
    assert core.options["LLAMA_BUILD_COMMON"].is_on and "cpp-httplib" in core.recipe.licenses

    plain = pin("node-llama-cpp", "--no-patches", "--no-llama-common")
    assert (fetch(plain) / "include" / "llama.h").read_bytes() == HEADER
    assert [job.key for job in jobs(folder)] == [job.key for job in before]


def test_llama_common_changes_only_the_core_and_lasts_if_the_user_asked(pin, folder):
    before = jobs(folder)
    pin("b12651", "--llama-common")
    assert [a.key == b.key for a, b in zip(before, jobs(folder), strict=True)] == [False, True]
    assert pin("llama-cpp-2").llama_common
    pin("node-llama-cpp")
    assert not pin("llama-cpp-2").llama_common


def test_any_npm_package_may_hold_plain_files(pin, registry, fetch):
    registry.add_npm("@some/binding", "1.0.0-rc.1", under("deps/llama", FILES))
    moved = pin("npm:@some/binding==1.0.0-rc.1")
    assert (moved.commit_is_tree, moved.bindings) == (True, ["@some/binding==1.0.0-rc.1"])
    assert (fetch(moved) / "CMakeLists.txt").exists()


def test_a_build_number_is_a_binding_too(pin, upstream, tmp_path):
    moved = pin("llama.cpp==12651", "--also-for", "Yzma == v1.33.0")
    assert (moved.commit, moved.bindings) == (upstream[0], ["llama.cpp==b12651", "yzma==1.33.0"])
    assert pin("b12651") == moved
    commit, _ = commit_files(tmp_path / "upstream", {"new.c": b""})
    assert pin(commit).bindings == []


def test_the_projects_own_patch_follows_the_pin(pin, folder, fetch, ship, tmp_path):
    file = folder / "pins" / "ours.diff"
    file.write_bytes(b"--- /dev/null\n+++ b/src/new.c\n@@ -0,0 +1 @@\n+int a;\n")
    pin("b12651", "--patch", "pins/ours.diff")
    moved = pin("node-llama-cpp==3.0.0")
    assert [patch.in_package for patch in moved.patches] == [True, False]
    assert (fetch(moved) / "src" / "new.c").read_bytes() == b"int a;\n"

    manifest = json.loads((write_placeholder_release(folder) / "manifest.json").read_bytes())
    assert manifest["patches"][1] == {"file": "pins/ours.diff", "sha256": file_hash(file)}
    assert (manifest["tree"], manifest["patched_tree"]) == (moved.tree, moved.patched_tree)
    assert (manifest["llama_common"], manifest["bindings"]) == (True, ["node-llama-cpp==3.0.0"])

    file.write_bytes(file.read_bytes().replace(b"int a", b"int b"))
    with pytest.raises(ShipError, match=r"the patch pins/ours\.diff has the SHA-256"):
        fetch(moved)
    assert pin("node-llama-cpp==3.0.0").patched_tree != moved.patched_tree


def test_the_users_git_settings_do_not_reach_the_patched_tree(pin, fetch, tmp_path, monkeypatch):
    moved = pin("node-llama-cpp")
    (tmp_path / "gitconfig").write_text("[core]\nautocrlf = true\n[apply]\nwhitespace = error\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    # A cache inside a checkout, where git would take a patch's paths from that one's root.
    git_in(tmp_path, "init", "-q")
    assert b"\r" not in (fetch(moved) / "include" / "llama.h").read_bytes()


def test_a_wrong_pin_or_a_changed_source_stops(pin, fetch):
    npm = pin("node-llama-cpp")
    crate = pin("llama-cpp-2")
    wrong = "1" * 40
    for source, change, message in (
        (npm, {"patched_tree": wrong}, "the patches give the tree"),
        (npm, {"tree": wrong}, "has the tree"),
        (npm, {"npm": npm.npm.model_copy(update={"sha256": "1" * 64})}, "has the SHA-256"),
        (crate, {"commit": wrong, "tree": wrong}, "holds the tree"),
        (crate, {"crate": crate.crate.model_copy(update={"path": "other"})}, "has no other"),
    ):
        with pytest.raises(ShipError, match=message):
            fetch(source.model_copy(update=change))
    (fetch(npm) / "include" / "llama.h").write_bytes(HEADER)
    with pytest.raises(ShipError, match=r"changed: include/llama\.h"):
        fetch(npm)


def test_a_mistake_leaves_the_pin(pin, registry, folder, ship, tmp_path):
    registry.add_crate("empty", "1.0.0", {})
    registry.add_crate("twice", "1.0.0", under("a", FILES) | under("b", FILES))
    registry.add_npm("leaving", "1.0.0", {"../../outside": b""})
    registry.add_npm("cut", "1.0.0", {}).write_bytes(b"not an archive")
    with tarfile.open(registry.folder / "linked-1.0.0.tgz", "w:gz") as tar:
        (tmp_path / "link").symlink_to("upstream")
        tar.add(tmp_path / "link", "package/link")
    (folder / "stale.diff").write_bytes(PATCH.replace(b"count", b"other"))
    (folder / "prose.diff").write_text("No patch.\n")
    before = (folder / "pins" / "source.yaml").read_bytes()
    for arguments, status, message in (
        (["llama-cpp-2==9.9.9"], 1, "no matching package"),
        (["node-llama-cpp==9.9.9"], 1, "No matching version"),
        (["node-llama-cpp==^3"], 2, "all three numbers"),
        (["npm:../folder"], 2, "is not a package's name"),
        (["npm:node-llama-cpp@3.0.0"], 2, "npm:NAME==VERSION"),
        (["yzma==1.33.0"], 2, "cannot tell where"),
        (["llama-cpp-2", "--git", "../upstream"], 2, "without --git"),
        (["crate:empty"], 2, "carries no llama.cpp"),
        (["crate:twice"], 2, "several places: a, b"),
        (["npm:leaving"], 1, "not a plain file"),
        (["npm:linked"], 1, "not a plain file"),
        (["npm:cut"], 1, "is damaged"),
        (["b1"], 1, "A build number is a tag"),
        (["llama.cpp==newest"], 2, "is not a build number"),
        (["b12651", "--also-for", "1.33.0"], 2, "is not NAME==VERSION"),
        (["b12651", "--patch", "none.diff"], 2, "there is no patch"),
        (["b12651", "--patch", "../release.bundle"], 2, "is outside the project"),
        (["b12651", "--patch", "stale.diff"], 1, "Applying stale.diff failed"),
        (["b12651", "--patch", "prose.diff"], 1, "Applying prose.diff failed"),
    ):
        found, _, errors = ship("pin", *arguments)
        assert (found, message in errors) == (status, True), errors
        assert (folder / "pins" / "source.yaml").read_bytes() == before


def test_a_missing_client_is_named(pin, ship, bin_folder, monkeypatch):
    monkeypatch.setenv("PATH", str(bin_folder))
    assert "npm is not installed" in ship("pin", "node-llama-cpp")[2]


@pytest.mark.parametrize(
    ("target", "old", "new", "message"),
    [
        ("llama-cpp-2", "commit_is_tree: true\n", "", "commit_is_tree must be true"),
        ("llama-cpp-2", "\ntree: ", f"\ntree: {'1' * 40} #", "must be the same"),
        ("llama-cpp-2", "crate:", "git: here\ncrate:", "give either"),
        ("llama-cpp-2", "name: ", "name: a/b #", "is not a package's name"),
        ("node-llama-cpp", "patched_tree:", "# ", "go together"),
        ("node-llama-cpp", "file: ", "file: ../", "without '..'"),
    ],
)
def test_a_pin_that_contradicts_itself_is_refused(pin, edit, ship, target, old, new, message):
    pin(target)
    edit(old, new, "pins/source.yaml")
    status, _, errors = ship("list")
    assert (status, message in errors) == (2, True), errors


def test_what_a_crate_leaves_out_comes_from_the_built_in_pin(pin, fetch, tmp_path, monkeypatch):
    crate = fetch(pin("llama-cpp-2"))
    commit, tree = commit_files(tmp_path / "upstream", {"gguf-py/gguf/quants.py": b""})
    (tmp_path / "pins").mkdir()
    text = f"format_version: 1\ncommit: {commit}\ntree: {tree}\ngit: upstream\n"
    (tmp_path / "pins" / "source.yaml").write_text(text)
    monkeypatch.setattr("llamaship.source.DEFAULTS", tmp_path)
    cache = Cache(tmp_path / "cache", Progress())
    assert tree_with("include", crate, cache) == crate
    assert (tree_with("gguf-py", crate, cache) / "gguf-py" / "gguf" / "quants.py").exists()
    with pytest.raises(ShipError, match="licenses is needed"):
        tree_with("licenses", crate, cache)
