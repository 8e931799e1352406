"""Publishing to GitHub's Releases and Pages, against a stand-in."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from llamaship.loader._fetch import retrying
from llamaship.publish import github as github_module
from llamaship.publish import github_api
from support.fetching import DIRECT
from support.github_stand_in import PAGE_SIZE, REPOSITORY, TOKEN, GitHubStandIn
from support.installers import Installer, runtime
from support.placeholders import write_placeholder_release
from support.projects import write_project

UPLOAD, CPU = r"POST /releases/\d+/assets", "llama-runtime[cpu]"
NOW = 1_800_000_000
SHA = "5" * 40
FROM_BRANCH = {"build_type": "legacy", "source": {"branch": "gh-pages", "path": "/"}}


@pytest.fixture(autouse=True)
def github(serve, monkeypatch):
    stand_in = GitHubStandIn(serve)
    monkeypatch.setenv("GITHUB_API_URL", stand_in.api)
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    monkeypatch.delenv("GH_TOKEN", raising=False)
    return stand_in


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """What a stand-in for the clock was asked to wait."""
    asked = []
    clock = SimpleNamespace(sleep=asked.append, time=lambda: NOW, time_ns=lambda: len(asked))
    for module in (github_api, github_module, retrying):
        monkeypatch.setattr(module, "time", clock)
    return asked


@pytest.fixture
def publish(folder, ship):
    def run(dist, *options, status=0):
        found, output, errors = ship("publish", "--dist", dist, "--github", REPOSITORY, *options)
        assert found == status, errors
        assert TOKEN not in output + errors
        return errors if status else output

    return run


def expected(dist):
    """A release's assets are what a folder gets, side by side, but for the report."""
    files = (path for path in dist.glob("site/releases/**/*") if path.is_file())
    return {path.name: path.read_bytes() for path in files if path.name != "report.html"}


def visible(github):
    return {r["tag_name"]: github.files_of(r) for r in github.releases.values() if not r["draft"]}


def versions(github):
    catalog = json.loads(github.served.get("releases.json", b'{"releases": []}'))
    return [release["version"] for release in catalog["releases"]]


def writes(github):
    return [line for line in github.log if not line.startswith("GET")]


@pytest.mark.installs
@pytest.mark.parametrize("name", ["pip", "uv"])
def test_publish_install_and_yank(github, first, second, publish, ship, tmp_path, name):
    assert f"0.1.0 is now at {github.site}" in publish(first)
    assert "Status dropped: avx2" in publish(second)
    assert visible(github) == {"v0.1.0": expected(first), "v0.2.0": expected(second)}
    assert not any(request.headers["Authorization"] for request in github.web_log)
    installer, index = Installer(name, tmp_path / "venv"), f"{github.site}/simple/"
    installer.install(index, CPU)
    assert installer.versions == runtime("0.2.0")
    assert ship("yank", "0.2.0", "--github", REPOSITORY)[0] == 0
    latest = f"{github.site}/constraints/llama-runtime/latest.txt"
    installer.install(index, "-c", latest, "--no-deps", "llama-runtime", "llama-cpp-python")
    assert installer.versions["llama_runtime"] == "0.1.0"
    assert installer.versions["llama_cpp_python"].endswith(".0.1.0")


def test_fetch_finds_the_assets(github, second, publish, tmp_path):
    publish(second)
    fetch = [sys.executable, "-m", "llamaship.loader", "fetch", "--platform", "linux-x86_64"]
    places = ["--from", github.site, "--to", tmp_path / "runtime", "--cache", tmp_path / "cache"]
    subprocess.run([*fetch, *places], env=os.environ | DIRECT, check=True)
    module = tmp_path / "runtime" / "lib" / "libggml-cpu-x64.so"
    assert "A stand-in for lib/libggml-cpu-x64.so" in module.read_text()


def test_a_second_run_writes_nothing_and_reads_every_page(github, first, publish):
    publish(first)
    assert len(expected(first)) > PAGE_SIZE
    for number in range(2 * PAGE_SIZE):
        github.add_release(f"other-{number}")
    github.log.clear()
    assert "was already" in publish(first)
    assert (writes(github), github.log.count("GET /releases")) == ([], 3)


def test_a_rebuild_is_refused_before_any_write(github, first, rebuilt, publish):
    publish(first)
    github.log.clear()
    assert "raise `version`" in publish(rebuilt, status=1)
    assert writes(github) == []


