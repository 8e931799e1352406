"""`llamaship pin` with the real cargo and npm: on the real packages, and through a mirror."""

import json
import shutil

import pytest

from llamaship.cache import Cache, file_hash
from llamaship.config.project import load_project
from llamaship.progress import Progress
from llamaship.source import fetch_source
from llamaship.source.pins import pin_package
from support.bindings import PROGRAMS
from support.packages import FILES, HEADER, Registry, under

pytestmark = pytest.mark.bindings


def test_the_real_packages_give_the_stored_pin_and_one_abi(cache, folder, ship):
    stored = folder / "pins" / "source.yaml"
    shutil.copyfile(PROGRAMS / "source.yaml", stored)
    status, output, errors = ship("pin", "node-llama-cpp==3.22.1")
    assert (status, "stays at" in output) == (0, True), errors
    status, output, errors = ship("pin", "llama-cpp-2==0.1.159")
    assert (status, "The ABI is the same." in output) == (0, True), errors
    assert load_project(folder / "build_matrix.yaml").source.commit_is_tree


def assert_pins(registry, archive, root):
    cache = Cache(root / "cache", Progress())
    pin, _ = pin_package(registry, "some-binding", None, root, cache)
    assert (pin.package[1].version, pin.package[1].sha256) == ("1.2.3", file_hash(archive))
    assert (fetch_source(pin, root, cache) / "include" / "llama.h").read_bytes() == HEADER


def test_cargo_uses_the_projects_mirror(serve, tmp_path, monkeypatch):
    site = tmp_path / "mirror"
    url = serve(site)
    archive = Registry(site).add_crate("some-binding", "1.2.3", under("llama.cpp", FILES))
    address = f"{url}/cache/mirror/{{crate}}-{{version}}.crate"
    (site / "config.json").write_text(json.dumps({"dl": address}))
    listed = {"name": "some-binding", "vers": "1.2.3", "cksum": file_hash(archive)}
    (site / "so" / "me").mkdir(parents=True)
    (site / "so" / "me" / "some-binding").write_text(
        json.dumps(listed | {"deps": [], "features": {}, "yanked": False})
    )
    (tmp_path / ".cargo").mkdir()
    (tmp_path / ".cargo" / "config.toml").write_text(
        f'source.crates-io.replace-with = "ours"\nsource.ours.registry = "sparse+{url}/"\n'
    )
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo-home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert_pins("crate", archive, tmp_path)


def test_npm_uses_the_users_mirror(serve, tmp_path, monkeypatch):
    site = tmp_path / "mirror"
    url = serve(site)
    archive = Registry(site).add_npm("some-binding", "1.2.3", under("llama.cpp", FILES))
    about = {"name": "some-binding", "version": "1.2.3"}
    versions = {"1.2.3": about | {"dist": {"tarball": f"{url}/{archive.name}"}}}
    listed = {"name": "some-binding", "dist-tags": {"latest": "1.2.3"}, "versions": versions}
    (site / "some-binding").write_text(json.dumps(listed))
    settings = {"registry": url, "cache": tmp_path / "npm", "noproxy": "127.0.0.1"}
    for name, value in (settings | {"update_notifier": "false"}).items():
        monkeypatch.delenv(f"NPM_CONFIG_{name.upper()}", raising=False)
        monkeypatch.setenv(f"npm_config_{name}", str(value))
    assert_pins("npm", archive, tmp_path)
