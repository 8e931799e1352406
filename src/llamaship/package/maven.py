"""A jar of one platform's runtime, in a folder that is a Maven repository."""

import hashlib
from pathlib import Path
from xml.sax.saxutils import escape

from llamaship.artifacts.archives import write_zip
from llamaship.artifacts.stage import scratch_folder
from llamaship.cache import Cache, digest
from llamaship.config.project import Project
from llamaship.package.flat import LEVEL
from llamaship.package.nuget import runtime_identifier
from llamaship.package.offers import Offer
from llamaship.process import run_logged
from llamaship.toolchain import install_toolchain, own_pin, toolchain_key

_SOURCE = Path(__file__).with_name("NativeRuntime.java")
_CLASS = f"{_SOURCE.stem}.class"


def jar_file(group: str, offer: Offer) -> str:
    folder = f"maven/{group.replace('.', '/')}/{offer.name}/{offer.version}"
    return f"{folder}/{offer.name}-{offer.version}.jar"


def compiled_class(project: Project, cache: Cache) -> bytes:
    text = _SOURCE.read_text("utf-8").replace("PACKAGE", project.package)
    text = text.replace("RELEASE", project.name)
    pin = own_pin("jdk")

    def make(entry: Path) -> None:
        javac = install_toolchain(pin, cache).prefix / "lib" / "jvm" / "bin" / "javac"
        with scratch_folder(cache.root / "stages") as folder:
            (folder / _SOURCE.name).write_text(text, "utf-8")
            command = [str(javac), "--release", "11", "-Xlint", "-Werror", _SOURCE.name]
            run_logged("Compiling the jar's class", command, folder / "log", cwd=folder)
            (entry / _CLASS).write_bytes((folder / _CLASS).read_bytes())

    return (cache.entry("sdks", digest(text, toolchain_key(pin))[:16], make) / _CLASS).read_bytes()


def write_jar(path: Path, offer: Offer, group: str, package: str, unpacker: bytes) -> None:
    """With its POM, and the checksums that Maven asks for."""
    needed = {name: data for name, data in offer.files.contents.items() if "/" not in name}
    identity = digest({name: hashlib.sha256(data).hexdigest() for name, data in needed.items()})
    index = [identity[:16], *(f"{len(data)} {name}" for name, data in needed.items())]
    own = {**needed, "index.txt": "\n".join(index).encode(), "LICENSE.txt": offer.licenses}
    folder = f"{package}/{runtime_identifier(offer.platform)}"
    members = {
        "META-INF/MANIFEST.MF": b"Manifest-Version: 1.0\r\n\r\n",
        f"{package}/{_CLASS}": unpacker,
        **{f"{folder}/{name}": data for name, data in own.items()},
    }
    write_zip(path, members, mode=lambda _: 0o644, level=LEVEL)
    pom = path.with_suffix(".pom")
    names = {"group": group, "name": offer.name, "version": offer.version}
    pom.write_bytes(_POM.format(**names, description=escape(offer.description)).encode())
    for file in (path, pom):
        sha1 = hashlib.sha1(file.read_bytes(), usedforsecurity=False).hexdigest()
        file.with_name(f"{file.name}.sha1").write_bytes(sha1.encode())


_POM = """\
<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>{group}</groupId>
  <artifactId>{name}</artifactId>
  <version>{version}</version>
  <description>{description}</description>
</project>
"""
