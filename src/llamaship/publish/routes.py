"""The lines to paste for each way of installing a release."""

import shlex
from collections.abc import Sequence

from llamaship.loader._binding.llama_cpp import DISTRIBUTION
from llamaship.publish.catalog import ClientPackage, Release

# By a title: its text.
Routes = dict[str, str]


def python_routes(release: Release, url: str) -> Routes:
    return {title: _typed(*commands) for title, commands in _installers(release, url).items()}


def first_answer(release: Release, url: str) -> Routes:
    name = release.name
    install = ["pip", "install", "-c", f"{url}/constraints/{name}/latest.txt", f"{name}[cpu,hub]"]
    code = f"""\
import {name.replace("-", "_")} as runtime
model = runtime.Model("hf://OWNER/NAME/FILE.gguf")
print("".join(model.generate("What is an apple?")))"""
    routes = {"With models from Hugging Face": _typed(install), "A first answer": code}
    return routes if "hub" in release.extras else {}


def other_routes(release: Release, url: str) -> Routes:
    """Each is for the first platform that the release has."""
    routes = {}
    fetch = [release.name, "fetch", "--from", url, "--to", "runtime", "--layout", "flat"]
    routes["An existing binding"] = _typed(fetch)
    if archive := next((archive for archive in release.flat if archive.part == "cpu"), None):
        download = ["curl", "-fsSL", "-o", "runtime.tar.gz", release.url(archive.name, url)]
        check = f"echo '{archive.sha256}  runtime.tar.gz' | sha256sum -c &&"
        unpack = "  mkdir runtime && tar -xzf runtime.tar.gz -C runtime"
        cmake = 'cmake -B build -DCMAKE_PREFIX_PATH="$PWD/runtime"'
        routes["C, C++, Rust and Go"] = "\n".join([_typed(download), check, unpack, cmake])
    # ggml's CMake package came in the same llamaship as that extra.
    if archive and "hub" in release.extras:
        routes["whisper.cpp, with that folder"] = f"{cmake} -DWHISPER_USE_SYSTEM_GGML=ON"
    for kind, (title, write) in _CLIENTS.items():
        if package := next((p for p in release.packages if p.kind == kind and p.has_core), None):
            routes[title] = write(package, release, url)
    return routes


def _npm(package: ClientPackage, release: Release, url: str) -> str:
    # npm 12 takes a file, but no address.
    file = package.file.rpartition("/")[2]
    download = ["curl", "-fsSLO", release.url(package.file, url)]
    return _typed(download, ["npm", "install", f"./{file}"])


def _nuget(package: ClientPackage, release: Release, url: str) -> str:
    file = f"feed/{package.file.rpartition('/')[2]}"
    return _typed(
        ["curl", "-fsSL", "--create-dirs", "-o", file, release.url(package.file, url)],
        [
            "dotnet",
            "add",
            "package",
            package.name,
            "--version",
            package.version,
            "--source",
            "feed",
        ],
    )


def _maven(package: ClientPackage, release: Release, url: str) -> str:
    group, _, artifact = package.name.partition(":")
    return f"""\
<repository>
  <id>{release.name}</id>
  <url>{url}/{release.folder}/maven</url>
</repository>

<dependency>
  <groupId>{group}</groupId>
  <artifactId>{artifact}</artifactId>
  <version>{package.version}</version>
</dependency>"""


_CLIENTS = {
    "npm": ("Node.js, Bun and Electron", _npm),
    "nuget": (".NET", _nuget),
    "maven": ("Java", _maven),
}


def _typed(*commands: Sequence[str]) -> str:
    return "\n".join(map(shlex.join, commands))


def _installers(release: Release, url: str) -> dict[str, list[list[str]]]:
    name = release.name
    index = f"{url}/simple/"
    packed = list(dict.fromkeys(wheel.distribution for wheel in release.wheels))
    cpu = [one for one in packed if one in (name, f"{name}-core", f"{name}-cpu", f"{name}-metal")]
    wanted = DISTRIBUTION if release.binding else f"{name}[cpu]"
    pinned = ["-c", f"{url}/constraints/{name}/{DISTRIBUTION if release.binding else 'latest'}.txt"]
    for_gpu = [name, "install", "--from", url]
    recipes = {
        "pip": [["pip", "install", *pinned, wanted], for_gpu],
        "uv pip": [
            ["uv", "pip", "install", *pinned, wanted],
            ["uv", "run", "--no-project", *for_gpu],
        ],
        "A uv project": [
            ["uv", "add", "--index", f"{name}={index}", wanted],
            ["uv", "run", *for_gpu],
        ],
        # Poetry takes a name from that source only if it is told so for that name.
        "A Poetry project": [
            ["poetry", "source", "add", "--priority=explicit", name, index],
            ["poetry", "add", "--source", name, *_with_marker(cpu), *_binding(release)],
            ["poetry", "run", *for_gpu],
        ],
    }
    if release.variants:
        preview = ["--preview-features", "wheel-variants", "--index", index]
        command = ["uv", "pip", "install", *preview, wanted if release.binding else name]
        recipes["uv pip, which picks the CUDA version"] = [command]
    return recipes


def _with_marker(names: Sequence[str]) -> list[str]:
    apple = 'sys_platform == "darwin" and platform_machine == "arm64"'
    return [f"{name}; {apple}" if name.endswith("-metal") else name for name in names]


def _binding(release: Release) -> list[str]:
    return [DISTRIBUTION] if release.binding else []
