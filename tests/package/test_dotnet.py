"""The NuGet packages, with the real client."""

import os
import shutil
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler

import pytest

from llamaship.toolchain import install_toolchain
from support.packed import RUNNER
from support.programs import read_pin

pytestmark = pytest.mark.bindings
NAME = "llama-runtime-linux-x86_64"
QUIET = "--disable-build-servers", "-warnaserror", "-p:NuGetAudit=false"
FOR_LINUX = "-r", "linux-x64", "--no-self-contained"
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
def dotnet(user, cache, tmp_path, monkeypatch):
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
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("PATH", str(settings["DOTNET_ROOT"]), prepend=os.pathsep)
    return lambda *arguments, **more: user([*arguments], program="dotnet", **more)


@pytest.fixture
def source(repository, tmp_path):
    return shutil.copytree(repository / "examples" / "dotnet", tmp_path / "source")


def test_dotnet_streams_an_answer(dotnet, source, answers_with, dist, tmp_path):
    options = [source, "--source", dist / "site/releases/llama-runtime/0.1.0/nuget", *QUIET]

    # For one RID, .NET puts the runtime beside the program.
    published = tmp_path / "published"
    dotnet("publish", *options, *FOR_LINUX, "-o", published)
    assert os.access(published / RUNNER, os.X_OK)
    answers_with(dotnet, published / "Stream.dll")

    (source / "ByPath.cs").write_text(AS_LLAMASHARP)
    built = tmp_path / "built"
    dotnet("build", *options, "-o", built)
    assert os.access(built / "runtimes/linux-x64/native" / RUNNER, os.X_OK)
    answers_with(dotnet, built / "Stream.dll")


def test_a_single_file_answers(dotnet, source, answers_with, user, dist, tmp_path):
    single = "-p:PublishSingleFile=true", "-p:IncludeNativeLibrariesForSelfExtract=true"
    # The analyser comes from a package that only the public feed has.
    single += "-p:EnableSingleFileAnalyzer=false", "-p:_RequiresILLinkPack=false"
    dotnet("publish", source, "--source", dist / "nuget", *QUIET, *FOR_LINUX, *single, "-o", "out")
    alone = shutil.move(tmp_path / "cwd" / "out" / "Stream", tmp_path / "alone")
    unpacked = {"DOTNET_BUNDLE_EXTRACT_BASE_DIR": tmp_path / "unpacked"}
    answers_with(lambda *words: user([*words], program=alone, **unpacked))
    # The runner has lost its mode there, and is started all the same.
    settings = {"LLAMA_RUNTIME_CPU": "avx2", "LLAMA_RUNTIME_SELFTEST": "again"}
    assert (
        "cpu: avx2" in user(["a", "b"], program=alone, check=False, **unpacked, **settings).stderr
    )


def test_a_gpu_package_brings_the_core_and_its_pieces(
    dotnet, source, vulkan_packages, answers_on_lavapipe
):
    project = source / "Stream.csproj"
    project.write_text(project.read_text().replace(NAME, f"{NAME}-vulkan"))
    dotnet("build", source, "--source", vulkan_packages(2) / "nuget", *QUIET, "-o", "built")
    answers_on_lavapipe(dotnet, "built/Stream.dll")


def test_upload_pushes_with_the_key(dotnet, folder, ship, dist, serve, monkeypatch):
    received = []

    class Feed(BaseHTTPRequestHandler):
        """A stand-in, from "Push and Delete" in NuGet's Server API."""

        protocol_version = "HTTP/1.1"

        def do_PUT(self):
            body = b""
            while size := int(self.rfile.readline(), 16):
                body += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
            head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
            (part,) = BytesParser().parsebytes(head + body).get_payload()
            self.send_response(409 if received else 201)
            self.send_header("Content-Length", "0")
            self.end_headers()
            received.append((self.headers["X-NuGet-ApiKey"], part.get_payload(decode=True)))

    source = f'<add key="own" value="{serve(Feed)}" allowInsecureConnections="true" />'
    settings = f"<configuration><packageSources><clear />{source}</packageSources></configuration>"
    (folder / "nuget.config").write_text(settings)
    monkeypatch.setenv("NUGET_API_KEY", "a-key")
    upload = "upload", "--kind", "nuget", "--dist", dist, "--repository-url", "own"
    assert ship(*upload)[0] == 0
    assert received == [("a-key", next(dist.glob("nuget/*")).read_bytes())]
    status, output, errors = ship(*upload)
    assert (status, "a-key" in output + errors) == (1, False)
