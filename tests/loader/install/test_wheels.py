"""`install` in an environment, with the real pip and uv."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pip
import pytest

from support.fetching import basic, files_with, host, private
from support.installers import Installer, LoaderUser, clean_environment, runtime, versions_in

pytestmark = pytest.mark.installs
each_installer = pytest.mark.parametrize("installer", ["pip", "uv"])
STRANGERS = """\
name = "llama-runtime"
url = "SITE/releases/llama-runtime/0.1.0/llama_runtime-0.1.0-py3-none-any.whl"
url = "SITE/simple"
reference = "llama-runtime"
"""


@pytest.fixture
def venv(tmp_path):
    return tmp_path / "app" / ".venv"


@pytest.fixture
def set_up(venv, tmp_path):
    """Installs from the site, and returns the environment's loader."""

    def run(installer, url, wanted="llama-runtime[cpu]"):
        environment = Installer(installer, venv)
        constraints = f"{url}/constraints/llama-runtime/latest.txt"
        environment.install((tmp_path / "no-index").as_uri(), "-c", constraints, wanted)
        next(venv.glob("lib/*/site-packages")).joinpath("pip").symlink_to(Path(pip.__file__).parent)
        return LoaderUser(tmp_path / "home", environment.python)

    return run


def installed(venv, name):
    return next(venv.glob("lib/*/site-packages")) / "llama_runtime" / name


@each_installer
def test_an_extra_comes_and_one_that_was_not_released_is_named(set_up, put, venv, installer):
    loader = set_up(installer, put(), "llama-runtime")
    loader("install")
    assert versions_in(venv) == runtime("0.1.0")
    for extra in ("tools", "cu12", "cu13"):
        said = loader("install", extra, status=1)
        assert f"released without {extra}; here it has cpu, llama-cpp-python, vulkan" in said
    loader("install", "vulkan")
    assert versions_in(venv) == runtime("0.1.0") | {"llama_runtime_vulkan": "0.1.0"}


@each_installer
def test_a_lost_descriptor_comes_back(set_up, put, venv, installer):
    loader = set_up(installer, put())
    file = installed(venv, "components/cpu-avx2.json")
    whole = file.read_bytes()
    file.unlink()
    loader("install", "cpu")
    assert file.read_bytes() == whole


def test_a_site_with_other_bytes_repairs_nothing(set_up, put, venv, rebuilt):
    loader = set_up("pip", put())
    installed(venv, "lib/libggml-cpu-x64.so").write_text("damaged")
    put(dist=rebuilt)
    assert "has another build of llama-runtime 0.1.0" in loader("install", status=1)


def test_an_installer_that_puts_it_elsewhere_is_no_success(set_up, put, tmp_path):
    loader = set_up("pip", put())
    said = loader("install", "vulkan", status=1, PIP_TARGET=tmp_path / "elsewhere")
    assert "has not put vulkan where this loader looks" in said


@each_installer
def test_a_lock_file_does_not_outweigh_the_installers_record(set_up, put, venv, serve, installer):
    loader = set_up(installer, url := put())
    strangers = serve(venv / "nothing")
    for name in ("poetry.lock", "uv.lock"):
        (venv.parent / name).write_text(STRANGERS.replace("SITE", strangers))
    shown = loader("install", "vulkan", "--dry-run")
    assert (url in shown, strangers in shown) == (True, False)


def test_only_the_owners_lock_file_names_the_site(put, venv, serve, site, tmp_path):
    url = put(serve(site))
    venv.parent.mkdir()
    (venv.parent / "pyproject.toml").write_text('[project]\nname = "app"\nversion = "1"\n')
    add = [sys.executable, "-m", "uv", "add", "-p", sys.executable, "llama-runtime"]
    settings = clean_environment() | {"UV_DEFAULT_INDEX": f"{url}/simple/"}
    subprocess.run(add, cwd=venv.parent, env=settings, check=True)
    loader = LoaderUser(tmp_path / "home", venv / "bin" / "python")
    loader("install")
    assert versions_in(venv) == runtime("0.1.0")
    assert "llama-runtime[cpu]==0.1.0" in (venv.parent / "pyproject.toml").read_text()
    if os.geteuid():
        pytest.skip("only root can give a file to another user")
    os.chown(venv.parent / "uv.lock", 65534, 65534)
    assert "does not know its site" in loader("install", "vulkan", status=2)


def test_a_folder_in_use_leaves_the_wheels_alone(set_up, put, venv, release, tmp_path):
    loader = set_up("pip", put())
    with zipfile.ZipFile(next(release.glob("llama_runtime_core-*linux*.whl"))) as wheel:
        wheel.extractall(tmp_path / "unpacked")
    folder = tmp_path / "unpacked" / "llama_runtime"
    next(folder.glob("lib/*")).write_text("damaged")
    said = loader("install", status=2, LLAMA_RUNTIME_DIR=folder)
    assert (f"{folder} has no record" in said, "pip" in said) == (True, False)


@each_installer
@pytest.mark.parametrize("way", ["token", "netrc"])
def test_a_private_site(set_up, put, venv, site, serve, installer, way, tmp_path):
    loader = set_up(installer, put())
    url = put(serve(private(host(site), "Bearer MARKER", basic("__token__:MARKER"))))
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login __token__ password MARKER\n")
    login = {"LLAMA_RUNTIME_TOKEN": "MARKER"} if way == "token" else {"NETRC": tmp_path / "netrc"}
    assert "set LLAMA_RUNTIME_TOKEN" in loader("install", "vulkan", "--from", url, status=1)
    said = loader("install", "cu12", "--from", url, status=1, **login)
    assert "released without cu12" in said
    said += loader("install", "vulkan", "--from", url, **login)
    assert "llama_runtime_vulkan" in versions_in(venv)
    assert ("MARKER" in said, files_with("MARKER", venv, loader.home)) == (False, [])


@each_installer
def test_plain_http_from_another_machine_needs_trust(set_up, put, venv, site, serve, installer):
    loader = set_up(installer, put())
    # The proxy plays that machine, so that its name is never looked up.
    proxy = {"http_proxy": serve(server := host(site))}
    command = "install", "vulkan", "--from", put("http://site.invalid")
    assert "--trusted-host site.invalid" in loader(*command, status=2, **proxy)
    assert server.requests == []
    loader(*command, "--trusted-host", "site.invalid", **proxy)
    assert "llama_runtime_vulkan" in versions_in(venv)
