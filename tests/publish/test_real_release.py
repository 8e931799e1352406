"""The one test of publishing that needs compiled files: what is installed from a site runs."""

import shutil

import pytest

from support.installers import Installer, runtime


@pytest.mark.installs
@pytest.mark.parametrize("name", ["pip", "uv"])
@pytest.mark.parametrize("scheme", ["http", "file"])
def test_a_release_installs_from_its_own_site(name, scheme, dist, serve, user, tmp_path):
    site = shutil.copytree(dist / "site", tmp_path / "my sïte")
    url = serve(site) if scheme == "http" else site.as_uri()
    installer = Installer(name, tmp_path / "venv")
    installer.install(f"{url}/simple/", "llama-runtime[cpu]")
    assert installer.versions == runtime("0.1.0")
    code = "import llama_runtime; print(llama_runtime.load().cpu)"
    assert user(code, program=installer.python, LLAMA_RUNTIME_CPU="x64").stdout == "x64\n"
