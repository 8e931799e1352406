"""A released dist/ and a released site, in today's hands and again in the released loader's."""

import io
import json
import re
import shutil
import subprocess
import tarfile
from urllib.parse import unquote

import pytest
from packaging.requirements import Requirement

from support.fetching import snapshot
from support.placeholders import write_placeholder_release
from support.projects import write_project

RELEASED = "f49cfc8ba2c74134a56bfe2a8c7da6d268c70e76"
URL = "https://site.invalid"
EVERY_PART = ["--tools", *(f"--variant={v}" for v in ("x64", "avx2-vnni", "avx512", "cu12"))]


def catalog(site):
    return json.loads((site / "releases.json").read_bytes())


def bound(file):
    """What pip gets for each name on x86-64 Linux: a file with its hash, or a version."""
    site = next(folder for folder in file.parents if (folder / "releases.json").exists())
    text = re.sub(
        rf"-r {URL}/(.*)\n", lambda found: (site / found[1]).read_text(), file.read_text()
    )
    lines = [Requirement(line) for line in text.splitlines() if line and line[0] not in "#-"]
    host = {"sys_platform": "linux", "platform_machine": "x86_64", "extra": ""}
    active = [line for line in lines if not line.marker or line.marker.evaluate(host)]
    found = {line.name: line.url or str(line.specifier) for line in active}
    # The binding is named by its version or by its file, which are the same wheel.
    wheel = r".*/llama_cpp_python-([^-]+)-.*"
    return {name: re.sub(wheel, r"==\1", unquote(what)) for name, what in found.items()}


def links(page):
    text = page.read_text()
    if page.parent.name == "llama-cpp-python":
        # Its metadata says the same, and from there pip gives a clear message.
        text = re.sub(r' data-requires-python="[^"]*"', "", text)
    return set(re.findall(r"<a [^>]*>", text))


def assert_is_the_fetched_sample(folder, released):
    found = snapshot(folder)
    expected = snapshot(released / "runtime")
    del found["fetched.json"], expected["fetched.json"]
    assert found == expected
    record = json.loads((folder / "fetched.json").read_bytes())
    old = json.loads((released / "fetched.json").read_bytes())
    old["site"] = (released / "site").as_uri()
    assert {key: record[key] for key in old} == old


@pytest.fixture(scope="module")
def newer(tmp_path_factory):
    return write_placeholder_release(tmp_path_factory.mktemp("newer"), "0.2.0", {"x64": "passed"})


@pytest.fixture
def publish(released, ship):
    def run(dist, site, *options):
        status, output, errors = ship("publish", "--dist", dist, "--to", site, *options)
        assert status == 0, errors
        return output

    return run


@pytest.fixture
def old_loader(repository, loader, tmp_path):
    command = ["git", "archive", RELEASED, "src/llamaship/loader"]
    done = subprocess.run(command, cwd=repository, capture_output=True, check=False)
    if done.returncode:
        pytest.skip(f"this clone lacks commit {RELEASED[:7]}; `git fetch --unshallow` gets it")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(tmp_path / "old")
    # Without site-packages, today's loader cannot be taken for it.
    return lambda *arguments: loader(*arguments, python=["-S"], PYTHONPATH=tmp_path / "old" / "src")


def test_a_released_dist_gives_the_site_that_it_gave(released, publish):
    old = released / "site"
    new = released / "new"
    publish(released / "dist", new, "--url", URL)
    assert snapshot(new / "releases").items() >= snapshot(old / "releases").items()
    assert snapshot(new).keys() >= snapshot(old).keys()
    assert "hf://" not in (new / "index.html").read_text()
    assert catalog(new)["releases"][0].items() >= catalog(old)["releases"][0].items()
    for page in old.glob("simple/**/*.html"):
        assert links(new / page.relative_to(old)) >= links(page) != set()
    for file in old.glob("constraints/**/*.txt"):
        assert bound(new / file.relative_to(old)) == bound(file) != {}


def test_a_released_record_of_wrong_output_stops_publishing(released, ship):
    (record,) = (p for p in released.glob("evidence/*/*") if b"wrong output" in p.read_bytes())
    shutil.copy(record, released / "dist" / "evidence" / "x64-smoke-native-later.json")
    status, _, errors = ship("publish", "--dist", released / "dist", "--to", released / "new")
    assert status == 1
    assert "a stand-in for wrong output" in errors


def test_a_released_site_knows_its_release(released, publish):
    assert f"0.1.0 was already at {URL}" in publish(released / "dist", released / "site")


