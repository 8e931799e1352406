"""The NuGet and npm packages, installed by the real clients from a site's own files."""

import json
import os
import shutil

import pytest

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.toolchain import install_toolchain
from support.packed import RUNNER, stand_in_packages
from support.programs import read_pin

pytestmark = pytest.mark.bindings
HOME = "releases/llama-runtime/0.1.0"
NAME = "llama-runtime-linux-x86_64"
QUESTION = ["What is an apple?", "10"]
# What LLamaSharp's loader does when it has found no folder for a level of AVX. LLamaSharp itself
# is not among the packages that the tests can get.
AS_LLAMASHARP = """
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

static class ByPath
{
    [ModuleInitializer]
    public static void Open()
    {
        string folder = Path.Combine(AppContext.BaseDirectory, "runtimes/linux-x64/native");
        nint ggmlBase = NativeLibrary.Load(Path.Combine(folder, "libggml-base.so"));
        nint ggml = NativeLibrary.Load(Path.Combine(folder, "libggml.so"));
        nint llama = NativeLibrary.Load(Path.Combine(folder, "libllama.so"));
        NativeLibrary.GetExport(ggmlBase, "ggml_backend_dev_buffer_type");
        NativeLibrary.GetExport(ggml, "ggml_backend_dev_count");
        NativeLibrary.SetDllImportResolver(
            typeof(ByPath).Assembly, (name, _, _) => name == "llama" ? llama : 0);
    }
}
"""


@pytest.fixture
def answers_with(user, model):
    """Runs a program, and holds it to the right text from the variant that Python picks."""
    best = user("import llama_runtime; print(llama_runtime.load().cpu)").stdout

    def check(run, *arguments):
        done = run(*arguments, model, *QUESTION)
        assert done.stdout.startswith("An apple is a") and "fruit" in done.stdout
        assert f"cpu: {best}" in done.stderr

    return check


@pytest.fixture
def dotnet(user, cache, tmp_path):
    prefix = install_toolchain(read_pin("toolchain-dotnet"), cache).bin.parent
    settings = {
        "DOTNET_ROOT": prefix / "lib" / "dotnet",
        "DOTNET_CLI_HOME": tmp_path,
        "DOTNET_CLI_TELEMETRY_OPTOUT": 1,
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "true",
        "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": 1,
        "NUGET_PACKAGES": tmp_path / "packages",
    }
    program = prefix / "lib" / "dotnet" / "dotnet"
    return lambda *arguments: user([*arguments], program=program, **settings)


def test_dotnet_streams_an_answer(dotnet, answers_with, repository, dist, tmp_path):
    source = shutil.copytree(repository / "examples" / "dotnet", tmp_path / "source")
    options = [source, "--source", dist / "site" / HOME / "nuget", "--disable-build-servers"]
    options += ["-warnaserror", "-p:NuGetAudit=false"]

    # For one RID, .NET puts the runtime beside the program.
    published = tmp_path / "published"
    dotnet("publish", *options, "-r", "linux-x64", "--no-self-contained", "-o", published)
    assert os.access(published / RUNNER, os.X_OK)
    answers_with(dotnet, published / "Stream.dll")

    (source / "ByPath.cs").write_text(AS_LLAMASHARP)
    built = tmp_path / "built"
    dotnet("build", *options, "-o", built)
    assert os.access(built / "runtimes/linux-x64/native" / RUNNER, os.X_OK)
    answers_with(dotnet, built / "Stream.dll")


@pytest.fixture
def node(user, cache, tmp_path):
    folder = install_toolchain(read_pin("toolchain-node"), cache).bin
    settings = {
        "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
        "npm_config_cache": tmp_path / "npm-cache",
        "npm_config_audit": "false",
        "npm_config_update_notifier": "false",
        "npm_config_ignore_scripts": "true",
        "npm_config_noproxy": "127.0.0.1",
    }
    return lambda name, *arguments: user([*arguments], program=folder / name, **settings)


def test_node_streams_an_answer(node, answers_with, project, repository, dist, serve, tmp_path):
    source = shutil.copytree(repository / "examples" / "node", tmp_path / "source")
    node("npm", "ci", "--prefix", source)

    # As a program for several platforms lists them. npm takes only the one that fits.
    (own,) = (p for p in ReleaseDir(dist).manifest.packages if p.kind == "npm")
    optional = {own.name: f"{serve(dist / 'site')}/{HOME}/{own.file}"}
    elsewhere = serve(tmp_path / "elsewhere")
    for platform in ("linux-aarch64", "linux-musl-x86_64", "windows-x86_64"):
        other = stand_in_packages(project, platform, tmp_path / "elsewhere", one="cpu")[-1]
        optional[other.name] = f"{elsewhere}/{other.file}"
    metadata = json.loads((source / "package.json").read_bytes())
    (source / "package.json").write_text(json.dumps(metadata | {"optionalDependencies": optional}))
    node("npm", "install", "--prefix", source)

    installed = source / "node_modules"
    assert [path.name for path in installed.glob("llama-runtime-*")] == [NAME]
    assert os.access(installed / NAME / RUNNER, os.X_OK)
    answers_with(node, "node", source / "stream.js")
