"""A site in a folder: what pip and uv get from it, and what publish and yank do to it."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import zipfile
from urllib.parse import unquote

import pytest

from llamaship.artifacts.stage import write_files
from llamaship.cache import file_hash, folder_hashes
from llamaship.cli.terminal import TerminalProgress
from support.installers import Installer, runtime, write_public_index
from support.placeholders import write_placeholder_release

CPU = "llama-runtime[cpu]"
INSTALLERS = [pytest.param(name, marks=pytest.mark.installs) for name in ("pip", "uv")]
each_installer = pytest.mark.parametrize("installer", INSTALLERS, indirect=True)


@pytest.fixture
def installer(request, tmp_path):
    return Installer(request.param, tmp_path / "venv")


@pytest.fixture
def site(tmp_path):
    return tmp_path / "my sïte"


@pytest.fixture
def publish(folder, ship, site):
    def run(dist, *options, status=0):
        found, output, errors = ship("publish", "--dist", dist, "--to", site, *options)
        assert found == status, errors
        return errors if status else output

    return run


@pytest.fixture
def yank(folder, ship, site):
    def run(*arguments, status=0):
        found, output, errors = ship("yank", "--to", site, *arguments)
        assert found == status, errors
        return errors if status else output

    return run


@pytest.fixture
def changed(first, tmp_path):
    """A copy of the release, with a change to its manifest."""

    def copy(edit=lambda manifest: None):
        folder = shutil.copytree(first, tmp_path / "copy", ignore=shutil.ignore_patterns("site"))
        edit(manifest := json.loads((folder / "manifest.json").read_bytes()))
        (folder / "manifest.json").write_text(json.dumps(manifest))
        return folder

    return copy


def content(site):
    return {name: sha256 for name, sha256 in folder_hashes(site).items() if name != ".lock"}


def listed(site):
    return json.loads((site / "releases.json").read_bytes())["releases"]


def strangers(installer):
    return [path.name for path in installer.python.parents[1].rglob("strangers_llama*.py")]


def test_each_link_has_the_hashes_of_its_wheel_and_its_metadata(first):
    names = []
    for page in first.glob("site/simple/*/index.html"):
        link = r'href="(.*?)#sha256=(\w+)".* data-core-metadata="sha256=(\w+)"'
        for path, sha256, of_metadata in re.findall(link, page.read_text()):
            names.append((wheel := page.parent / unquote(path)).name)
            with zipfile.ZipFile(wheel) as archive:
                (member,) = (name for name in archive.namelist() if name.endswith("/METADATA"))
                assert hashlib.sha256(archive.read(member)).hexdigest() == of_metadata
            assert file_hash(wheel) == file_hash(first / wheel.name) == sha256
            assert file_hash(wheel.with_name(f"{wheel.name}.metadata")) == of_metadata
    assert sorted(names) == sorted(path.name for path in first.glob("*.whl"))
    home = first / "site" / "releases" / "llama-runtime" / "0.1.0"
    for pattern in ("archives/*", "abi/*", "manifest.json"):
        assert folder_hashes(home, pattern) == folder_hashes(first, pattern) != {}


@each_installer
@pytest.mark.parametrize("scheme", ["http", "file"])
def test_constraints_keep_a_stranger_out(installer, scheme, first, publish, site, serve, public):
    url = serve(site) if scheme == "http" else site.as_uri()
    publish(first, *["--url", url] * (scheme == "http"))
    constraints = "-c", f"{url}/constraints/llama-runtime/latest.txt"
    installer.install(public, *constraints, CPU, "llama-cpp-python[cpu]")
    assert installer.versions.items() >= runtime("0.1.0").items()
    assert installer.versions["llama_cpp_python"].endswith("+llama.runtime.0.1.0")
    # The release has no such wheel, and the stranger has.
    assert "not.published" in installer.install(
        public, *constraints, "llama-runtime[cu12]", fails=True
    )
    assert strangers(installer) == []


@pytest.mark.installs
def test_an_extra_index_lets_the_stranger_in(first, public, tmp_path):
    installer = Installer("pip", tmp_path / "venv")
    installer.install(public, "--extra-index-url", (first / "site" / "simple").as_uri(), CPU)
    assert strangers(installer) == ["strangers_llama_runtime.py"]


@each_installer
@pytest.mark.parametrize("name", ["llama_runtime", "llama_runtime_core", "llama_cpp_python"])
def test_a_wheel_that_changed_on_the_server_is_refused(
    installer, name, first, publish, site, serve, public
):
    publish(first, "--url", url := serve(site))
    with zipfile.ZipFile(next(site.rglob(f"{name}-*.whl")), "a") as wheel:
        wheel.comment = b"changed"
    constraints = "-c", f"{url}/constraints/llama-runtime/0.1.0.txt"
    output = installer.install(public, *constraints, "--no-deps", name, fails=True)
    assert ("hash" in output.lower(), installer.versions) == (True, {})


@each_installer
def test_a_yank_and_its_undoing(installer, first, second, publish, yank, site, serve, public):
    publish(first, "--url", url := serve(site))
    publish(second)
    index, latest = f"{url}/simple/", ["-c", f"{url}/constraints/llama-runtime/latest.txt"]
    released = folder_hashes(site / "releases")
    assert "An install now gets 0.1.0" in yank("0.2.0", "--reason", 'it says "<b>"\nand more')
    installer.install(index, CPU)
    assert installer.versions == runtime("0.1.0")
    # uv wants each yanked wheel to be asked for by name.
    exactly = [f"{name}==0.2.0" for name in runtime("0.2.0")]
    assert 'it says "<b>" and more' in installer.install(index, *exactly)
    assert installer.versions == runtime("0.2.0")
    installer.install(public, *latest, CPU)
    assert installer.versions == runtime("0.1.0")
    assert "It stays yanked" in publish(second)

    assert "An install now gets 0.2.0" in yank("v0.2", "--undo")
    installer.install(index, "--upgrade", CPU)
    assert installer.versions == runtime("0.2.0")
    assert folder_hashes(site / "releases") == released


def test_a_yank_says_whether_it_changed_anything(first, publish, yank):
    publish(first)
    assert "0.1.0 was not yanked" in yank("0.1.0", "--undo")
    assert "0.1.0 is yanked" in yank("0.1.0")
    assert "0.1.0 stays yanked" in yank("0.1.0")
    assert "0.1.0 is no longer yanked" in yank("0.1.0", "--undo")


@each_installer
def test_with_every_release_yanked_nothing_installs(installer, first, publish, yank, site, public):
    publish(first)
    assert "An install now gets nothing" in yank("0.1.0")
    latest = site / "constraints" / "llama-runtime" / "latest.txt"
    installer.install(public, "-c", latest.as_uri(), CPU, fails=True)
    installer.install((site / "simple").as_uri(), CPU, fails=True)
    assert installer.versions == {}


def test_what_yank_refuses(first, publish, yank, site):
    assert "is not a site" in yank("0.1.0", status=2)
    assert not site.exists()
    publish(first)
    before = content(site)
    assert "its versions are: 0.1.0" in yank("0.3", status=2)
    assert "is not a version" in yank("../x", status=2)
    assert "longer than" in yank("0.1.0", "--reason", "x" * 1001, status=2)
    assert content(site) == before


def test_publishing_adds_and_can_be_repeated(first, second, publish, site):
    def stamps():
        return {p: (p.stat().st_ino, p.stat().st_mtime_ns) for p in site.glob("releases/**/*.*")}

    output = publish(first)
    assert f"Manifest SHA-256: {file_hash(first / 'manifest.json')}" in output
    earlier = stamps()
    assert "llama-runtime 0.2.0 is now at" in publish(second)
    assert stamps().items() > earlier.items()
    both, written = content(site), stamps()
    assert "was already" in publish(first)
    assert (content(site), stamps()) == (both, written)
    assert [release["version"] for release in listed(site)] == ["0.2.0", "0.1.0"]

    next(site.rglob("*avx2.tar.gz")).unlink()
    (site / "simple" / "llama-runtime" / "index.html").unlink()
    publish(first)
    assert content(site) == both


def test_a_web_root_keeps_its_owners_files_and_home_page(first, publish, site):
    own = ".old/backup", ".new/draft", "README.md"
    write_files(site, dict.fromkeys(own, b"mine"))
    publish(first)
    assert [(site / name).read_bytes() for name in own] == [b"mine"] * 3
    assert not (site / "index.html").exists()


def test_nothing_is_deleted_that_only_looks_like_ours(first, second, publish, site):
    own = ".settings/new/draft", "simple/.my_notes/new", "releases/llama-runtime/0.1.0/notes.txt"
    write_files(site, dict.fromkeys(own, b"mine"))
    publish(first)
    publish(second)
    assert [(site / name).read_bytes() for name in own] == [b"mine"] * 3


@pytest.mark.parametrize("name", ["index.html/mine", "simple/llama-cpp-python/index.html"])
def test_what_is_in_the_way_of_a_page_is_not_replaced(first, publish, site, name):
    write_files(site, {name: b"mine"})
    assert "move it" in publish(first, status=2)
    assert (list(content(site)), (site / name).read_bytes()) == ([name], b"mine")


def test_someones_file_outlasts_the_draft_beside_it(first, rebuilt, publish, site):
    shutil.copytree(first / "site", site)
    home = site / "releases" / "llama-runtime" / "0.1.0"
    (home / "notes.txt").write_text("mine")
    publish(rebuilt)
    expected = folder_hashes(rebuilt / "site" / home.relative_to(site))
    assert folder_hashes(home).keys() == {*expected, "notes.txt"}


@each_installer
def test_an_old_versions_constraints_bind_a_later_name(
    installer, first, folder, edit, publish, site, tmp_path, serve
):
    publish(first)
    edit("wheels:\n", "wheels:\n  - {name: small, variants: [x64]}\n")
    publish(write_placeholder_release(folder, "0.2.0", {"x64": "passed"}))
    public = serve(write_public_index(tmp_path / "public", [("llama_runtime_small", "99")]))
    old = (site / "constraints" / "llama-runtime" / "0.1.0.txt").as_uri()
    assert "not.published" in installer.install(
        public, "-c", old, "llama-runtime-small", fails=True
    )


def test_a_rebuild_needs_a_new_version(first, rebuilt, changed, publish, site):
    publish(first)
    before = content(site)
    assert "raise `version`" in publish(rebuilt, status=1)
    # Another run's reports alone are no rebuild.
    assert "was already" in publish(changed())
    assert content(site) == before


def test_a_release_replaces_its_draft_but_nothing_published(folder, ship, capsys):
    def release(variant):
        """Returns the archives that its site then has."""
        dist = write_placeholder_release(folder, "0.1.0", {variant: "passed"}, TerminalProgress())
        return sorted(path.name.split("-")[-1] for path in dist.glob("site/**/archives/*"))

    assert release("avx") == ["avx.tar.gz", "core.tar.gz"]
    assert release("x64") == ["core.tar.gz", "x64.tar.gz"]
    assert ship("publish", "--to", "dist/site")[0] == 0
    assert release("avx") == ["core.tar.gz", "x64.tar.gz"]
    assert "is left as it is" in capsys.readouterr().err


def test_a_copy_that_reads_back_wrong_is_not_published(first, publish, site, monkeypatch):
    monkeypatch.setattr(shutil, "copyfileobj", lambda source, target: target.write(b"<html>"))
    assert "does not read back" in publish(first, status=1)
    assert content(site) == {}


def test_two_at_once_both_arrive(first, second, folder, site):
    command = [sys.executable, "-m", "llamaship", "publish", "--to", site, "--dist"]
    runs = [subprocess.Popen([*command, one]) for one in (first, second)]
    assert [run.wait() for run in runs] == [0, 0]
    assert [release["version"] for release in listed(site)] == ["0.2.0", "0.1.0"]


def test_a_damaged_release_is_not_published(changed, publish, site):
    (archive,) = (copy := changed()).glob("archives/*avx2*")
    archive.write_bytes(b"<html>")
    assert "is not the file that manifest.json lists" in publish(copy, status=1)
    archive.unlink()
    assert f"there is no {archive}" in publish(copy, status=2)
    assert not site.exists()


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        ("releases.json", "<html>", "is damaged"),
        ("releases.json", "{}", "is not llamaship's"),
        ("releases.json", '{"format_version": 2, "releases": []}', "upgrade it"),
        ("simple/index.html", "somebody's index", "what it holds is unknown"),
    ],
)
def test_a_folder_that_is_not_our_site_is_left_alone(first, publish, site, path, text, words):
    (site / path).parent.mkdir(parents=True)
    (site / path).write_text(text)
    assert words in publish(first, status=2)
    assert (list(content(site)), (site / path).read_text()) == ([path], text)


def test_a_home_page_and_a_later_llamaships_keys_stay(first, second, publish, site):
    publish(first)
    (site / "index.html").write_text("mine")
    catalog = json.loads((site / "releases.json").read_bytes())
    catalog["releases"][0]["signature"] = "later"
    (site / "releases.json").write_text(json.dumps(catalog))
    publish(second)
    assert ((site / "index.html").read_text(), listed(site)[1]["signature"]) == ("mine", "later")


def test_each_variant_below_its_least_status_is_named(publish, edit, site, tmp_path):
    statuses = {"x64": "passed", "avx": "emulated", "avx2": "unverified", "avx512": "unverified"}
    lower = write_placeholder_release(tmp_path / "lower", "0.1.0", statuses)
    errors = publish(lower, status=1)
    assert re.findall(r"(\w+) for linux-x86_64 is (\w+) .*least_status is passed", errors) == [
        ("avx", "emulated"),
        ("avx2", "unverified"),
    ]
    assert not site.exists()
    edit("least_status: passed\n    emulate: {qemu: Haswell}", "emulate: {qemu: Haswell}")
    edit("passed\n    emulate: {qemu: SandyBridge}", "emulated\n    emulate: {qemu: SandyBridge}")
    assert "is now" in publish(lower)


def test_a_dist_alone_is_held_to_the_built_in_matrix(first, publish, site, tmp_path, monkeypatch):
    lower = write_placeholder_release(tmp_path / "lower", "0.2.0", {"x64": "emulated"})
    monkeypatch.chdir(tmp_path)
    errors = publish(lower, status=1)
    assert ("least_status is passed" in errors, "--matrix names" in errors) == (True, True)
    assert not site.exists()
    assert "llama-runtime 0.1.0 is now" in publish(first)


@pytest.mark.parametrize("crash", [False, True])
def test_a_failure_since_the_release_stops_it(changed, publish, crash):
    copy = changed()
    record = json.loads(next(copy.glob("evidence/x64-smoke-native-*")).read_bytes())
    record["results"][0] |= {"problem": "wrong", "stopped": crash}
    (copy / "evidence" / "x64-smoke-native-later.json").write_text(json.dumps(record))
    assert "x64 for linux-x86_64 has failed since" in publish(copy, status=1)


def test_a_dropped_status_is_reported(first, publish, edit, tmp_path):
    assert "Status dropped" not in publish(first)
    lower = write_placeholder_release(tmp_path / "lower", "0.2.0", {"x64": "emulated"})
    edit("least_status: passed", "least_status: emulated")
    output = publish(lower)
    assert "Status dropped: x64 for linux-x86_64 was passed in 0.1.0, and is emulated" in output
    assert (
        "Status dropped: avx2 for linux-x86_64 was passed in 0.1.0, and is not released" in output
    )


def test_mistakes_on_the_command_line(first, publish, ship, edit, site):
    assert "--url" in publish(first, "--url", "ftp://127.0.0.1/site", status=2)
    assert "--tag is for --github" in publish(first, "--tag", "v1", status=2)
    for place in ("http://127.0.0.1/site", "", "build_matrix.yaml"):
        assert ship("publish", "--dist", first, "--to", place)[0] == 2
    edit("name: llama-runtime", "name: acme")
    assert "but the matrix is acme's" in publish(first, status=2)
    assert not site.exists()