def test_a_released_site_takes_a_newer_release_and_loses_nothing(samples, released, publish, newer):
    old = samples / "site"
    site = released / "site"
    output = publish(newer, site)
    assert f"0.2.0 is now at {URL}" in output
    assert "avx512 for linux-x86_64 was passed in 0.1.0" in output
    assert snapshot(site / "releases").items() > snapshot(old / "releases").items()
    assert catalog(site)["releases"][1].items() >= catalog(old)["releases"][0].items()
    for page in old.glob("simple/**/*.html"):
        assert links(site / page.relative_to(old)) >= links(page)
    for file in old.glob("constraints/**/0.1.0*.txt"):
        # A wheel that only the newer release offers is kept from strangers here too.
        now = bound(site / file.relative_to(old))
        assert now in (bound(file), bound(file) | {"llama-runtime-rocm7": "==0+not.published"})


def test_a_released_release_can_be_yanked(released, ship):
    assert ship("yank", "0.1.0", "--to", released / "site", "--reason", "old")[0] == 0
    assert catalog(released / "site")["releases"][0]["yanked"] == "old"


def test_todays_loader_fetches_from_a_released_site(released, loader):
    old = json.loads((released / "fetched.json").read_bytes())
    pins = ["--binding", "0.3.38", "--commit", old["commit"]]
    pins += ["--manifest-sha256", old["manifest_sha256"]]
    loader("fetch", "--from", released / "site", "--to", released / "new", *pins, *EVERY_PART)
    assert_is_the_fetched_sample(released / "new", released)


def test_a_release_that_gives_no_report_comes_with_every_cpu_variant(released, loader):
    fetch = ["fetch", "--from", released / "site", "--to", released / "new", "--json"]
    cpus = ["core", "cpu-x64", "cpu-avx2-vnni", "cpu-avx512"]
    assert json.loads(loader(*fetch, LLAMA_RUNTIME_GPU=""))["parts"] == cpus
    loader(*fetch, LLAMA_RUNTIME_GPU="require", status=1)
    with_gpu = loader(*fetch, "--variant", "cu12", LLAMA_RUNTIME_GPU="require")
    assert json.loads(with_gpu)["parts"] == [*cpus, "gpu-cu12"]


def test_the_released_loader_fetches_its_release_from_a_newer_site(
    released, publish, newer, old_loader
):
    publish(newer, released / "site")
    places = ["--from", released / "site", "--to", released / "new"]
    old_loader("fetch", *places, "--version", "0.1.0", *EVERY_PART)
    # The newer release is for the same binding.
    old = json.loads((released / "fetched.json").read_bytes())
    (released / "fetched.json").write_text(json.dumps(old | {"bindings": {"0.3.38": "0.2.0"}}))
    assert_is_the_fetched_sample(released / "new", released)


@pytest.fixture
def with_another_binding(released, publish, repository, tmp_path, monkeypatch):
    """The released site, and a release for a binding whose version is llama-cpp-python's too."""
    root = tmp_path / "another"
    root.mkdir()
    write_project(root)
    pin = (repository / "tests" / "bindings" / "source.yaml").read_text()
    (root / "pins" / "source.yaml").write_text(pin.replace("3.22.1", "0.3.38"))
    monkeypatch.setattr("support.placeholders.pack_binding", lambda *_: None)
    publish(write_placeholder_release(root, "0.2.0", {"x64": "passed"}), released / "site")
    return ["fetch", "--from", released / "site", "--to", released / "new", "--json"]


def test_the_released_loader_takes_no_other_binding_for_its_own(with_another_binding, old_loader):
    assert (
        json.loads(old_loader(*with_another_binding, "--binding", "0.3.38"))["version"] == "0.1.0"
    )


def test_todays_loader_finds_each_binding(released, with_another_binding, loader):
    for binding, version in {
        "0.3.38": "0.1.0",
        "llama_cpp_python==0.3.38": "0.1.0",
        "node-llama-cpp==0.3.38": "0.2.0",
        "llama-cpp-2==0.1.159": "0.2.0",
    }.items():
        fetch = [*with_another_binding, "--platform", "linux-x86_64", "--binding", binding]
        assert json.loads(loader(*fetch))["version"] == version
    for binding, status in {"0.1.159": 1, "yzma==0.3.38": 1, "yzma==": 2}.items():
        loader(*with_another_binding, "--binding", binding, status=status)
    assert "<td>node-llama-cpp 0.3.38" in (released / "site" / "index.html").read_text()
