"""Models by their names on Hugging Face's hub, with its real client and a stand-in for the hub."""

import hashlib
import json
import os
import re
import sys
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from safetensors.numpy import save_file

from support.tiny_models import tiny_llama, write_model

OPEN = """
import sys, llama_runtime
try:
    llama_runtime.Model(sys.argv[1]).close()
except llama_runtime.ModelError as error:
    print(error.kind, error)
"""


@pytest.fixture
def hub(serve):
    """Follows "Hub API Endpoints", and the headers that `get_hf_file_metadata` documents."""
    files, asked = {}, []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            path = unquote(urlsplit(self.path).path)
            asked.append(path)
            data = None
            if re.fullmatch(r"/api/models/acme/tiny/tree/main", path):
                listing = [{"type": "file", "path": n, "size": 1, "oid": "0" * 40} for n in files]
                data = json.dumps(listing).encode()
            elif file := re.fullmatch(r"/acme/tiny/resolve/(?:main|v2|a{40})/(.+)", path):
                data = files.get(file[1])
            self.send_response(404 if data is None else 200)
            if data is None:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", f'"{hashlib.sha256(data or b"").hexdigest()}"')
            self.send_header("Content-Length", str(len(data or b"")))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(data or b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    return serve(Hub), files, asked


@pytest.fixture
def with_client(hub, user, installed, tmp_path):
    """The Python of the tests has huggingface_hub."""
    settings = {"HF_ENDPOINT": hub[0], "HF_HOME": tmp_path / "hf", "NO_PROXY": "127.0.0.1"}
    settings |= {"program": sys.executable, "PYTHONPATH": installed.parent}
    return lambda *arguments, **more: user([*arguments], **settings | more)


@pytest.fixture
def tiny(tmp_path):
    return write_model(tmp_path / "tiny.gguf", *tiny_llama()).read_bytes()


def test_a_file_is_downloaded_once_for_model_and_check(hub, with_client, tiny):
    hub[1]["q/tiny.gguf"] = tiny
    assert with_client("-c", OPEN, "hf://acme/tiny@v2/q/tiny.gguf").stdout == ""
    assert "/acme/tiny/resolve/v2/q/tiny.gguf" in hub[2]
    hub[2].clear()
    check = "-m", "llama_runtime", "check", "--json", "hf://acme/tiny@v2/q/tiny.gguf"
    report = json.loads(with_client(*check, HF_HUB_OFFLINE=1, check=False).stdout)
    assert (report["model"], hub[2]) == ({"name": "tiny.gguf", "bytes": len(tiny)}, [])


def test_a_repository_gives_its_one_model_or_the_next_step(hub, with_client, tiny):
    def opened(name="hf://acme/tiny"):
        return with_client("-c", OPEN, name).stdout

    hub[1]["model.safetensors"] = b"weights"
    assert "has no GGUF file" in opened()
    assert "is no GGUF file" in opened("hf://acme/tiny/model.safetensors")
    assert "missing cannot get hf://acme/tiny/a.gguf" in opened("hf://acme/tiny/a.gguf")
    assert not any("safetensors" in path for path in hub[2])
    hub[1]["b.gguf"] = tiny
    assert opened() == ""
    hub[1].update({f"c-0000{n}-of-00002.gguf": b"a part" for n in (1, 2)})
    assert opened().split()[-2:] == [
        "hf://acme/tiny/b.gguf",
        "hf://acme/tiny/c-00001-of-00002.gguf",
    ]


def test_run_hands_a_tool_the_first_of_all_parts(hub, with_client, tree):
    hub[1].update({f"c-0000{n}-of-00002.gguf": b"part %d" % n for n in (1, 2)})
    # A stand-in for the tools, which prints its arguments.
    (tree / "lib" / "tools").write_text('#!/bin/sh\nshift 2\necho "$@"\n')
    core = json.loads((tree / "components" / "core.json").read_bytes())
    (tree / "components" / "tools.json").write_text(json.dumps(core | {"module": "lib/tools"}))
    words = "cli", "-p", "hf://stays/text", "-m", "hf://acme/tiny/c-00002-of-00002.gguf"
    done = with_client("-m", "llama_runtime", "run", *words, LLAMA_RUNTIME_DIR=tree)
    *before, file = done.stdout.split()
    assert before == list(words[:-1])
    assert os.path.basename(file) == "c-00001-of-00002.gguf"
    assert len(os.listdir(os.path.dirname(file))) == 2


def test_other_names_say_what_to_do_and_reach_no_network(hub, with_client, user, tmp_path):
    assert "write hf://acme/tiny/FILE.gguf" in with_client("-c", OPEN, "acme/tiny").stdout
    assert "is not of the form" in with_client("-c", OPEN, "hf://tiny").stdout
    save_file({"weight": np.zeros(4)}, file := tmp_path / "model.safetensors")
    assert "convert_hf_to_gguf.py" in with_client("-c", OPEN, file).stdout
    assert "extra `hub`" in user(["-c", OPEN, "hf://acme/tiny"]).stdout
    assert hub[2] == []


def test_the_site_leaves_the_hubs_client_to_the_users_own_index(dist, installed):
    metadata = next(installed.parent.glob("llama_runtime-*/METADATA")).read_text()
    assert re.search(r'Requires-Dist: huggingface.hub>=1.0; extra == "hub"', metadata)
    assert "hf://" in (dist / "site" / "index.html").read_text()
    assert not list(dist.glob("site/simple/hugging*"))
    assert "hugging" not in (dist / "site/constraints/llama-runtime/latest.txt").read_text()
