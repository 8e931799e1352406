"""What a site gets of a release's folder."""

import hashlib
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
from llamaship.package.wheel_variants import FOLDER, INDEX_SUFFIX
from llamaship.publish.catalog import ClientPackage, Listed, Release, VariantFile, Wheel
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
        if file.name.endswith((".whl", ".tar.gz", INDEX_SUFFIX))
        or file.name.removesuffix(HASH_FILE) in packages
        or file.name.startswith("maven/")
    }


@contextmanager
def bundled(dist: ReleaseDir) -> Iterator[Bundle]:
    manifest = dist.manifest
    hashes = dist.hashes
    whole = [*payload(manifest), *(name for name in hashes if name.startswith("abi/"))]
    files = {name: File(dist.verified(name), hashes[name]) for name in whole}
    records = [name for name in hashes if name not in files and not name.startswith("gate/")]
    reports = {name: hashes[name] for name in records if Path(name).name == "report.html"}
    files |= {name: File(dist.verified(name), sha256) for name, sha256 in reports.items()}
    with TemporaryDirectory() as scratch:

        def add(name: str, data: bytes) -> str:
            (path := Path(scratch, name)).write_bytes(data)
            files[name] = File(path, hashlib.sha256(data).hexdigest())
            return files[name].sha256

        wheels = []
        distributions = set()
        binding = None
        extras: list[str] = []
        variants = [name for name in whole if name.startswith(f"{FOLDER}/")]
        for name in (name for name in whole if name.endswith(".whl") and name not in variants):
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
                extras = metadata.get_all("Provides-Extra", [])
                asked = metadata.get_all("Requires-Dist", [])
                names = (canonicalize_name(Requirement(text).name) for text in asked)
                # Any other is to come from the user's own index.
                distributions.update(n for n in names if n.startswith(f"{manifest.name}-"))
            if name.startswith(WHEEL_PREFIX):
                binding = Version(metadata["Version"]).public
        packed = Path(scratch, EVIDENCE)
        write_zip(packed, {name: dist.verified(name).read_bytes() for name in records})
        files[EVIDENCE] = File.at(packed)
        text = (dist.folder / MANIFEST).read_bytes()
        release = Release(
            name=manifest.name,
            version=manifest.version,
            prerelease=Version(manifest.version).is_prerelease,
            commit=manifest.commit,
            binding=binding,
            bindings=manifest.bindings,
            manifest=Listed(name=MANIFEST, size=len(text), sha256=add(MANIFEST, text)),
            evidence_sha256=files[EVIDENCE].sha256,
            wheels=wheels,
            variants=[VariantFile(name=name, sha256=hashes[name]) for name in variants],
            flat=flat_archives(dist),
            packages=_client_packages(manifest),
            reports=reports,
            extras=extras,
            distributions=sorted(distributions),
        )
        yield Bundle(release, manifest, files)


def _client_packages(manifest: Manifest) -> list[ClientPackage]:
    keys = {"kind", "platform", "name", "version", "file"}
    return [
        ClientPackage(**package.model_dump(include=keys), has_core="core" in package.parts)
        for package in manifest.packages
        if package.kind != "flat"
    ]
