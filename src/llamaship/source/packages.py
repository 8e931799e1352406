"""A crate or an npm package. Its own client fetches it, so the user's mirror and login apply."""

import json
import shutil
import tarfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from llamaship.config.pins import Registry
from llamaship.errors import InputError, ShipError
from llamaship.process import run_logged
from llamaship.source.trees import PLAIN_FILE, write_file

BUNDLE = ".bundle"
_PATCHES = (".diff", ".patch")
_CARGO_PROJECT = """\
[package]
name = "llamaship-download"
version = "0.0.0"
edition = "2021"

[lib]
path = "lib.rs"

[dependencies]
wanted = {{ package = "{name}", version = "{requirement}", default-features = false }}

# So that cargo looks for no workspace further up.
[workspace]
"""


@dataclass(frozen=True)
class Download:
    archive: Path
    version: str


def download(
    registry: Registry, name: str, version: str | None, root: Path, scratch: Path, log: Path
) -> Download:
    """That version, or the newest. The client runs in `root`, and reads the settings there."""
    client_name, run = {"crate": ("cargo", _download_crate), "npm": ("npm", _download_npm)}[
        registry
    ]
    if not (client := shutil.which(client_name)):
        raise ShipError(f"{name} comes through {client_name}, but {client_name} is not installed")
    folder = scratch / "download"
    folder.mkdir()
    return run(client, name, version, root, folder, log)


def _download_crate(
    cargo: str, name: str, version: str | None, root: Path, folder: Path, log: Path
) -> Download:
    manifest = folder / "Cargo.toml"
    requirement = f"={version}" if version else "*"
    manifest.write_text(_CARGO_PROJECT.format(name=name, requirement=requirement))
    # It downloads, says where to, and runs no build script.
    command = [cargo, "metadata", "--quiet", "--format-version=1", f"--manifest-path={manifest}"]
    output = run_logged(f"Downloading {name} {version or ''}".strip(), command, log, cwd=root)
    metadata = json.loads(next(line for line in output.split("\n") if line.startswith("{")))
    graph = metadata["resolve"]
    (wanted,) = next(node for node in graph["nodes"] if node["id"] == graph["root"])["dependencies"]
    package = next(package for package in metadata["packages"] if package["id"] == wanted)
    # Builds may have changed the files in src/REGISTRY. The archive is in cache/REGISTRY.
    unpacked = Path(package["manifest_path"]).parent
    archive = (
        unpacked.parent.parent.parent / "cache" / unpacked.parent.name / f"{unpacked.name}.crate"
    )
    if not archive.is_file():
        raise ShipError(
            f"cargo takes {name} from {unpacked}, and keeps no archive whose hash could be "
            "checked. Let it use a registry or a mirror, not a vendored or patched copy."
        )
    return Download(archive, package["version"])


def _download_npm(
    npm: str, name: str, version: str | None, root: Path, folder: Path, log: Path
) -> Download:
    wanted = f"{name}@{version or 'latest'}"
    command = [npm, "pack", "--ignore-scripts", "--loglevel=error", f"--pack-destination={folder}"]
    run_logged(f"Downloading {wanted}", [*command, wanted], log, cwd=root)
    (archive,) = folder.iterdir()
    stem = name.removeprefix("@").replace("/", "-")
    return Download(archive, archive.name.removeprefix(f"{stem}-").removesuffix(".tgz"))


def unpack(archive: Path, folder: Path) -> None:
    """Without the one folder in which both formats keep their files."""
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isdir():
                    continue
                parts = PurePosixPath(member.name).parts[1:]
                content = tar.extractfile(member) if member.isfile() else None
                if content is None or not parts or ".." in parts:
                    raise ShipError(f"{archive.name} holds {member.name!r}, not a plain file in it")
                write_file(folder, "/".join(parts), PLAIN_FILE, content.read())
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise ShipError(f"{archive.name} is damaged: {error}") from None


def find_llama_cpp(package: Path, what: str) -> str:
    """The path of its git bundle, or else of its copy of the files."""
    bundles = [path for path in package.rglob(f"*{BUNDLE}") if _is_git_bundle(path)]
    headers = package.glob("*/**/include/llama.h")
    copies = [h.parents[1] for h in headers if (h.parents[1] / "CMakeLists.txt").is_file()]
    found = sorted(path.relative_to(package).as_posix() for path in bundles or copies)
    if not found:
        raise InputError(
            f"{what} carries no llama.cpp: it has no git bundle, and no folder with "
            "CMakeLists.txt and include/llama.h. Pin the build number that it is made for."
        )
    if len(found) > 1:
        raise InputError(f"{what} may hold llama.cpp in several places: {', '.join(found)}")
    return found[0]


def _is_git_bundle(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.readline(100).endswith(b" git bundle\n")


def find_patches(package: Path, llama_cpp: str) -> list[str]:
    """Those in the folder `patches` beside its llama.cpp, in the order of their names."""
    files = (package / llama_cpp).parent.glob("patches/*")
    patches = (file for file in files if file.suffix in _PATCHES and file.is_file())
    return sorted(file.relative_to(package).as_posix() for file in patches)
