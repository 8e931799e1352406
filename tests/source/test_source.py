import io
import json
import subprocess
import tarfile

import pytest

from llamaship.cache import Cache, file_hash
from llamaship.config.document import Document
from llamaship.config.pins import SourcePin
from llamaship.errors import ShipError
from llamaship.progress import Progress
from llamaship.source import fetch_source

STAND_IN_PACKAGE = f"{{name: a, version: b, build: c, subdir: d, sha256: {'a' * 64}}}"
BACKEND = b"""
import pathlib
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    info = pathlib.Path(folder, "binding-1.dist-info")
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\\nName: binding\\nVersion: 1\\n")
    return info.name
"""


def git(repository, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(
        ["git", *identity, *arguments], cwd=repository, text=True
    ).strip()


@pytest.fixture
def upstream(tmp_path):
    """A small repository that stands in for llama.cpp."""
    repository = tmp_path / "upstream"
    (repository / "src").mkdir(parents=True)
    (repository / "src" / "größe.c").write_bytes(b"int a;\n")
    (repository / ".gitattributes").write_text("*.c text eol=crlf\n")
    (repository / "link").symlink_to("src")
    git(repository, "init", "-q")
    git(repository, "-c", "core.safecrlf=false", "add", ".")
    git(repository, "commit", "-qm", "First")
    commit, tree = git(repository, "rev-parse", "HEAD", "HEAD^{tree}").split()
    return repository, {"format_version": 1, "commit": commit, "tree": tree}


@pytest.fixture
def fetch(tmp_path):
    cache = Cache(tmp_path / "cache", Progress())
    return lambda pin: fetch_source(SourcePin.model_validate(pin), tmp_path, cache)


@pytest.fixture
def sdist(tmp_path, upstream, monkeypatch):
    def pack():
        repository, pin = upstream
        path = tmp_path / "binding-1.tar.gz"
        pyproject = b'[build-system]\nrequires=[]\nbuild-backend="backend"\nbackend-path=["."]'
        with tarfile.open(path, "w:gz") as tar:
            tar.add(repository, "binding-1/vendor/llama.cpp")
            for name, data in (("pyproject.toml", pyproject), ("backend.py", BACKEND)):
                member = tarfile.TarInfo(f"binding-1/{name}")
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
        origin = {"name": "binding", "version": "1", "path": "vendor/llama.cpp"}
        return pin | {"sdist": origin | {"sha256": file_hash(path)}}

    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    return pack


def test_a_git_pin_gives_that_commits_exact_bytes(upstream, fetch):
    repository, pin = upstream
    git(repository, "commit", "-qm", "Later", "--allow-empty")
    tree = fetch(pin | {"git": "upstream"})
    assert (tree / "link" / "größe.c").read_bytes() == b"int a;\n"


@pytest.mark.parametrize(("key", "message"), [("tree", "has the tree"), ("commit", "Fetching")])
def test_a_wrong_pin_stops(upstream, fetch, key, message):
    repository, pin = upstream
    fetch(pin | {"git": repository.as_uri()})
    with pytest.raises(ShipError, match=message):
        fetch(pin | {"git": repository.as_uri(), key: "1" * 40})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tree: (tree / "src/größe.c").write_bytes(b"int b;\n"), "changed: src/größe.c"),
        (lambda tree: (tree / "src/größe.c").unlink(), "missing: src/größe.c"),
        (lambda tree: (tree / "src/extra.c").touch(), "added: src/extra.c"),
    ],
)
def test_a_change_in_the_cache_stops(upstream, fetch, change, message):
    pin = upstream[1] | {"git": "upstream"}
    change(fetch(pin))
    with pytest.raises(ShipError, match=message):
        fetch(pin)


def test_an_sdist_comes_through_the_users_pip(sdist, fetch):
    pin = sdist()
    assert (fetch(pin) / "src" / "größe.c").read_bytes() == b"int a;\n"
    pin["sdist"]["sha256"] = "0" * 64
    with pytest.raises(ShipError, match="HASHES"):
        fetch(pin)


def test_an_sdist_that_patched_its_copy_stops(upstream, sdist, fetch):
    (upstream[0] / "src" / "größe.c").write_bytes(b"int b;\n")
    with pytest.raises(ShipError, match=r"(?s)binding 1 is not the pinned tree.*changed: src/"):
        fetch(sdist())


def test_a_manual_run_gets_pins_for_another_commit(upstream, folder, ship, monkeypatch, fetch):
    repository, pin = upstream
    monkeypatch.setenv("LLAMASHIP_CACHE", str(folder / "cache"))
    (folder / "pins" / "source.yaml").write_text(json.dumps(pin | {"git": str(repository)}))
    for unlocked in folder.glob("pins/toolchain-macos-*"):
        unlocked.write_text(unlocked.read_text() + f"packages: [{STAND_IN_PACKAGE}]\n")
    (repository / "new.c").write_text("int b;\n")
    git(repository, "add", "new.c")
    git(repository, "commit", "-qm", "Second")
    commit = git(repository, "rev-parse", "HEAD")
    assert ship("plan", "--commit", f" {commit.upper()}\n", "--pins", "out")[0] == 0
    moved = Document(folder / "out" / "source.yaml").validate(SourcePin)
    assert (moved.commit, (fetch(moved.model_dump()) / "new.c").exists()) == (commit, True)
    assert pin["commit"] in (folder / "pins" / "source.yaml").read_text()
    for text, status in (("main", 2), ("$(id)", 2), ("--upload-pack=x", 2), ("1" * 40, 1)):
        assert ship("plan", f"--commit={text}", "--pins", "other")[0] == status
    assert not (folder / "other").exists()
