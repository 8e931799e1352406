"""A site's constraints files, for wheels with nothing compiled in them."""

import json
import re

import pytest
from packaging.requirements import Requirement

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.config.project import load_project
from llamaship.package import dist
from llamaship.package.binding import pack_binding
from llamaship.package.release import make_wheels
from llamaship.package.wheels import wheel_sources
from llamaship.progress import Progress
from llamaship.publish import site
from llamaship.publish.bundle import bundled
from llamaship.publish.folder import Folder

NOTHING = "==0+not.published"


@pytest.fixture
def release(folder):
    """Publishes `acme_llm`, which the site spells `acme-llm`."""
    original = (matrix := folder / "build_matrix.yaml").read_text()

    def run(version, binding=None, platforms=("linux-x86_64",), without="\0"):
        text = original.replace("llama-runtime", "acme_llm").replace(without, "")
        matrix.write_text(text.replace("version: 0.1.0", f"version: {version}"))
        project = load_project(matrix)
        entry = {"platform": platforms[0], "variant": "x64", "core": "", "module": ""}
        about = {"name": project.name, "version": version, "commit": project.source.commit}
        about |= {"variants": [entry], "parts": []}
        with dist.replacing(folder / "dist", about, folder, Progress()) as new:
            for target in map(project.for_platform, platforms):
                modules = {target.select()[0].name: {}}
                make_wheels(wheel_sources(target, target.platform, {}, modules), new)
            if binding:
                info = f"Version: {binding}\nRequires-Python: >=3.8\n".encode()
                pack_binding(project, {"PKG-INFO": info, "llama_cpp/__init__.py": b""}, "cpu", new)
        with bundled(ReleaseDir(folder / "dist")) as bundle:
            site.publish(bundle, Folder(folder / "site", Progress()))

    return run


@pytest.fixture
def bound(folder):
    """What each name gets on a machine: one file's name, or a local version."""

    def read(label, system="linux", machine="x86_64"):
        home = folder / "site" / "constraints" / "acme-llm"
        text = (home / f"{label}.txt").read_text()
        text = re.sub(r"-r .*/(\w+/[^/]*)\n", lambda found: (home / found[1]).read_text(), text)
        lines = [line for line in text.splitlines() if line[0] not in "#-"]
        host = {"sys_platform": system, "platform_machine": machine, "extra": ""}
        active = [r for r in map(Requirement, lines) if not r.marker or r.marker.evaluate(host)]
        assert sorted(r.name for r in active) == sorted({Requirement(t).name for t in lines})
        assert all(r.url or re.fullmatch(r"==.*\+.*", str(r.specifier)) for r in active)
        return {r.name: re.sub(".*/|#.*", "", r.url or str(r.specifier)) for r in active}

    return read


def test_each_machine_gets_its_own_wheel_or_none(release, bound, project):
    release("1.0", platforms=[platform.name for platform in project.matrix.platforms])
    for label, system, machine, tag in [
        ("1.0", "linux", "x86_64", "manylinux_2_17_x86_64"),
        ("1.0", "linux", "aarch64", "manylinux_2_17_aarch64"),
        ("1.0-musl", "linux", "x86_64", "musllinux_1_2_x86_64"),
        ("1.0", "win32", "AMD64", "win_amd64"),
        ("1.0", "win32", "ARM64", "win_arm64"),
        ("1.0", "darwin", "arm64", "macosx_14_0_arm64"),
        ("1.0", "darwin", "x86_64", "macosx_14_0_x86_64"),
    ]:
        assert bound(label, system, machine)["acme-llm-cpu"].endswith(f"{tag}.whl")
    for elsewhere in [("1.0", "linux", "riscv64"), ("1.0-musl", "linux", "aarch64")]:
        # An installer refuses that file, and asks no index.
        assert not re.search("riscv64|musllinux.*aarch64", bound(*elsewhere)["acme-llm-cpu"])
        assert bound(*elsewhere)["acme-llm-cpu"].endswith(".whl")


def test_a_name_that_is_not_packed_or_no_longer_offered_stays_bound(release, bound):
    release("1.0")
    release("2.0", without="  - {name: metal, variants: [metal]}\n")
    assert bound("1.0")["acme-llm-cu12"] == NOTHING
    assert bound("latest")["acme-llm-metal"] == NOTHING


def test_latest_is_the_highest_final_version_that_is_not_yanked(release, bound, folder):
    for version in ("0.10", "1.0rc1", "0.9"):
        release(version)
    listed = json.loads((folder / "site" / "releases.json").read_bytes())["releases"]
    assert [entry["version"] for entry in listed] == ["1.0rc1", "0.10", "0.9"]
    for version, then in (("0.10", "0.9"), ("0.9", "1.0rc1")):
        assert bound("latest")["acme-llm"] == f"acme_llm-{version}-py3-none-any.whl"
        outcome = site.yank(Folder(folder / "site", Progress()), "acme-llm", version, "")
        assert outcome.current.version == then


def test_each_version_of_the_binding_gets_its_newest_runtime(release, bound):
    for version, binding in (("1", "0.3.36"), ("2", "0.3.36"), ("3", "0.3.38"), ("4", None)):
        release(version, binding)
    assert bound("llama-cpp-python-0.3.36")["acme-llm"].startswith("acme_llm-2-")
    assert bound("llama-cpp-python-0.3.38")["llama-cpp-python"].startswith(
        "llama_cpp_python-0.3.38%2Bacme.llm.3-"
    )
    assert bound("3")["llama-cpp-python"] == "==0.3.38+acme.llm.3"
    # That name is its authors', and `acme_llm.auto` works with their package.
    assert "llama-cpp-python" not in bound("latest")
