"""Small crates and npm packages that carry a stand-in for llama.cpp."""

import io
import json
import subprocess
import sys
import tarfile

from llamaship.artifacts.stage import write_files

HEADER = b"int llama_stays(int count);\n"
FILES = {"CMakeLists.txt": b"project(llama)\n", "include/llama.h": HEADER}
PATCH = b"""\
--- a/include/llama.h
+++ b/include/llama.h
@@ -1 +1,2 @@
 int llama_stays(int count);
+int llama_patched(void);
"""
# What each client prints and leaves behind. tests/bindings has the real ones.
_NPM = """
import pathlib, shutil, sys
name, _, version = sys.argv[-1].rpartition("@")
stem = name.lstrip("@").replace("/", "-")
found = sorted(REGISTRY.glob(f"{stem}-{'*' if version == 'latest' else version}.tgz"))
if not found:
    sys.exit("npm error notarget No matching version found")
shutil.copy(found[-1], sys.argv[-2].partition("=")[2])
"""
_CARGO = """
import json, pathlib, sys, tomllib
wanted = tomllib.loads(pathlib.Path(sys.argv[-1].partition("=")[2]).read_text())
name, version = (wanted["dependencies"]["wanted"][key] for key in ("package", "version"))
found = sorted(REGISTRY.glob(f"cache/mirror/{name}-{version.lstrip('=')}.crate"))
if not found:
    sys.exit("error: no matching package found")
manifest = REGISTRY / "src" / "mirror" / found[-1].stem / "Cargo.toml"
package = {"id": "it", "version": found[-1].stem[len(name) + 1 :], "manifest_path": str(manifest)}
graph = {"root": "root", "nodes": [{"id": "root", "dependencies": ["it"]}]}
print(json.dumps({"packages": [package], "resolve": graph}))
"""


def pack(archive, top, files):
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, "w:gz") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(f"{top}/{name}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return archive


def under(folder, files):
    return {f"{folder}/{name}": data for name, data in files.items()}


def git_in(repository, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(
        ["git", *identity, *arguments], cwd=repository, text=True
    ).strip()


def commit_files(repository, files):
    """Returns the commit and its tree."""
    write_files(repository, files)
    git_in(repository, "init", "-q")
    git_in(repository, "add", ".")
    git_in(repository, "commit", "-qm", "Files")
    return git_in(repository, "rev-parse", "HEAD", "HEAD^{tree}").split()


class Registry:
    def __init__(self, folder):
        self.folder = folder

    def add_crate(self, name, version, files):
        manifest = f'[package]\nname = "{name}"\nversion = "{version}"\n'.encode()
        archive = self.folder / "cache" / "mirror" / f"{name}-{version}.crate"
        return pack(archive, archive.stem, {"Cargo.toml": manifest, "src/lib.rs": b"", **files})

    def add_npm(self, name, version, files):
        manifest = json.dumps({"name": name, "version": version}).encode()
        archive = self.folder / f"{name.lstrip('@').replace('/', '-')}-{version}.tgz"
        return pack(archive, "package", {"package.json": manifest, **files})

    def write_stand_in_clients(self, folder):
        folder.mkdir()
        start = f"#!{sys.executable}\nimport pathlib\nREGISTRY = pathlib.Path({str(self.folder)!r})"
        for name, code in (("npm", _NPM), ("cargo", _CARGO)):
            (folder / name).write_text(start + code)
            (folder / name).chmod(0o755)