@pytest.mark.parametrize(
    ("status", "headers", "message", "pause"),
    [
        (403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": NOW + 900}, "", 901),
        (429, {"retry-after": 17}, "", 17),
        (403, {}, "You have exceeded a secondary rate limit.", 60),
    ],
)
def test_a_rate_limit_is_waited_out(
    github, second, publish, pauses, status, headers, message, pause
):
    for pattern in ("POST /pages", UPLOAD):
        github.fail(pattern, (status, {"message": message}, headers))
    publish(second)
    assert (pauses, visible(github)) == ([pause, pause], {"v0.2.0": expected(second)})


def test_a_failed_a_garbled_and_an_unanswered_request_are_made_good(github, second, publish):
    def garbled(request, answer):
        request.body = request.body[:-1]
        return answer()

    def unanswered(_, answer):
        answer()

    github.fail(UPLOAD, github.failed_upload, skip=2, times=2)
    github.fail(UPLOAD, garbled, skip=4)
    for pattern in (UPLOAD, "POST /releases", "POST /git/refs", "PATCH /git/.*", "PATCH /rel.*"):
        github.fail(pattern, unanswered)
    publish(second)
    assert (len(github.releases), visible(github)) == (1, {"v0.2.0": expected(second)})
    assert (versions(github), sum("DELETE" in line for line in github.log)) == (["0.2.0"], 4)


def test_nothing_shows_until_every_upload_has_worked(github, second, publish, pauses):
    github.fail(UPLOAD, github.failed_upload, skip=3, times=99)
    assert "with 502" in publish(second, status=1)
    assert (visible(github), list(github.branch())) == ({}, [".nojekyll"])
    assert pauses == [0.5, 1, 2, 4, 8]
    assert [asset["state"] for _, asset, _ in github.assets.values()].count("starter") == 1
    github.recover()
    github.log.clear()
    publish(second)
    assert visible(github) == {"v0.2.0": expected(second)}
    assert sum(line.endswith("/assets") for line in writes(github)) == len(expected(second)) - 3


def test_an_unfinished_draft_takes_another_build(github, first, rebuilt, publish):
    github.fail(r"PATCH /releases/\d+", (403, {"message": "Resource not accessible"}))
    assert "with 403: Resource not accessible" in publish(first, status=1)
    publish(rebuilt)
    assert visible(github) == {"v0.1.0": expected(rebuilt)}


def test_a_release_that_a_person_made_keeps_its_files(github, second, publish):
    release = github.add_release("runtime-2", body="My notes")
    github.add_asset(release, "notes.pdf", b"mine")
    other = github.add_asset(release, "manifest.json", b"mine too")
    assert "has another manifest.json" in publish(second, "--tag", "runtime-2", status=1)
    assert visible(github) == {"runtime-2": {"notes.pdf": b"mine", "manifest.json": b"mine too"}}
    del github.assets[other["id"]]
    publish(second, "--tag", "runtime-2")
    # The site remembers the tag.
    publish(second)
    assert visible(github) == {"runtime-2": expected(second) | {"notes.pdf": b"mine"}}


def test_a_commit_that_came_between_is_not_lost(github, second, publish):
    def overtaken(_, answer):
        github.push({"CNAME": b"theirs"})
        return answer()

    github.fail("PATCH /git/refs/.*", overtaken)
    assert "The site is as it was" in publish(second, status=1)
    assert versions(github) == []
    publish(second)
    assert (versions(github), github.served["CNAME"]) == (["0.2.0"], b"theirs")


def test_pages_that_are_not_served_are_no_success(github, second, publish):
    github.builds_pages = False
    assert "does not serve the new releases.json" in publish(second, status=1)
    github.builds_pages = True
    publish(second)
    assert versions(github) == ["0.2.0"]


def test_pages_from_a_folder_of_another_branch(github, second, publish):
    github.push({"README.md": b"code", "docs/index.html": b"mine"}, "main")
    github.pages = {"build_type": "legacy", "source": {"branch": "main", "path": "/docs"}}
    publish(second)
    assert (versions(github), github.served["index.html"]) == (["0.2.0"], b"mine")
    assert [path for path in github.branch("main") if not path.startswith("docs/")] == ["README.md"]


@pytest.mark.parametrize(
    ("setting", "value", "status", "words"),
    [
        ("private", True, 2, "the repository is private"),
        ("pages", {"build_type": "workflow"}, 2, "a workflow deploys"),
        ("permissions", {"contents", "pages"}, 1, "Pages is off"),
    ],
)
def test_a_repository_that_cannot_be_a_site(github, second, publish, setting, value, status, words):
    setattr(github, setting, value)
    assert words in publish(second, status=status)
    assert github.releases == {}


def test_a_bad_token_repository_or_tag(github, second, publish, monkeypatch):
    assert "is not a tag" in publish(second, "--tag", "a/../b", status=2)
    assert "is not a repository" in publish(second, "--github", "acme/..", status=2)
    monkeypatch.setenv("GITHUB_TOKEN", "expired")
    assert "with 401: Bad credentials" in publish(second, status=1)
    monkeypatch.delenv("GITHUB_TOKEN")
    assert "set GITHUB_TOKEN" in publish(second, status=2)
    assert github.log == []


@pytest.fixture
def in_workflow(github, folder, edit, ship, monkeypatch, tmp_path):
    """Runs `publish` for version 0.2.0. Returns its status, what it said, and the job's outputs."""
    edit("version: 0.1.0", "version: 0.2.0")
    github.permissions -= {"administration"}
    monkeypatch.setenv("GITHUB_SHA", SHA)
    monkeypatch.setenv("GITHUB_OUTPUT", str(outputs := tmp_path / "outputs"))

    def run(ref, *options):
        outputs.write_text("")
        monkeypatch.setenv("GITHUB_REF", ref)
        status, *said = ship("publish", "--github", REPOSITORY, "--in-workflow", *options)
        return status, "".join(said), outputs.read_text()

    return run


def test_a_first_release_from_a_new_repository(github, second, in_workflow):
    status, said, _ = in_workflow("refs/tags/v0.3.0", "--prepare")
    assert (status, "needs the tag v0.2.0" in said, github.log) == (2, True, [])
    tag = "refs/tags/v0.2.0"
    status, said, due = in_workflow(tag, "--prepare")
    assert (status, "Under Settings, Pages, choose" in said, due) == (1, True, "")
    assert list(github.branch()) == [".nojekyll"]

    github.pages = FROM_BRANCH
    ready = f"{github.site} can take llama-runtime 0.2.0\n"
    status, said, due = in_workflow(tag, "--prepare")
    assert (status, ready in said, due) == (0, True, "due=true\n")
    assert (github.releases, versions(github)) == ({}, [])
    assert in_workflow(tag, "--dist", second)[0] == 0
    assert (versions(github), visible(github)) == (["0.2.0"], {"v0.2.0": expected(second)})
    status, said, due = in_workflow(tag, "--prepare")
    assert (status, "raise `version`" in said, due) == (1, True, "")


@pytest.mark.parametrize("obstacle", [None, "a tag", "a refusal"])
def test_a_merge_releases_a_version_once(github, second, in_workflow, edit, obstacle):
    edit("workflows: {", "workflows: {tag_prefix: runtime-v, ")
    github.push({".nojekyll": b""})
    github.pages = FROM_BRANCH
    if obstacle == "a tag":
        github.tags["runtime-v0.2.0"] = "theirs"
    if obstacle == "a refusal":
        github.fail("POST /git/refs", (403, {"message": "Resource not accessible by integration"}))
    assert in_workflow("refs/heads/main", "--prepare")[::2] == (0, "due=true\n")
    assert in_workflow("refs/heads/main", "--dist", second)[0] == 0
    assert list(visible(github)) == ["runtime-v0.2.0"]
    assert github.tags.get("runtime-v0.2.0") == {None: SHA, "a tag": "theirs"}.get(obstacle)
    assert in_workflow("refs/heads/main", "--prepare")[::2] == (0, "")


def test_pages_that_a_workflow_deploys_are_kept(github, second, publish, edit, ship):
    def deploy():
        """The project's own workflow, with the step that the manual gives."""
        ours = {f"runtimes/{path}": data for path, data in github.branch("llamaship-site").items()}
        github.served = {"index.html": b"The binding's manual", **ours}

    github.pages = {"build_type": "workflow"}
    edit("workflows: {", "workflows: {pages: docs.yml, branch: trunk, ")
    assert "must have the trigger workflow_dispatch" in publish(second, "--prepare", status=1)
    github.workflows["docs.yml"] = lambda: None
    assert "Look at the runs of docs.yml" in publish(second, "--prepare", status=1)

    github.workflows["docs.yml"] = deploy
    assert f"is now at {github.site}/runtimes\n" in publish(second)
    assert set(github.dispatches) == {("docs.yml", "trunk")}
    assert (github.pages, list(github.refs)) == ({"build_type": "workflow"}, ["llamaship-site"])
    assert github.served["index.html"] == b"The binding's manual"
    assert f"{github.site}/runtimes/" in github.served["runtimes/index.html"].decode()
    assert ship("publish", "--verify", "--github", REPOSITORY)[0] == 0
    assert ship("yank", "0.2.0", "--github", REPOSITORY)[0] == 0
    assert json.loads(github.served["runtimes/releases.json"])["releases"][0]["yanked"] == ""


@pytest.mark.parametrize(
    ("setting", "value", "words"),
    [
        ("private", True, "the repository is private"),
        ("permissions", {"pages"}, "The token needs contents=write"),
        ("permissions", {"contents"}, "The token needs pages=write"),
        ("protected", {"gh-pages"}, "Settings, Rules or Branches"),
        ("builds_pages", False, "github-pages must allow the branch gh-pages"),
    ],
)
def test_preparing_names_the_setting_that_is_in_the_way(
    github, folder, ship, setting, value, words
):
    github.push({".nojekyll": b""})
    github.pages = FROM_BRANCH
    setattr(github, setting, value)
    status, _, errors = ship("publish", "--prepare", "--github", REPOSITORY)
    assert (status != 0, words in errors) == (True, True), errors


def test_preparing_finds_a_release_that_has_a_manifest(github, folder, ship):
    github.add_asset(github.add_release("v0.1.0"), "manifest.json", b"mine")
    assert "has a manifest.json already" in ship("publish", "--prepare", "--github", REPOSITORY)[2]


def test_immutable_releases(github, first, second, publish):
    github.immutable_releases = True
    publish(first)
    # Made on the web page, which is also how many people make a tag.
    github.add_release("v0.2.0", body="My notes")
    github.fail("PATCH /git/refs/.*", (422, {"message": "Update is not a fast forward"}))
    publish(second, status=1)
    publish(second)
    assert "was already" in publish(second)
    assert visible(github) == {
        "v0.1.0": expected(first),
        "v0.2.0": {},
        "files-1-v0.2.0": expected(second),
    }
    constraints = github.served["constraints/llama-runtime/latest.txt"].decode()
    assert "/releases/download/files-1-v0.2.0/" in constraints


def test_a_custom_domain_is_named_with_https(
    github, second, publish, secure, tmp_path, monkeypatch
):
    github.domain = github.site
    assert "tick Enforce HTTPS" in publish(second, status=1)
    address = f"{secure(github.web_handler)}/pages"
    github.domain = address.replace("https://", "http://")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "cert.pem"))
    assert f"is now at {address}" in publish(second)
    constraints = github.served["constraints/llama-runtime/latest.txt"].decode()
    assert (address in constraints, github.domain in constraints) == (True, False)


