"""`fetch` over connections that fail, through proxies, and with none."""

import base64
import contextlib
import json
import os
import pty
import re
import select
import socket
import time

import pytest

from support.fetching import cut, flipped, host, sha256, status, web_page, whole

CORE, INDEX, MB = "-core.tar.gz", "releases.json", 1_000_000


@pytest.fixture
def nobody():
    """An address of ours at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.mark.parametrize(
    ("faults", "starts"),
    [
        pytest.param([cut(MB), cut(2 * MB), cut(3 * MB)], [0, MB, 2 * MB, 3 * MB], id="cuts"),
        pytest.param([cut(MB), whole], [0, MB], id="no ranges"),
        pytest.param([cut(MB), status(416)], [0, MB, 0], id="range refused"),
        pytest.param([cut(MB), status(206, Content_Range="bytes 5-6/7")], [0, MB, 0], id="other"),
        pytest.param([flipped], [0, 0], id="flipped byte"),
    ],
)
def test_a_download_goes_on_where_it_can(fetch, site, serve, faults, starts):
    server = host(site.folder, CORE, *faults)
    fetch(serve(server), "--retries", "1")
    assert server.starts() == starts
    assert not list(fetch.cache.glob("*.part"))


def test_a_later_run_goes_on_too_whatever_came_between(fetch, site, serve):
    server = host(site.folder, CORE, cut(MB), web_page, status(403), status(403))
    url = serve(server)
    for error in (f"ended after {MB} of", "answered with a web page", "answered 403 Forbidden"):
        assert error in fetch.fails(url, "--retries", "0")
    fetch(url)
    assert server.starts() == [0, MB, MB, 0, MB]


def test_pauses_double_and_the_server_may_ask_for_more(fetch, site, serve):
    url = serve(host(site.folder, INDEX, status(429, Retry_After=1), cut(9), status(503)))
    start, said = time.monotonic(), fetch.run(url).stderr
    assert re.findall(r"trying again in (\S+) s", said) == ["1", "1", "2"]
    assert time.monotonic() - start > 4


def test_what_will_not_get_better_is_not_asked_again(fetch, site, serve):
    url = serve(server := host(site.folder))
    assert f"{url}/typo/{INDEX} answered 404" in fetch.fails(f"{url}/typo")
    assert len(server.requests) == 1


def test_files_kept_elsewhere_are_resumed_through_a_redirect(fetch, site, serve):
    archive = site.archive("core")
    store = host(archive.parent, CORE, cut(MB))
    moved = status(302, Location=f"{serve(store)}/{archive.name}")
    site.release["assets"] = serve(host(archive.parent, CORE, moved, moved))
    site.save()
    fetch(site.folder)
    assert store.starts() == [0, MB]
    site.release["assets"] = archive.parent.as_uri()
    site.save()
    assert "not on the web" in fetch.fails(site.folder)


def test_progress_in_a_log_and_on_a_terminal(fetch, site, serve):
    url, size = serve(site.folder), f"{site.archive('core').stat().st_size / MB:.1f}"
    said = fetch.run(url, "--cache", fetch.cache / "other").stderr
    assert f"{CORE}  {size} of {size} MB\n" in said and len(said.splitlines()) < 9

    ours, theirs = pty.openpty()
    child = fetch.start(serve(host(site.folder, CORE, cut(MB))), "--json", stderr=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert json.loads(child.communicate()[0])["dir"] == str(fetch.target)
    assert re.search(rb" MB\r\r\nhttp://.* trying again", shown)
    assert f"{size} of {size} MB\r\n".encode() in shown


def test_offline_from_the_cache(fetch, site, serve):
    url = serve(server := host(site.folder))
    assert "fetch once with a connection" in fetch.fails(url, "--offline")
    online, asked = fetch(url), len(server.requests)
    fetch.target = fetch.target.with_name("second")
    assert fetch(f"{url}/simple/", "--offline")["parts"] == online["parts"]
    assert fetch.generates()
    assert "x64.tar.gz is not in the cache" in fetch.fails(url, "--offline", "--variant", "x64")
    copy = max(fetch.cache.iterdir(), key=lambda path: path.stat().st_size)
    copy.write_bytes(copy.read_bytes()[::-1])
    assert f"{CORE} is not in the cache" in fetch.fails(url, "--offline")
    assert len(server.requests) == asked
    fetch(url)
    assert sha256(copy.read_bytes()) == copy.name


def test_a_site_that_is_out_of_reach_gives_way_to_the_cache(fetch, site, serve, nobody):
    first = fetch(url := serve(site.folder))
    done = fetch.run(url, "--json", http_proxy=f"http://me:secret@{nobody}")
    assert json.loads(done.stdout) == first
    assert f"through the proxy {nobody}: Connection refused; using the cache" in done.stderr
    assert "secret" not in done.stderr


def test_a_proxy_is_used_unless_the_host_is_exempt(fetch, site, serve, nobody):
    proxy = serve(stand_in_proxy := host(site.folder)).replace("//", "//me:secret@")
    url = f"http://{nobody}"
    said = fetch.fails(url, "--retries", "0", http_proxy=proxy, no_proxy="127.0.0.1")
    assert said.endswith(f"cannot read {url}/{INDEX}: Connection refused\n")
    fetch(url, http_proxy=proxy)
    path, _, headers = stand_in_proxy.requests[0]
    assert (path, headers["Cache-Control"]) == (f"{url}/{INDEX}", "no-cache")
    assert headers["Proxy-Authorization"] == f"Basic {base64.b64encode(b'me:secret').decode()}"


def test_https_through_a_tunnel(fetch, site, serve, secure, tmp_path):
    url, tunnels = secure(host(site.folder)), []

    class Proxy(host(tmp_path)):
        def do_CONNECT(self):
            tunnels.append(self.path)
            with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as far:
                self.head(200, {})
                other = {far: self.request, self.request: far}
                with contextlib.suppress(OSError):
                    while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
                        other[ready].sendall(data)

    said = fetch.fails(url)
    assert "certificate verify failed" in said and "trying again" not in said
    parts = fetch(url, https_proxy=serve(Proxy), SSL_CERT_FILE=tmp_path / "cert.pem")["parts"]
    assert tunnels == [url.removeprefix("https://")] * (2 + len(parts))


def test_https_is_not_left_for_http(fetch, site, serve, secure, tmp_path):
    plain = host(site.folder)
    url = secure(host(site.folder, INDEX, status(302, Location=f"{serve(plain)}/{INDEX}")))
    assert "which is not https" in fetch.fails(url, SSL_CERT_FILE=tmp_path / "cert.pem")
    assert plain.requests == []
