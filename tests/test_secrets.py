"""A secret in any URL that `llamaship` takes reaches no file and no output."""

import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile

import pytest

from llamaship.artifacts.stage import write_files
from llamaship.builder.shared_cache import ccache_settings
from llamaship.cache import Cache
from llamaship.cli.main import main
from llamaship.config.project import load_project
from llamaship.errors import InputError, ShipError
from llamaship.loader._messages.urls import without_login, without_secrets
from llamaship.pipeline import pinning
from llamaship.process import run_logged
from llamaship.progress import Progress
from llamaship.source import fetch_source
from llamaship.source.history import fetch_history
from llamaship.toolchain import install_toolchain
from support.fetching import basic, files_with, host, private
from support.placeholders import write_placeholder_release

MARKER = "MARKER"
# The last is longer than what a message quotes of a value.
LOGINS = [f"me:{MARKER}", MARKER, f"me:{MARKER}/{MARKER}", f"me:{MARKER * 30}"]
each_login = pytest.mark.parametrize("login", LOGINS, ids=["password", "token", "slash", "long"])
TOOLCHAIN = {"format_version": 1, "subdir": "linux-64", "triple": "x86_64"}


@pytest.fixture
def home(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    for name in ("HOME", "XDG_CACHE_HOME", "LLAMASHIP_CACHE", "HF_HOME"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return home


@pytest.fixture
def run(folder, home, capfd):
    """Returns all that the command and its children have said."""

    def start(*arguments, fails=True):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        said = "".join(capfd.readouterr())
        assert (bool(status), MARKER in said) == (fails, False), said
        assert files_with(MARKER, home) == []
        return said

    return start


@pytest.fixture
def nothing(serve, tmp_path):
    """The address, with that login, of a server that has no file."""
    url = serve(host(tmp_path / "nothing"))
    return lambda login: url.replace("//", f"//{login}@")


@pytest.fixture
def fork(tmp_path, local_git, serve, monkeypatch):
    """A private repository with the tags b1 and b2. Returns its address without the login."""
    root = tmp_path / "fork"
    write_files(root, {"include/llama.h": b"int llama(void);\n"})
    script = "git init -q; git add .; git commit -qm 1; git tag b1; "
    script += "git commit -qm 2 --allow-empty; git tag b2"
    subprocess.run(["sh", "-ec", script], cwd=root, check=True)

    class Git(host(root)):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            request = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
            request["CONTENT_TYPE"] = self.headers.get("Content-Type", "")
            place = {"GIT_PROJECT_ROOT": str(tmp_path), "GIT_HTTP_EXPORT_ALL": "1"}
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            env = os.environ | request | place
            reply = subprocess.check_output(["git", "http-backend"], input=body, env=env)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

        do_POST = do_GET

    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "http:file")
    # These would need a compiler.
    monkeypatch.setattr(pinning, "try_pin", lambda *_: [])
    monkeypatch.setattr(pinning, "describe_abi", lambda *_: tmp_path / "abi.json")
    monkeypatch.setattr(pinning, "differences", lambda *_: [])
    (tmp_path / "abi.json").write_text("{}")
    return serve(private(Git, basic(f"me:{MARKER}"))) + "/fork"


def write_source_pin(folder, tmp_path, url):
    ask = ["git", "rev-parse", "b1", "b1^{tree}"]
    commit, tree = subprocess.check_output(ask, cwd=tmp_path / "fork", text=True).split()
    text = f"format_version: 1\ncommit: {commit}\ntree: {tree}\ngit: {url}\n"
    (folder / "pins" / "source.yaml").write_text(text)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at https://me:p%40ss@host/a and http://t@b/c", "at https://host/a and http://b/c"),
        ("'redis://:p@s/s#@host:6379'", "'redis://host:6379'"),
        ("ssh://git:pass@host/a", "ssh://git@host/a"),
        ("https://host/a?X-Signature=abc&b=c failed", "https://host/a?... failed"),
        ("https://host/t/tk-1/channel", "https://host/t/.../channel"),
    ],
)
def test_what_is_taken_out(text, shown):
    assert without_secrets(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "ssh://git@host:22/a@b",
        "git@host:owner/name",
        "http://host:8080/@scope/name",
        "http://[::1]:80/@scope",
        "file:///home/me@company/repository",
        "https://host/a, or ask me@host. Why? x=1",
    ],
)
def test_what_is_no_secret_stays(text):
    assert without_secrets(text) == without_login(text) == text


