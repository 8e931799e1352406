"""What a site gets of a release's folder."""

import hashlib
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from email.parser import BytesParser
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from llamaship.artifacts.archives import write_zip
from llamaship.artifacts.component import File
from llamaship.artifacts.manifest import MANIFEST, Manifest
from llamaship.artifacts.release_dir import WHEEL_PREFIX, ReleaseDir
from llamaship.package.flat import HASH_FILE
from llamaship.package.parts import describe_part
from llamaship.publish.catalog import Listed, Release, Wheel
from llamaship.publish.flat import flat_archives

EVIDENCE = "evidence.zip"


@dataclass(frozen=True)
class Bundle:
    release: Release
    manifest: Manifest
    # By their names in the release's folder on the site.
    files: Mapping[str, File]


def payload(manifest: Manifest) -> dict[str, str]:
    """The hashes of what users install."""
    packages = {package.file for package in manifest.packages}
    return {
        file.name: file.sha256
        for file in manifest.files
        if file.name.endswith((".whl", ".tar.gz")) or file.name.removesuffix(HASH_FILE) in packages
    }


@contextmanager
def bundled(release_dir: ReleaseDir) -> Iterator[Bundle]:
    manifest = release_dir.manifest
    hashes = release_dir.hashes
    whole = [*payload(manifest), *(name for name in hashes if name.startswith("abi/"))]
    files = {name: File(release_dir.verified(name), hashes[name]) for name in whole}
    records = [name for name in hashes if name not in files and not name.startswith("gate/")]
    with TemporaryDirectory() as scratch:

        def add(name: str, data: bytes) -> str:
            (path := Path(scratch, name)).write_bytes(data)
            files[name] = File(path, hashlib.sha256(data).hexdigest())
            return files[name].sha256

        wheels = []
        distributions = set()
        binding = None
        for name in (name for name in whole if name.endswith(".whl")):
            with zipfile.ZipFile(files[name].path) as archive:
                data = archive.read("-".join(name.split("-")[:2]) + ".dist-info/METADATA")
            metadata = BytesParser().parsebytes(data, headersonly=True)
            wheel = Wheel(
                name=name,
                sha256=hashes[name],
                metadata_sha256=add(f"{name}.metadata", data),
                requires_python=metadata["Requires-Python"],
            )
            wheels.append(wheel)
            distributions.add(wheel.distribution)
            if wheel.distribution == manifest.name:
                asked = metadata.get_all("Requires-Dist", [])
                distributions.update(canonicalize_name(Requirement(text).name) for text in asked)
            if name.startswith(WHEEL_PREFIX):
                binding = Version(metadata["Version"]).public
        packed = Path(scratch, EVIDENCE)
        write_zip(packed, {name: release_dir.verified(name).read_bytes() for name in records})
        files[EVIDENCE] = File.at(packed)
        text = _manifest(release_dir)
        release = Release(
            name=manifest.name,
            version=manifest.version,
            prerelease=Version(manifest.version).is_prerelease,
            commit=manifest.commit,
            binding=binding,
            bindings=manifest.bindings,
            manifest=Listed(name=MANIFEST, size=len(text), sha256=add(MANIFEST, text)),
            wheels=wheels,
            flat=flat_archives(release_dir),
            distributions=sorted(distributions),
        )
        yield Bundle(release, manifest, files)


def _manifest(release_dir: ReleaseDir) -> bytes:
    """The very bytes, unless it is from a llamaship that wrote no `parts`."""
    text = (release_dir.folder / MANIFEST).read_bytes()
    if "parts" in (manifest := json.loads(text)):
        return text
    names = dict.fromkeys(
        (entry.platform, part)
        for entry in release_dir.manifest.variants
        for part in ("core", entry.part)
    )
    manifest["parts"] = [
        describe_part(
            release_dir.folder, release_dir.archive(*name), *name, release_dir.tree(*name)
        )
        for name in names
    ]
    return json.dumps(manifest, indent=1).encode() + b"\n"
