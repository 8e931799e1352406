"""`llamaship pin`, and two pins on one site."""

import json
import os
import subprocess
import sys

import pytest

from llamaship.artifacts.stage import write_files
from llamaship.config.project import load_project
from llamaship.pipeline import pinning
from llamaship.source import binding_source, fetch_source

OLDER, OLDER_COMMIT = "0.3.36", "0c1e57098bba43ac29e6e3b677cdceebdd22334f"
FIRST = """
#define LLAMA_SESSION_VERSION 1
enum llama_kind { LLAMA_KIND_A, LLAMA_KIND_B };
typedef int llama_count;
struct llama_params { int batch; int threads; };
struct llama_result { int size; };
struct llama_kept { llama_count count; };
int llama_stays(struct llama_params params);
int llama_goes(void);
int llama_widens(int count);
int llama_swaps(int first, int last);
int llama_renames(int count);
"""
SECOND = """
#define LLAMA_SESSION_VERSION 2
enum llama_kind { LLAMA_KIND_A, LLAMA_KIND_C, LLAMA_KIND_B };
typedef long long llama_count;
struct llama_params { int threads; int batch; };
struct llama_result { unsigned size; };
struct llama_kept { llama_count count; };
int llama_stays(struct llama_params params);
int llama_comes(void);
int llama_widens(long long count);
int llama_swaps(int last, int first);
int llama_renames(int size);
"""
CHAT = """
import os, llama_runtime.auto, llama_cpp
model = llama_cpp.Llama(os.environ["MODEL"], n_threads=1, n_threads_batch=1, verbose=False)
asked = [{"role": "user", "content": "What is an apple?"}]
reply = model.create_chat_completion(asked, max_tokens=24, temperature=0)
assert "fruit" in reply["choices"][0]["message"]["content"], reply
print(llama_cpp.__version__, llama_runtime.load().commit)
"""


@pytest.fixture
def git(tmp_path, local_git):
    """Runs in a small repository that stands in for llama.cpp."""
    (root := tmp_path / "a fork").mkdir()

    def run(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=root, text=True).strip()

    run("init", "-q", "-b", "main")
    run("commit", "-qm", "Empty", "--allow-empty")
    for name, header in (("first", FIRST), ("second", SECOND)):
        write_files(root, {"include/llama.h": header.encode()})
        run("add", ".")
        run("commit", "-qm", name)
        run("tag", name, *["-m", "Annotated"] * (name == "second"))
    return run


@pytest.fixture
def pin(folder, git, monkeypatch):
    """The project's pin, at the stand-in's first header. test_trial.py tries real trees."""
    monkeypatch.setattr(pinning, "try_pin", lambda *_: [])
    commit, tree = git("rev-parse", "first", "first^{tree}").split()
    text = f"# Ours.\nformat_version: 1\ncommit: {commit}\ntree: {tree}\ngit: ../a fork\n"
    (folder / "pins" / "source.yaml").write_text(text)
    return folder / "pins" / "source.yaml"


def pinned(folder):
    return load_project(folder / "build_matrix.yaml").source


def test_a_tag_moves_the_pin_and_each_change_is_judged(pin, git, folder, ship):
    status, output, _ = ship("pin", "second", "--json", "--report", "out/report.md")
    assert status == 0
    moved = pinned(folder)
    assert [moved.commit, moved.tree] == git("rev-parse", "main", "main^{tree}").split()
    assert (moved.git, pin.read_text().splitlines()[0]) == ("../a fork", "# Ours.")
    changes = json.loads(output)["changes"]
    assert {change["name"]: change["breaks"] for change in changes} == {
        **dict.fromkeys(("llama_goes", "llama_widens", "llama_swaps", "llama_params"), True),
        **dict.fromkeys(("llama_kept", "LLAMA_KIND_B"), True),
        **dict.fromkeys(("llama_comes", "llama_renames", "llama_result", "LLAMA_KIND_C"), False),
        "LLAMA_SESSION_VERSION": False,
    }
    breaking, _, others = (folder / "out" / "report.md").read_text().partition("that do not: 5")
    assert "\n    llama_params moves batch (0 to 4), threads (4 to 0)\n" in breaking
    assert "llama_kept had 4 bytes, and has 8; has count, whose type has changed" in breaking
    assert "llama_result changes size from int to unsigned int" in others