def test_pin_uses_a_login_and_does_not_keep_it(run, fork, folder, home, tmp_path):
    write_source_pin(folder, tmp_path, tmp_path / "fork")
    url = fork.replace("//", f"//me:{MARKER}@")
    said = run("pin", "b2", "--git", url, "--json", "--report", "report.md", fails=False)
    assert f'"git": "{fork}"' in said and "does not keep the login" in said
    assert files_with(MARKER, folder) == []
    source = load_project(folder / "build_matrix.yaml").source
    assert (source.git, source.build) == (fork, "b2")
    (home / ".netrc").write_text(f"machine 127.0.0.1 login me password {MARKER}\n")
    assert (fetch_source(source, folder, Cache(tmp_path / "cold", Progress())) / "include").is_dir()


def test_an_earlier_pin_with_a_password_opens_and_loses_it(run, fork, folder, home, tmp_path):
    write_source_pin(folder, tmp_path, fork.replace("//", f"//me:{MARKER}@"))
    source = load_project(folder / "build_matrix.yaml").source
    assert (fetch_source(source, folder, Cache(home, Progress())) / "include").is_dir()
    assert MARKER not in repr(source)

    dist = write_placeholder_release(folder)
    assert files_with(MARKER, dist) == []
    for wheel in dist.glob("*.whl"):
        with zipfile.ZipFile(wheel) as archive:
            assert not any(MARKER.encode() in archive.read(name) for name in archive.namelist())
    run("list", "--json", fails=False)
    run("pin", "b2", "--json", fails=False)
    assert files_with(MARKER, folder) == []


def test_the_history_for_bisecting(run, fork, folder, home):
    url = fork.replace("//", f"//me:{MARKER}@")
    assert len(fetch_history(url, "b1", "b2", folder, Cache(home, Progress())).commits) == 2
    assert f"{fork} has no commit" in run("bisect", "b1", "b3", "--variant", "x64", "--git", url)


@each_login
def test_a_repository_that_fails(run, nothing, login):
    assert "Fetching the tag b1 failed" in run("pin", "b1", "--git", nothing(login))
    run("bisect", "b1", "b2", "--variant", "x64", "--git", nothing(login))


@each_login
@pytest.mark.parametrize(
    ("variable", "pin"),
    [
        ("LLAMASHIP_CONDA_CHANNEL", {"specs": ["tool"]}),
        ("LLAMASHIP_DEBIAN_MIRROR", {"debian": {"suite": "x", "names": ["tool"], "toolkit": {}}}),
        ("LLAMASHIP_NVIDIA_MIRROR", {"nvidia": {"release": "11.8.0", "names": ["tool"]}}),
    ],
)
def test_a_mirror_that_fails(run, nothing, folder, monkeypatch, variable, pin, login):
    (folder / "pins" / "toolchain-qemu.yaml").write_text(json.dumps(TOOLCHAIN | pin))
    monkeypatch.setenv(variable, nothing(login))
    said = run("lock", "qemu")
    assert "cannot download" in said or "solving the toolchain failed" in said
    if login == LOGINS[0]:
        monkeypatch.setenv(variable, nothing(login).removeprefix("http://"))
        run("lock", "qemu")


