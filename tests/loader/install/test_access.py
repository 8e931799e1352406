"""Private sites, plain HTTP and certificates, for `fetch` and for the shell script alike.

A proxy on loopback plays each other machine, so that no name is ever looked up.
"""

import json
import os
import shutil
import subprocess
import tempfile

import pytest

from llamaship.cache import file_hash
from llamaship.loader._fetch.access import Access
from support.fetching import basic, files_with, host, logins, private, snapshot, status

ELSEWHERE = "http://site.invalid"
NETRC = "machine 127.0.0.1 login me password MARKER\ndefault login me password MARKER\n"
TOKEN = {"LLAMA_RUNTIME_TOKEN": "MARKER"}
LONG = "MARKER" * 30


@pytest.fixture
def fetch(loader, runtime):
    def run(url, *more, **settings):
        where = "--from", url, "--to", runtime, "--platform", "linux-x86_64", "--retries", "0"
        return loader("fetch", *where, *more, **settings)

    return run


@pytest.fixture
def script(repository, runtime, loader, machine_path):
    if not shutil.which("curl", path=machine_path):
        pytest.skip("this machine has no curl")

    def run(url, status=0, **settings):
        done = subprocess.run(
            ["sh", repository / "examples/shell/fetch.sh", url, "latest", "linux-x86_64", runtime],
            env={"PATH": machine_path, "HOME": loader.home} | settings,
            capture_output=True,
            text=True,
            check=False,
        )
        assert bool(done.returncode) == bool(status), done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture(params=["fetch", "script"])
def get(request, put):
    put()
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("way", ["token", "NETRC", "home"])
def test_a_login_goes_to_the_site_alone(get, site, serve, runtime, loader, tmp_path, way):
    store = host(site)
    elsewhere = serve(store)

    def away(handler, _):
        handler.head(302, {"Location": elsewhere + handler.path, "Content-Length": 0})

    def within(handler, _):
        handler.head(302, {"Location": handler.path, "Content-Length": 0})

    accepted = "Bearer MARKER" if way == "token" else basic("me:MARKER")
    url = serve(private(host(site, ".tar.gz", within, away), accepted))
    assert "401" in get(url, status=1)
    netrc = loader.home / ".netrc" if way == "home" else tmp_path / "logins"
    netrc.write_text(NETRC)
    said = get(url, **{"token": TOKEN, "NETRC": {"NETRC": netrc}, "home": {}}[way])
    assert list(runtime.rglob("libggml-cpu-x64.so"))
    assert logins(store) == {None}
    netrc.unlink()
    assert ("MARKER" in said, files_with("MARKER", runtime, loader.home)) == (False, [])


def test_files_kept_elsewhere_get_no_login(get, site, serve):
    home = site / "releases" / "llama-runtime" / "0.1.0"
    for archive in list(home.glob("*/*.tar.gz")):
        archive.rename(home / archive.name)
    elsewhere = serve(store := host(home))
    catalog = json.loads((site / "releases.json").read_bytes())
    catalog["releases"][0]["assets"] = elsewhere
    (site / "releases.json").write_text(json.dumps(catalog))
    listing = site / "flat" / "llama-runtime" / "latest" / "linux-x86_64.txt"
    listing.write_text(listing.read_text().replace("releases/llama-runtime/0.1.0/flat", elsewhere))
    get(serve(private(host(site), "Bearer MARKER")), **TOKEN)
    assert logins(store) == {None}


@pytest.mark.parametrize("token", ["MARKER\nHeader: x", 'MARKER"', "MARKER é"])
def test_a_token_that_cannot_be_sent_is_not_shown(get, site, serve, token):
    said = get(serve(site), status=2, LLAMA_RUNTIME_TOKEN=token)
    assert ("LLAMA_RUNTIME_TOKEN" in said, "MARKER" in said) == (True, False)


@pytest.mark.parametrize(
    "url",
    [
        "http://me:MARKER@HOST/",
        "http://MARKER@HOST/",
        "http://me:MARKER/MARKER@HOST/",
        "http://HOST/?token=MARKER",
        "me:MARKER@HOST",
    ],
)
def test_a_secret_in_a_sites_url_is_refused_unseen(get, site, serve, url):
    url = url.replace("HOST", serve(site).removeprefix("http://"))
    assert "MARKER" not in get(url, status=2)