def test_a_dry_run_and_the_same_commit_leave_the_pin(pin, git, ship):
    before = pin.read_bytes()
    status, output, _ = ship("pin", git("rev-parse", "main").upper(), "--dry-run")
    assert (status, "llama_goes is removed" in output, "Wrote" in output) == (0, True, False)
    status, output, _ = ship("pin", "first")
    assert (status, "stays at" in output, "The ABI is the same" in output) == (0, True, True)
    assert pin.read_bytes() == before


def test_a_path_starts_where_the_command_was_typed(pin, git, folder, ship, monkeypatch):
    monkeypatch.chdir(folder.parent)
    git("clone", "-q", ".", "../other")
    commit = git("rev-parse", "main")
    assert ship("pin", commit, "--git", "other", "--matrix", "project/build_matrix.yaml")[0] == 0
    assert (pinned(folder).git, pinned(folder).commit) == ("../other", commit)


def test_a_pin_whose_repository_is_gone_can_move(pin, edit, ship):
    edit("../a fork", "../gone", "pins/source.yaml")
    status, output, errors = ship("pin", "second", "--git", "../a fork", "--json")
    assert (status, json.loads(output)["changes"]) == (0, None)
    assert "cannot be compared" in errors
    assert "../a fork" in pin.read_text()


@pytest.mark.parametrize(
    ("start", "newest", "others"),
    [
        ("b99", "b100", ["b0099", "master-200", "b200-fix"]),
        ("acme-1.9", "acme-1.10.1", ["acme-1.10", "acme-2.0-rc1", "b300"]),
    ],
)
def test_with_no_target_it_follows_tags(pin, git, folder, ship, start, newest, others):
    git("tag", start, "first")
    assert ship("pin", start)[0] == 0
    assert "stays at" in ship("pin")[1]
    for name in others:
        git("tag", name, "first")
    git("tag", "-m", "Annotated", newest, "main")
    assert f"{newest})" in ship("pin")[1]
    assert pinned(folder).commit == git("rev-parse", "main")

    git("tag", "--delete", newest)
    status, _, errors = ship("pin")
    assert (status, f"neither the tag {newest} nor a later one" in errors) == (1, True)


def test_with_no_target_it_follows_a_branch(pin, git, folder, ship):
    git("branch", "ours/stable", "first")
    assert ship("pin", "--branch", "ours/stable")[0] == 0
    git("branch", "--force", "ours/stable", "main")
    assert pinned(folder).commit == git("rev-parse", "first")
    assert ship("pin")[0] == 0
    assert (pinned(folder).commit, pinned(folder).git) == (git("rev-parse", "main"), "../a fork")
    # A commit that is pinned by itself is meant to stay.
    assert ship("pin", git("rev-parse", "first"))[0] == 0
    assert "follows nothing" in ship("pin")[2]


def test_a_project_for_other_platforms_alone_can_move(pin, git, folder, ship):
    matrix = "format_version: 1\nextends: built-in\nversion: 1\nplatforms: [macos-arm64]\n"
    (folder / "build_matrix.yaml").write_text(matrix)
    status, _, errors = ship("pin", "second")
    assert (status, "the built-in matrix is used" in errors) == (0, True), errors
    assert pinned(folder).commit == git("rev-parse", "main")


def test_a_commit_of_upstreams_follows_its_build_numbers(pin, git, folder, edit, ship, monkeypatch):
    upstream = "https://github.com/ggml-org/llama.cpp"
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{git('rev-parse', '--show-toplevel')}.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", upstream)
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    edit("../a fork", upstream, "pins/source.yaml")
    git("tag", "b7", "main")
    assert ship("pin")[0] == 0
    assert (pinned(folder).commit, pinned(folder).build) == (git("rev-parse", "main"), "b7")


