"""One download of the gate's models for a whole run, with the hub's real client."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

REVISION = "1" * 40
CONTENT = b"A stand-in for a model's file"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
JOB = """
from pathlib import Path
from llamaship.config.project import load_project
from llamaship.smoke.cases.real_model import download, from_hub

project = load_project(Path("build_matrix.yaml"))
(own,) = project.matrix.gate.models
print(*download(project.model).values(), sep="\\n")
print(from_hub(own.repository, own.revision, own.file))
"""


class HubStandIn(BaseHTTPRequestHandler):
    """Answers with the headers that huggingface_hub's `get_hf_file_metadata` documents."""

    def do_HEAD(self):
        self.server.requests.append(self.path)
        if "/resolve/" not in self.path:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("X-Repo-Commit", self.path.split("/")[4])
        self.send_header("ETag", f'"{SHA256}"')
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        if "/resolve/" in self.path:
            self.wfile.write(CONTENT)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), HubStandIn) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_job_asks_the_hub_for_no_file(folder, hub, tmp_path):
    pin = yaml.safe_load((folder / "pins" / "model.yaml").read_bytes())
    pin["files"] = dict.fromkeys(pin["files"], SHA256)
    (folder / "pins" / "model.yaml").write_text(yaml.safe_dump(pin))
    own = {"name": "own", "repository": "acme/tiny", "revision": REVISION, "file": "q4/tiny.gguf"}
    with (folder / "build_matrix.yaml").open("a") as matrix:
        yaml.safe_dump({"gate": {"models": [own | {"sha256": SHA256}]}}, matrix)

    def run(cache, *arguments):
        env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        env |= {"HF_HOME": str(tmp_path / "home"), "HF_HUB_CACHE": str(cache), "no_proxy": "*"}
        env["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.server_port}"
        return subprocess.check_output([sys.executable, *arguments], env=env, text=True)

    models = tmp_path / "models"
    run(tmp_path / "hub", "-m", "llamaship", "plan", "--models", models)
    assert f"/acme/tiny/resolve/{REVISION}/q4/tiny.gguf" in hub.requests
    assert not any(path.is_symlink() for path in models.rglob("*"))
    hub.requests.clear()
    files = run(models, "-c", JOB).splitlines()
    assert [file.startswith(str(models)) for file in files] == [True] * 5
    assert [path for path in hub.requests if "/resolve/" in path] == []
