"""The npm packages, with npm 12 at its defaults, real bundlers and a real registry on loopback."""

import json
import os
import shutil
import socket
import subprocess
import time

import pytest
import requests

from llamaship.toolchain import install_toolchain
from support.packed import RUNNER, stand_in_packages
from support.programs import read_pin

pytestmark = pytest.mark.bindings
NAME = "llama-runtime-linux-x86_64"
TOOLS = (
    *("npm@12.2.3", "pnpm@10.20.0", "verdaccio@6.10.4"),
    *("esbuild@0.28.2", "@oven/bun-linux-x64@1.5.0", "@electron/asar@4.3.4"),
)


@pytest.fixture(scope="session")
def path(cache, tmp_path_factory):
    """Has Node.js, Bun and the tools."""
    pinned = install_toolchain(read_pin("toolchain-node"), cache).bin
    tools = tmp_path_factory.mktemp("tools")
    modules = tools / "node_modules"
    folders = modules / ".bin", modules / "@oven/bun-linux-x64/bin", pinned, os.environ["PATH"]
    joined = os.pathsep.join(map(str, folders))
    command = [pinned / "npm", "install", "--ignore-scripts", "--no-audit", "--prefix", tools]
    subprocess.run([*command, *TOOLS], env=os.environ | {"PATH": joined}, check=True)
    return joined


@pytest.fixture
def run(path, user, monkeypatch):
    """Runs a program in a copy of the example."""
    monkeypatch.setenv("PATH", path)
    for name, value in (("audit", "false"), ("update_notifier", "false"), ("noproxy", "127.0.0.1")):
        monkeypatch.setenv(f"npm_config_{name}", value)
    return lambda name, *words, **more: user([*words], program=shutil.which(name), **more)


@pytest.fixture
def app(run, repository, tmp_path):
    folder = shutil.copytree(repository / "examples" / "node", tmp_path / "cwd", dirs_exist_ok=True)
    assert run("npm", "--version").stdout.startswith("12.")
    run("npm", "ci")
    return folder


@pytest.fixture
def package(dist):
    return next(dist.glob("npm/*.tgz"))


def test_npm_takes_the_one_file_that_fits(app, run, package, answers_with, project, tmp_path):
    others = tmp_path / "others"
    for platform in ("linux-aarch64", "linux-musl-x86_64", "windows-x86_64"):
        stand_in_packages(project, platform, others, one="cpu")
    files = package, *others.glob("npm/*")
    optional = {file.name.removesuffix("-0.1.0.tgz"): f"file:{file}" for file in files}
    metadata = json.loads((app / "package.json").read_bytes())
    (app / "package.json").write_text(json.dumps(metadata | {"optionalDependencies": optional}))
    run("npm", "install")

    assert [path.name for path in app.glob("node_modules/llama-runtime-*")] == [NAME]
    assert os.access(app / "node_modules" / NAME / RUNNER, os.X_OK)
    answers_with(run, "node", "stream.js")


@pytest.mark.parametrize(
    ("bundle", "leaving_out"),
    [
        (["esbuild", "--bundle", "--platform=node", "--external:koffi"], f"--external:{NAME}"),
        (
            ["bun", "build", "--target=node", "--format=cjs", "--external=koffi"],
            f"--external={NAME}",
        ),
    ],
    ids=["esbuild", "bun"],
)
def test_a_bundle_answers_or_says_to_leave_the_package_out(
    app, run, package, answers_with, tmp_path, bundle, leaving_out
):
    run("npm", "install", package)
    run(*bundle, "stream.js", "--outfile=out/whole.js")
    run(*bundle, "stream.js", "--outfile=out/lean.js", leaving_out)
    # Bun writes the package's folder on this machine into the bundle.
    shipped = tmp_path / "shipped"
    shutil.move(app / "out", shipped)
    shutil.move(app / "node_modules", shipped)
    assert "A bundler must leave it out" in run("node", shipped / "whole.js", check=False).stderr
    answers_with(run, "node", shipped / "lean.js")


