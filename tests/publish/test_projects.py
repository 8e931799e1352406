"""Projects and lock files, with the real clients and the lines that a site's home page gives."""

import html
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from llamaship.artifacts.archives import write_wheel
from support.installers import LoaderUser, clean_environment, runtime, tool, versions_in
from support.placeholders import write_placeholder_release

pytestmark = pytest.mark.installs
BINDING = "llama-cpp-python"
PROJECT = """
[project]
name = "app"
version = "1"
requires-python = ">=3.10"
dependencies = []
"""


@pytest.fixture
def site(folder, ship, first, serve, tmp_path):
    url = serve(tmp_path / "site")
    assert ship("publish", "--dist", first, "--to", tmp_path / "site", "--url", url)[0] == 0
    return url


@pytest.fixture
def latest(site):
    return f"{site}/constraints/llama-runtime/latest.txt"


@pytest.fixture
def app(tmp_path):
    (folder := tmp_path / "app").mkdir()
    (folder / "pyproject.toml").write_text(PROJECT)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
    return folder


@pytest.fixture
def run(app, public, tmp_path):
    """Every client has the stand-in for its default index."""
    settings = clean_environment() | {"UV_DEFAULT_INDEX": public, "PIP_INDEX_URL": public}
    settings |= {"HOME": str(tmp_path / "home"), "XDG_CONFIG_HOME": str(tmp_path / "home")}
    settings |= {"POETRY_KEYRING_ENABLED": "false", "POETRY_VIRTUALENVS_IN_PROJECT": "true"}
    settings |= {"UV_PYTHON_DOWNLOADS": "never"}

    def start(client, *words, fails=False, **more):
        program = {
            "pip": [sys.executable, "-m", "pip", "--python", app / ".venv" / "bin" / "python"],
            "uv": [Path(sys.executable).with_name("uv")],
        }.get(client) or [where(client)]
        done = subprocess.run(
            [*program, *words],
            cwd=app,
            env=settings | more,
            capture_output=True,
            text=True,
            check=False,
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr if fails else done.stdout

    return start


def where(name):
    finder = [*tool("--from"), name, "sh", "-c", f"command -v {name}"]
    return subprocess.check_output(finder, text=True).strip()


@pytest.fixture
def paste(run, site, tmp_path):
    def lines(title):
        page = (tmp_path / "site" / "index.html").read_text()
        text = html.unescape(re.search(rf"<h4>{title}</h4>\n<pre>(.*?)</pre>", page, re.S)[1])
        # The last asks the runtime about the GPU, which a release of stand-ins cannot answer.
        for line in text.splitlines()[:-1]:
            run(*shlex.split(line))

    return lines


def assert_is_ours(environment, version="0.1.0"):
    found = versions_in(environment)
    assert found.items() >= runtime(version).items()
    assert found["llama_cpp_python"] == f"0.3.38+llama.runtime.{version}"
    assert not list(environment.rglob("strangers_llama*"))


def renew(app):
    command = [sys.executable, "-m", "venv", "--without-pip", "--clear", app / ".venv"]
    subprocess.run(command, check=True)


@pytest.mark.parametrize("title", ["pip", "uv pip"])
def test_an_install_survives_freezing_and_is_upgraded(
    paste, run, app, ship, second, tmp_path, title
):
    paste(title)
    (app / "frozen.txt").write_text(run(*title.split(), "freeze"))
    renew(app)
    run(*title.split(), "install", "-r", "frozen.txt")
    assert_is_ours(app / ".venv")
    assert ship("publish", "--dist", second, "--to", tmp_path / "site")[0] == 0
    paste(title)
    assert_is_ours(app / ".venv", "0.2.0")


def site_known_in(app):
    code = "from llama_runtime._find.origin import own_site; print(own_site())"
    return subprocess.check_output([app / ".venv/bin/python", "-I", "-c", code], text=True).strip()


def test_a_uv_project_keeps_the_runtime_and_is_upgraded(
    paste, run, app, site, ship, second, tmp_path
):
    paste("A uv project")
    assert site_known_in(app) == site
    run("uv", "add", "idna")
    assert_is_ours(app / ".venv")
    assert ship("publish", "--dist", second, "--to", tmp_path / "site")[0] == 0
    run("uv", "sync", "--upgrade")
    assert_is_ours(app / ".venv", "0.2.0")


def test_install_adds_the_binding_to_a_uv_project_and_keeps_its_release(
    run, app, site, public, ship, second, tmp_path
):
    run("uv", "add", "--index", f"llama-runtime={site}/simple/", "llama-runtime[cpu]")
    assert ship("publish", "--dist", second, "--to", tmp_path / "site")[0] == 0
    user = LoaderUser(tmp_path / "elsewhere", app / ".venv/bin/python")
    user("install", BINDING, UV_DEFAULT_INDEX=public)
    assert_is_ours(app / ".venv", "0.1.0")


def test_uv_takes_no_name_of_ours_from_another_index(run, site):
    command = "uv", "pip", "install", "--index", f"{site}/simple/", "llama-runtime[cu12]"
    assert "llama-runtime-cu12" in run(*command, fails=True)


def test_a_poetry_project(paste, run, app, site, public):
    (app / "pyproject.toml").write_text(f"{PROJECT}[tool.poetry]\npackage-mode = false\n")
    run("poetry", "source", "add", "stand-in", public)
    paste("A Poetry project")
    assert site_known_in(app) == site
    run("poetry", "add", "idna")
    assert_is_ours(app / ".venv")


def test_a_password_in_a_poetry_source_is_not_shown(run, app, site, public, tmp_path):
    (app / "pyproject.toml").write_text(f"{PROJECT}[tool.poetry]\npackage-mode = false\n")
    run("poetry", "source", "add", "stand-in", public)
    source = site.replace("//", "//me:MARKER@") + "/simple/"
    run("poetry", "source", "add", "--priority=explicit", "llama-runtime", source)
    run("poetry", "add", "--source", "llama-runtime", "llama-runtime")
    assert "MARKER" in (app / "poetry.lock").read_text()
    user = LoaderUser(tmp_path / "elsewhere", app / ".venv/bin/python")
    path = f"{Path(where('poetry')).parent}:{os.environ['PATH']}"
    said = user("doctor", "--json", status=1)
    # From another folder, which is no part of the project.
    said += user("install", PATH=path, POETRY_KEYRING_ENABLED="false")
    assert versions_in(app / ".venv") == runtime("0.1.0")
    next(app.glob(".venv/lib/*/*/llama_runtime/lib/*x64.so")).write_text("damaged")
    said += user("install", "--dry-run")
    assert (f"-c {site}/constraints/" in said, "MARKER" in said) == (True, False)


def test_uv_adds_with_the_constraints_file(run, app, latest):
    run("uv", "add", "-c", latest, f"{BINDING}[cpu]")
    assert_is_ours(app / ".venv")


@pytest.mark.parametrize("client", ["pip", "uv pip"])
def test_a_hashed_file_of_requirements(run, app, latest, client):
    (app / "wanted.in").write_text(f"-c {latest}\n{BINDING}\n")
    run("uv", "pip", "compile", "wanted.in", "--generate-hashes", "-o", "requirements.txt")
    run(*client.split(), "install", "--require-hashes", "-r", "requirements.txt")
    assert_is_ours(app / ".venv")


@pytest.mark.parametrize("client", ["uv", "pipx"])
def test_a_tool(run, app, latest, tmp_path, client):
    metadata = f"Metadata-Version: 2.1\nName: app\nVersion: 1\nRequires-Dist: {BINDING}\n"
    info = {"METADATA": metadata.encode(), "entry_points.txt": b"[console_scripts]\napp = sys:exit"}
    write_wheel(wheel := app / "app-1-py3-none-any.whl", {}, info)
    tools = tmp_path / "tools"
    if client == "uv":
        run(
            "uv",
            "tool",
            "install",
            "-p",
            sys.executable,
            "-c",
            latest,
            wheel,
            UV_TOOL_DIR=str(tools / "venvs"),
        )
    else:
        # pipx first upgrades its own pip, from the real index.
        shared = {"PIPX_HOME": str(tools), "PIPX_BIN_DIR": str(tools / "bin")}
        subprocess.run([where("pipx"), "upgrade-shared"], env=os.environ | shared, check=True)
        run("pipx", "install", f"--pip-args=-c {latest}", wheel, **shared)
    assert_is_ours(tools / "venvs" / "app")


def test_an_offline_wheelhouse(run, app, latest):
    run("pip", "download", "-c", latest, "-d", "wheels", BINDING)
    run("pip", "install", "--no-index", "--find-links", "wheels", BINDING)
    assert_is_ours(app / ".venv")


@pytest.mark.parametrize("wanted", [BINDING, "llama-runtime[cpu]"])
def test_an_old_python_is_named(run, latest, wanted):
    old = "--python-version", "3.9", "--only-binary=:all:"
    message = run("pip", "download", *old, "-c", latest, wanted, fails=True)
    assert "requires a different Python: 3.9" in message


def test_one_lock_serves_every_system(run, app, folder, ship, serve, tmp_path):
    platforms = {
        "linux-x86_64": {"x64": "unverified"},
        "windows-x86_64": {"x64": "unverified"},
        "macos-arm64": {"dotprod": "unverified", "metal": "unverified"},
    }
    site = write_placeholder_release(tmp_path / "all", platforms=platforms) / "site"
    run("uv", "add", "--no-sync", "--index", f"ours={(site / 'simple').as_uri()}", BINDING)
    for system, tag in (("linux", "linux"), ("windows", "win_amd64"), ("macos", "macosx")):
        run("uv", "sync", "--frozen", "--python-platform", system, MACOSX_DEPLOYMENT_TARGET="15.0")
        assert_is_ours(app / ".venv")
        assert tag in next(app.rglob("llama_runtime_cpu-*/WHEEL")).read_text()
        assert ("llama_runtime_metal" in versions_in(app / ".venv")) == (system == "macos")
        renew(app)
    apple = "--python-platform", "macos", "-c", site / "constraints/llama-runtime/latest.txt"
    run("uv", "pip", "install", *apple, "llama-runtime[cpu]", MACOSX_DEPLOYMENT_TARGET="15.0")
    assert "llama_runtime_metal" in versions_in(app / ".venv")
