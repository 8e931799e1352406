"""Further releases of the same compiled files, and a static server on loopback."""

import contextlib
import functools
import re
import ssl
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from llamaship.config.project import load_project
from llamaship.pipeline.steps import Pipeline
from support.projects import write_project


@pytest.fixture(scope="session")
def reissue(cache, tmp_path_factory):
    """Returns the dist/ of a project at that version. Tests share it: copy it to change it."""

    @functools.cache
    def release(version, *variants):
        root = tmp_path_factory.mktemp("project")
        write_project(root)
        matrix = root / "build_matrix.yaml"
        matrix.write_text(re.sub(r"(?m)^version: .*", f'version: "{version}"', matrix.read_text()))
        project = load_project(matrix)
        Pipeline(project, cache).release(project.select(variants), root / "dist")
        return root / "dist"

    return release


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    """Serves a folder, or with a handler class, until the test ends. Returns the URL."""
    servers = []

    def start(what):
        handler = what if isinstance(what, type) else functools.partial(Quiet, directory=what)
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def secure(serve, tmp_path):
    """Serves over TLS. Returns the URL; the authority's certificate is tmp_path / "cert.pem"."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "cert.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)

    def start(handler):
        class Secure(handler):
            def handle(self):
                with (
                    contextlib.suppress(OSError),
                    context.wrap_socket(self.request, server_side=True) as self.request,
                ):
                    self.setup()
                    super().handle()

        return serve(Secure).replace("http", "https")

    return start