def test_a_private_channel_that_works(run, folder, home, serve, tmp_path, monkeypatch):
    about = {"name": "tool", "version": "1", "build": "0", "build_number": 0, "depends": []}
    files = {"info/index.json": json.dumps(about), "info/files": "bin/tool\n", "bin/tool": "tool"}
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:bz2") as archive:
        for name, text in files.items():
            (member := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    about |= {"subdir": "noarch", "sha256": hashlib.sha256(packed.getvalue()).hexdigest()}
    channel = {
        "noarch/tool-1-0.tar.bz2": packed.getvalue(),
        "noarch/repodata.json": json.dumps({"packages": {"tool-1-0.tar.bz2": about}}).encode(),
        "linux-64/repodata.json": b'{"packages": {}}',
    }
    write_files(tmp_path / "channel", channel)
    url = serve(private(host(tmp_path / "channel"), basic(f"me:{MARKER}")))
    monkeypatch.setenv("LLAMASHIP_CONDA_CHANNEL", url.replace("//", f"//me:{MARKER}@"))
    (folder / "pins" / "toolchain-qemu.yaml").write_text(
        json.dumps(TOOLCHAIN | {"specs": ["tool"]})
    )
    run("lock", "qemu", fails=False)
    pin = load_project(folder / "build_matrix.yaml").toolchains["qemu"]
    assert (install_toolchain(pin, Cache(home, Progress())).bin / "tool").read_text() == "tool"
    assert files_with(MARKER, home, folder) == []


@each_login
def test_publishing(run, nothing, folder, monkeypatch, login):
    url = nothing(login)
    write_placeholder_release(folder)
    run("publish", "--to", "site", "--url", url)
    run("publish", "--to", url)
    for name in ("GITHUB_TOKEN", "TWINE_USERNAME", "TWINE_PASSWORD"):
        monkeypatch.setenv(name, "test")
    monkeypatch.setenv("GITHUB_API_URL", url)
    monkeypatch.setattr("time.sleep", lambda _: None)
    run("publish", "--github", f"{url}/owner/name")
    run("publish", "--github", "owner/name")
    run("upload", "--repository-url", url)
    monkeypatch.setenv("TWINE_REPOSITORY_URL", url)
    run("upload")
    assert files_with(MARKER, folder) == []


@each_login
def test_a_url_where_none_belongs(run, nothing, folder, login):
    run("list", nothing(login))
    run("pin", nothing(login))
    with (folder / "build_matrix.yaml").open("a") as matrix:
        matrix.write(f"site: {nothing(login)}\n")
    assert "site: " in run("list")


@pytest.mark.installs
def test_the_package_index(run, nothing, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", nothing(f"me:{MARKER}"))
    assert "Downloading llama-cpp-python" in run("pin", "llama-cpp-python==1")


def test_the_model_hub(home, folder, nothing):
    """Its client reads the variable when it is imported."""
    code = "from llamaship.cli.main import exit_status; "
    code += "from llamaship.smoke.cases.real_model import *; "
    code += "exit_status(lambda: from_hub('a/b', 'c' * 40, 'd'))"
    env = os.environ | {"HF_ENDPOINT": nothing(f"me:{MARKER}")}
    said = subprocess.check_output([sys.executable, "-c", code], env=env, stderr=subprocess.STDOUT)
    assert (b"cannot download d" in said, MARKER.encode() in said) == (True, False)
    assert files_with(MARKER, home) == []


def test_the_shared_cache_and_any_tools_log(tmp_path, monkeypatch):
    monkeypatch.setenv("LLAMASHIP_SHARED_CACHE", f"ftp://{MARKER}@127.0.0.1:9")
    with pytest.raises(InputError) as refused:
        ccache_settings(tmp_path)
    monkeypatch.setenv("LLAMASHIP_SHARED_CACHE", url := f"redis://{MARKER}@127.0.0.1:9")
    command = ["sh", "-c", 'echo "error at $CCACHE_REMOTE_STORAGE"; false', url]
    with pytest.raises(ShipError, match=r"error at redis://127\.0\.0\.1:9") as failed:
        run_logged(
            "Compiling", command, tmp_path / "log", env=os.environ | ccache_settings(tmp_path)
        )
    assert MARKER not in f"{refused.value} {failed.value} {(tmp_path / 'log').read_text()}"