def test_a_release_takes_two_requests_a_file(github, second, publish):
    """A workflow's token may make 1,000 an hour, and a full release has some 300 files."""
    publish(second)
    about_assets = [line for line in github.log if "/assets" in line]
    assert len(about_assets) <= 2 * len(expected(second)) + 1


def test_a_yank_starts_no_site(github, folder, ship):
    status, _, errors = ship("yank", "0.1.0", "--github", REPOSITORY)
    assert (status, "has no site" in errors, writes(github)) == (2, True, [])


def test_pages_serves_the_report_and_the_maven_repository(
    github, publish, ship, tmp_path, monkeypatch
):
    monkeypatch.setattr("llamaship.package.packages.compiled_class", lambda *_: b"\xca\xfe")
    (root := tmp_path / "with-jars").mkdir()
    write_project(root)
    matrix = root / "build_matrix.yaml"
    matrix.write_text(matrix.read_text().replace("packages: {", "packages: {maven_group: a.b, "))
    dist = write_placeholder_release(root, "0.3.0", {"x64": "passed"})
    publish(dist)

    jar = "maven/a/b/llama-runtime-linux-x86_64/0.3.0/llama-runtime-linux-x86_64-0.3.0.jar"
    for name in (jar, f"{jar}.sha1", "report.html"):
        assert github.served[f"releases/llama-runtime/0.3.0/{name}"] == (dist / name).read_bytes()
    assert not any(".jar" in name for name in visible(github)["v0.3.0"])
    home = github.served["index.html"].decode()
    assert f"{github.site}/releases/llama-runtime/0.3.0/maven&lt;/url" in home
    assert 'href="releases/llama-runtime/0.3.0/report.html"' in home
    assert ship("publish", "--verify", "--github", REPOSITORY)[0] == 0