def test_a_mistake_leaves_the_pin(pin, git, ship):
    before = pin.read_bytes()
    for arguments, status, message in (
        (["main"], 1, "For a branch, give --branch"),
        ([git("rev-parse", "--short", "main")], 1, "all 40 hex digits"),
        (["1" * 40], 1, "Fetching commit"),
        ([git("rev-parse", "main^{tree}")], 2, "is not a commit"),
        (["two words"], 2, "is not a commit"),
        ([], 2, "follows nothing"),
        (["--git", "../a fork"], 2, "--git needs a commit"),
        (["--branch", "first"], 1, "Fetching the branch first"),
        (["--branch", "+main:x"], 2, "is not a branch"),
        (["second", "--git", " "], 2, "--git is empty"),
        (["another-binding==1"], 2, "llama-cpp-python==VERSION"),
        (["llama-cpp-python==newest"], 2, "is not a version"),
        ([f"llama-cpp-python=={OLDER}", "--git", "../a fork"], 2, "without --git"),
    ):
        found, _, errors = ship("pin", *arguments)
        assert (found, message in errors) == (status, True), errors
        assert pin.read_bytes() == before


@pytest.mark.long
def test_each_binding_gets_the_runtime_that_fits_it(
    dist, project, cache, folder, edit, ship, serve, pip_install, user, tmp_path
):
    assert ship("pin", f"llama-cpp-python=={OLDER}")[0] == 0
    edit(f"version: {project.matrix.version}", "version: 0.0.36")
    status, _, errors = ship("release", "--variant", "avx2")
    assert status == 0, errors
    (entry,) = json.loads((folder / "dist" / "manifest.json").read_text())["variants"]
    assert entry["reason"].startswith("ran on real hardware")
    assert entry["reason"].endswith(", and is wrong within known limits")
    url = serve(site := tmp_path / "site")
    for release in (dist, folder / "dist"):
        status, _, errors = ship("publish", "--dist", release, "--to", site, "--url", url)
        assert status == 0, errors
    python = pip_install(tmp_path / "venv", "diskcache", "jinja2", "numpy", "typing-extensions")
    pip = ["-m", "pip", "--isolated", "--python", python, "install"]
    current = project.matrix.version

    for source, release in ((pinned(folder), "0.0.36"), (project.source, current)):
        version = source.sdist.version
        fits = [version, source.commit]
        only_the_site = ["--index-url", f"{url}/simple", f"llama-cpp-python=={version}"]
        user([*pip, *only_the_site], program=sys.executable, PIP_CONFIG_FILE=os.devnull)
        assert user(CHAT, program=python).stdout.split() == fits

        # The binding as it was published, on a fetched runtime.
        write_files(tmp_path / version, binding_source(fetch_source(source, folder, cache)))
        fetch = ["-m", "llama_runtime", "fetch", "--from", url, "--binding", version, "--json"]
        fetched = json.loads(user([*fetch, "--to", tmp_path / release]).stdout)
        assert fetched["version"] == release
        settings = {"PYTHONPATH": tmp_path / version, "LLAMA_RUNTIME_DIR": fetched["dir"]}
        assert user(CHAT, program=python, **settings).stdout.split() == fits

    crossed = {"PYTHONPATH": tmp_path / OLDER, "LLAMA_RUNTIME_DIR": tmp_path / current}
    refusal = user(CHAT, program=python, check=False, **crossed).stderr
    assert f"llama-runtime 0.0.36 fits {OLDER}" in refusal

    constraints = f"{url}/constraints/llama-runtime/llama-cpp-python-{OLDER}.txt"
    pip_install(tmp_path / "venv", "--no-index", "-c", constraints, "llama-cpp-python")
    assert user(CHAT, program=python).stdout.split() == [OLDER, OLDER_COMMIT]
