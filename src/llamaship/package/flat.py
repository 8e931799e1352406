"""Components in the flat layout, and the archives that a script can unpack with no Python."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from llamaship.artifacts.archives import file_mode, write_tar
from llamaship.artifacts.component import Files
from llamaship.cache import file_hash
from llamaship.errors import ShipError
from llamaship.loader._find.layout import flat_name

HASH_FILE = ".sha256"
# The same bytes are compressed for three files. zlib's usual 6 takes 70% longer to save 1%.
LEVEL = 5


@dataclass(frozen=True)
class FlatFiles:
    contents: Files
    # A flat name no longer tells whether the file is a program.
    modes: Mapping[str, int]

    @property
    def licenses(self) -> bytes:
        """Every licence in one text, each under the names of its files."""
        names: dict[bytes, list[str]] = {}
        for name, data in self.contents.items():
            if name.startswith("licenses/"):
                names.setdefault(data, []).append(name)
        return b"\n".join(
            "".join(f"== {name}\n" for name in own).encode() + b"\n" + data
            for data, own in names.items()
        )

    def mode(self, name: str) -> int:
        """What is not the runtime's own is a package's metadata."""
        return self.modes.get(name, 0o644)

    def under(self, folder: str) -> "FlatFiles":
        return FlatFiles(
            contents={f"{folder}/{name}": data for name, data in self.contents.items()},
            modes={f"{folder}/{name}": mode for name, mode in self.modes.items()},
        )


def flatten(trees: Iterable[Files], package: str) -> FlatFiles:
    files = {name: data for tree in trees for name, data in tree.items()}
    origins: dict[str, str] = {}
    for name in sorted(files):
        flat = flat_name(name, package)
        if origins.setdefault(flat, name) != name:
            raise ShipError(f"{origins[flat]} and {name} would both be {flat} in the flat layout")
    return FlatFiles(
        contents={flat: files[name] for flat, name in origins.items()},
        modes={flat: file_mode(name) for flat, name in origins.items()},
    )


def write_flat_archive(path: Path, files: FlatFiles) -> None:
    """With a file beside it that `sha256sum -c` reads."""
    write_tar(path, files.contents, mode=files.mode, level=LEVEL)
    line = f"{file_hash(path)}  {path.name}\n"
    path.with_name(path.name + HASH_FILE).write_bytes(line.encode())
