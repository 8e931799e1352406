"""A release's folder, read back. No file counts unless it is the one that the manifest lists."""

import hashlib
import json
import tarfile
import zlib
from pathlib import Path, PurePosixPath

from pydantic import ValidationError

from llamaship.artifacts.evidence import Record, read_records
from llamaship.artifacts.manifest import MANIFEST, Entry, Manifest, archive_name
from llamaship.cache import file_hash
from llamaship.config.document import read_limited
from llamaship.errors import InputError, ShipError
from llamaship.loader._binding.llama_cpp import DISTRIBUTION


class ReleaseDir:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.manifest = Manifest.model_validate_json(read_limited(folder / MANIFEST))
        except ValidationError:
            raise InputError(f"{folder / MANIFEST} is damaged or not llamaship's") from None
        self.hashes = {file.name: file.sha256 for file in self.manifest.files}

    def archive(self, platform: str, part: str) -> str:
        return archive_name(self.manifest.name, self.manifest.version, platform, part)

    def has(self, entry: Entry) -> bool:
        """Whether its archive was brought along."""
        return (self.folder / self.archive(entry.platform, entry.part)).exists()

    def verified(self, name: str) -> Path:
        path = self.folder / name
        if not path.is_file():
            raise InputError(f"there is no {path}; copy it from the release")
        if file_hash(path) != self.hashes.get(name):
            raise ShipError(f"{path} is not the file that {MANIFEST} lists; copy it again")
        return path

    def tree(self, platform: str, part: str) -> dict[str, bytes]:
        """An archive's descriptor, and exactly the files that it lists."""
        archive = self.verified(self.archive(platform, part))
        try:
            with tarfile.open(archive) as packed:
                members = [(m.name, packed.extractfile(m)) for m in packed if m.isfile()]
                files = {name: file.read() for name, file in members if file}
            listed = json.loads(files[descriptor := f"components/{part}.json"])["files"]
        except (tarfile.TarError, EOFError, zlib.error, KeyError, ValueError, TypeError):
            raise ShipError(f"{archive} is damaged or not llamaship's") from None
        if any(map(_leads_out, files)):
            raise ShipError(f"{archive} holds a path that leads out of its folder")
        if listed != {
            n: hashlib.sha256(d).hexdigest() for n, d in files.items() if n != descriptor
        }:
            raise ShipError(f"{archive} does not hold the files that were checked")
        return files

    def binding_wheels(self) -> list[Path]:
        return [self.verified(name) for name in self.hashes if name.startswith(WHEEL_PREFIX)]

    def records(self) -> list[Record]:
        names = [name for name in self.hashes if name.startswith("evidence/")]
        return read_records(map(self.verified, names))

    def require_release(self, name: str, version: str, commit: str) -> None:
        found = self.manifest
        if found.commit != commit:
            raise ShipError(
                f"{self.folder} is built from llama.cpp {found.commit}, but the pin is {commit}; "
                "a release cannot mix commits"
            )
        if (found.name, found.version) != (name, version):
            raise ShipError(f"{self.folder} is {found.name} {found.version}, not {name} {version}")


def _leads_out(name: str) -> bool:
    path = PurePosixPath(name)
    return path.is_absolute() or ".." in path.parts or "\\" in name or ":" in name


WHEEL_PREFIX = DISTRIBUTION.replace("-", "_") + "-"