def test_no_other_url_shows_its_secret(fetch, loader, put, site, serve, secure, tmp_path):
    put()
    nothing = serve(host(tmp_path / "nothing"))
    url = nothing.replace("//", f"//me:{LONG}@") + "/?token=MARKER"
    said = loader("install", "--from", url, status=2) + loader("install", url, status=2)
    said += loader("check-binding", "x", "--from", url, status=2) + loader(url, status=2)
    said += loader("doctor", url, status=2)
    for form in ([], ["--json"]):
        said += loader("doctor", *form, status=1, LLAMA_RUNTIME_MIRROR=url, **TOKEN)
    proxy = nothing.replace("//", "//me:MARKER@")
    said += fetch(serve(site), status=1, http_proxy=proxy)
    moved = secure(host(site, "releases.json", status(302, Location=url)))
    said += fetch(moved, status=1, SSL_CERT_FILE=tmp_path / "cert.pem")
    assert (f"redirects to {nothing}/" in said, "MARKER" in said) == (True, False)


@pytest.mark.parametrize("url", [ELSEWHERE, "http://127.0.0.1.site.invalid"])
def test_plain_http_from_another_machine_needs_trust(get, site, serve, runtime, url):
    proxy = {"http_proxy": serve(server := host(site))}
    assert "anyone on the way" in get(url, status=2, **proxy)
    get(url, status=2, LLAMA_RUNTIME_TRUSTED_HOST="other.invalid", **proxy)
    assert (server.requests, runtime.exists()) == ([], False)
    get(url, LLAMA_RUNTIME_TRUSTED_HOST=url.removeprefix("http://"), **proxy)
    assert list(runtime.rglob("libggml-cpu-x64.so"))


def test_no_redirect_leads_from_this_machine_to_plain_http_elsewhere(get, site, serve):
    url = serve(host(site, "", status(302, Location=f"{ELSEWHERE}/releases.json")))
    proxy = {"http_proxy": serve(server := host(site)), "no_proxy": "127.0.0.1"}
    assert "not https" in get(url, status=1, **proxy)
    assert server.requests == []


def test_a_known_hash_needs_no_trust_but_a_login_does(fetch, loader, put, site, serve, runtime):
    put()
    pin = "--manifest-sha256", file_hash(next(site.rglob("manifest.json")))
    settings = TOKEN | {"http_proxy": serve(server := host(site))}
    fetch(ELSEWHERE, *pin, **settings)
    whole = snapshot(runtime)
    (runtime / "lib" / "libggml-cpu-x64.so").unlink()
    loader("install", LLAMA_RUNTIME_DIR=runtime, **settings)
    assert (snapshot(runtime), logins(server)) == (whole, {None})
    # The cached list came over that connection too.
    fetch(ELSEWHERE, "--offline", status=2, **settings)
    fetch(ELSEWHERE, "--trusted-host", "site.invalid", **settings)
    assert "Bearer MARKER" in logins(server)


@pytest.mark.parametrize("name", ["REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE"])
def test_a_companys_authority_is_found_as_pip_finds_it(fetch, put, site, secure, tmp_path, name):
    put()
    url = secure(host(site))
    assert "name its certificate in SSL_CERT_FILE" in fetch(url, status=1, **{name: os.devnull})
    assert "Parts: core" in fetch(url, **{name: tmp_path / "cert.pem"})


@pytest.mark.parametrize("has_proc", [True, False])
def test_an_installers_token_is_in_a_folder_only_without_proc(monkeypatch, tmp_path, has_proc):
    monkeypatch.setenv("LLAMA_RUNTIME_TOKEN", "MARKER")
    monkeypatch.setenv("NETRC", str(tmp_path / "none"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with monkeypatch.context() as hidden:
        if not has_proc:
            hidden.setattr(os.path, "realpath", lambda _: "/no/proc/self")
        with Access("https://site.invalid").for_installer() as environment:
            assert b"password MARKER" in subprocess.check_output(["cat", environment["NETRC"]])
            assert bool(os.listdir(tmp_path)) != has_proc
    assert (os.listdir(tmp_path), os.path.exists(environment["NETRC"])) == ([], False)
