"""Releases of stand-in files, whose loader is the real one."""

import shutil

import pytest

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.progress import Progress
from llamaship.publish.bundle import bundled
from llamaship.publish.folder import Folder
from llamaship.publish.site import publish
from support.installers import LoaderUser
from support.placeholders import write_placeholder_release


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    platforms = {
        "linux-x86_64": dict.fromkeys(("x64", "avx2", "vulkan"), "unverified"),
        "windows-x86_64": dict.fromkeys(("x64", "cu13"), "unverified"),
    }
    return write_placeholder_release(tmp_path_factory.mktemp("release"), platforms=platforms)


@pytest.fixture(scope="session")
def rebuilt(tmp_path_factory):
    """The same version, with other files."""
    root = tmp_path_factory.mktemp("rebuilt")
    return write_placeholder_release(root, statuses={"x64": "passed", "avx2": "passed"})


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


@pytest.fixture
def put(site, release):
    """Makes the site anew."""

    def run(url=None, dist=release):
        shutil.rmtree(site, ignore_errors=True)
        with bundled(ReleaseDir(dist)) as bundle:
            publish(bundle, Folder(site, Progress()), url)
        return url or site.as_uri()

    return run


@pytest.fixture
def loader(release, tmp_path):
    return LoaderUser(tmp_path / "home", wheel=release / "llama_runtime-0.1.0-py3-none-any.whl")


@pytest.fixture
def runtime(tmp_path):
    return tmp_path / "my runtime"