def test_a_bundle_that_is_an_es_module_says_so_too(app, run, package):
    run("npm", "install", package)
    (app / "main.mjs").write_text(f'import runtime from "{NAME}"; console.log(runtime.dir)')
    run("esbuild", "--bundle", "--platform=node", "--format=esm", "main.mjs", "--outfile=out.mjs")
    assert f"--external:{NAME}" in run("node", "out.mjs", check=False).stderr


def test_in_electrons_archive_the_paths_lead_beside_it(app, run, package, answers_with, tmp_path):
    """A stand-in for Electron. By its "ASAR Archives", Node sees an archive as a folder."""
    run("npm", "install", package)
    for name, options in (("packed", []), ("kept", ["--unpack-dir", f"**/node_modules/{NAME}*"])):
        archive = tmp_path / name / "app.asar"
        run("asar", "pack", app, archive, *options)
        run("asar", "extract", archive, tmp_path / "seen")
        archive.unlink()
        (tmp_path / "seen").rename(archive)
        for library in archive.glob(f"node_modules/{NAME}/*.so*"):
            library.write_text("The system cannot open what is in the archive.")
    assert "asarUnpack" in run("node", tmp_path / "packed/app.asar/stream.js", check=False).stderr
    answers_with(run, "node", tmp_path / "kept/app.asar/stream.js")


def test_a_gpu_package_computes(app, run, vulkan_packages, answers_on_lavapipe):
    run("npm", "install", *vulkan_packages(1).glob("npm/*"))
    answers_on_lavapipe(run, "node", "stream.js")


@pytest.fixture
def registry(run, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "storage": "storage",
        "max_body_size": "100mb",
        "auth": {"htpasswd": {"file": "users"}},
        "packages": {"**": {"access": "$all", "publish": "$authenticated"}},
    }
    (tmp_path / "config.yaml").write_text(json.dumps(settings))
    url = f"http://127.0.0.1:{port}/"
    command = ["verdaccio", "--config", tmp_path / "config.yaml", "--listen", f"127.0.0.1:{port}"]
    with subprocess.Popen(command) as server, socket.socket() as client:
        try:
            while client.connect_ex(("127.0.0.1", port)):
                assert server.poll() is None
                time.sleep(0.2)
            login = {"name": "owner", "password": "a password"}
            reply = requests.put(f"{url}-/user/org.couchdb.user:owner", json=login, timeout=60)
            monkeypatch.setenv(f"npm_config_//127.0.0.1:{port}/:_authToken", reply.json()["token"])
            yield url
        finally:
            server.terminate()


def test_uploaded_it_installs_by_name(app, run, registry, folder, ship, dist, answers_with):
    upload = "upload", "--kind", "npm", "--dist", dist, "--repository-url", registry
    assert ship(*upload)[0] == 0
    run("npm", "install", f"--registry={registry}", NAME)
    answers_with(run, "node", "stream.js")
    status, _, errors = ship(*upload)
    assert (status, f"--start-at {NAME}-0.1.0.tgz" in errors) == (1, True)


@pytest.mark.parametrize("client", ["npm", "pnpm"])
def test_a_gpu_package_brings_its_pieces(
    run, registry, packed_with, stand_in, drivers, tmp_path, client
):
    for file in packed_with(stand_in("vulkan"), 3).glob("npm/*"):
        run("npm", "publish", file, f"--registry={registry}")
    (tmp_path / "cwd" / "package.json").write_text("{}")
    run(client, "add", f"--registry={registry}", NAME, f"{NAME}-vulkan", XDG_DATA_HOME=tmp_path)
    runtime = run("node", "-p", f"require('{NAME}').dir").stdout.strip()
    machine = {"LD_LIBRARY_PATH": drivers, "STAND_IN_VULKAN": "2:1002:Radeon"}
    report = run(f"{runtime}/{RUNNER}", "doctor", "--json", **machine).stdout
    assert json.loads(report)["gpu"] == "vulkan"
