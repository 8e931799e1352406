"""Getting a runtime with no Python: the examples, against sites on loopback."""

import shlex
import shutil

import pytest

from llamaship.cache import file_hash, folder_hashes
from llamaship.publish.catalog import Catalog, FlatArchive
from llamaship.publish.flat import address_lists
from support.fetching import DIRECT, sha256
from support.github_stand_in import REPOSITORY, TOKEN, GitHubStandIn
from support.packed import members, stand_in_packages

PLATFORM = "linux-x86_64"
LATEST = f"flat/llama-runtime/latest/{PLATFORM}.txt"
ARCHIVE = f"releases/llama-runtime/0.1.0/flat/llama-runtime-0.1.0-{PLATFORM}-flat.tar.gz"
QUESTION = ["What is an apple?", "10"]


@pytest.fixture
def site(dist, tmp_path):
    return shutil.copytree(dist / "site", tmp_path / "site")


@pytest.fixture
def runtime(tmp_path):
    return tmp_path / "my runtimes" / "any name"


@pytest.fixture
def script(user, curl, repository, runtime):
    def run(url, version, *parts, check=True):
        shutil.rmtree(runtime, ignore_errors=True)
        arguments = [repository / "examples/shell/fetch.sh", url, version, PLATFORM, runtime]
        done = user([*arguments, *parts], program="sh", check=check, **DIRECT)
        assert list(runtime.parent.iterdir()) == ([runtime] if check else [])
        assert (done.returncode == 0) == check
        return done.stderr

    return run


@pytest.fixture
def streams(user, model):
    def run(program):
        assert user([model, *QUESTION], program=program).stdout.startswith("An apple is a")

    return run


def unpacked(dist):
    (archive,) = dist.glob("flat/*-flat.tar.gz")
    return {name: sha256(data) for name, (_, data) in members(archive).items()}


def test_the_script_gets_a_runtime_that_pkg_config_links(
    script, site, serve, runtime, dist, user, more_programs, repository, streams, tmp_path
):
    script(serve(site), "latest")
    assert folder_hashes(runtime) == unpacked(dist)
    # Unlike pkgconf, pkg-config 0.29 does not escape the spaces in a file's own place.
    moved = runtime.rename(tmp_path / "moved")
    asked = ["--cflags", "--libs", "llama-runtime"]
    flags = user(asked, program="pkg-config", PKG_CONFIG_PATH=moved / "share/pkgconfig").stdout
    source = repository / "examples/c/stream.c"
    user([source, "-o", tmp_path / "stream", *shlex.split(flags)], program="cc")
    streams(tmp_path / "stream")


def test_fetchcontent_builds_a_program(site, serve, user, repository, streams, tmp_path):
    _, digest, address = (site / LATEST).read_text().splitlines()[1].split()
    assert (address, digest) == (ARCHIVE, file_hash(site / ARCHIVE))
    build = tmp_path / "build"
    configure = ["-S", repository / "examples/fetchcontent", "-B", build]
    configure.append(f"-DRUNTIME_URL={serve(site)}/{address}")
    user([*configure, f"-DRUNTIME_SHA256={digest}"], program="cmake", **DIRECT)
    user(["--build", build], program="cmake")
    streams(build / "stream")


def test_sha256sum_reads_the_file_beside_an_archive(site, user):
    check = f"cd {shlex.quote(str((site / ARCHIVE).parent))} && sha256sum -c *.sha256"
    assert user(["-c", check], program="sh").stdout.endswith("-flat.tar.gz: OK\n")


def test_the_script_leaves_nothing_when_it_fails(script, site, serve):
    url = serve(site)
    assert "404" in script(url, "9.9", check=False)
    assert "there is no gpu-cu12" in script(url, "0.1.0", "gpu-cu12", check=False)
    (site / ARCHIVE).write_bytes(b"<html>")
    assert "does not have the hash" in script(url, "0.1.0", check=False)


def test_further_parts_unpack_over_the_first(script, project, site, serve, runtime):
    packages = stand_in_packages(
        project, PLATFORM, site / "releases/llama-runtime/0.1.0", cu12="cuda"
    )
    (release,) = Catalog.parse((site / "releases.json").read_bytes(), "").releases
    archives = [
        FlatArchive(
            name=package.file,
            sha256=file_hash(site / release.folder / package.file),
            platform=PLATFORM,
            part=part,
        )
        for package, part in zip(packages, ["cpu", "gpu-cu12", "tools"], strict=False)
    ]
    lists = address_lists([release.model_copy(update={"flat": archives})])
    (site / LATEST).write_text(lists[LATEST])
    script(serve(site), "latest", "gpu-cu12")
    assert (runtime / "llama_runtime.core.json").exists()
    assert (runtime / "llama_runtime.gpu-cu12.json").exists()
    assert not (runtime / "llama_runtime.tools.json").exists()


@pytest.mark.parametrize("where", ["folder", "github"])
def test_latest_follows_publishing_and_yanking(
    where, script, first, second, ship, folder, serve, runtime, monkeypatch
):
    if where == "github":
        github = GitHubStandIn(serve)
        monkeypatch.setenv("GITHUB_API_URL", github.api)
        monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
        destination = ["--github", REPOSITORY]
        url = github.site
    else:
        destination = ["--to", folder / "site"]
        url = serve(folder / "site")
    for release in (second, first):
        assert ship("publish", "--dist", release, *destination)[0] == 0
    script(url, "latest")
    assert folder_hashes(runtime) == unpacked(second)
    assert ship("yank", "0.2.0", *destination)[0] == 0
    script(url, "latest")
    assert folder_hashes(runtime) == unpacked(first)
    assert ship("yank", "0.1.0", *destination)[0] == 0
    assert "Every release is yanked" in script(url, "latest", check=False)
    script(url, "0.2.0")
    assert folder_hashes(runtime) == unpacked(second)


def test_a_site_has_each_package_whole(dist, site):
    home = site / "releases" / "llama-runtime" / "0.1.0"
    for kind in ("flat", "npm", "nuget"):
        assert folder_hashes(home / kind) == folder_hashes(dist / kind) != {}
