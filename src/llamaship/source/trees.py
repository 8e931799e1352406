"""Git's hash of a folder, by which every source is held to its pin."""

import os
import stat
from pathlib import Path

from dulwich.index import commit_tree
from dulwich.object_store import MemoryObjectStore
from dulwich.objects import S_IFGITLINK, Blob, ObjectID

from llamaship.errors import ShipError

# Each path's git mode and object id.
Listing = dict[str, tuple[int, str]]
PLAIN_FILE = stat.S_IFREG | 0o644


def list_folder(tree: Path, known: Listing) -> Listing:
    """Modes come from `known`: archives and Windows lose the executable bit."""
    found = {path: entry for path, entry in known.items() if entry[0] == S_IFGITLINK}
    for folder, folders, files in os.walk(tree):
        for name in folders + files:
            path = os.path.join(folder, name)
            if os.path.islink(path):
                data = os.fsencode(os.readlink(path))
                mode = stat.S_IFLNK
            elif os.path.isfile(path):
                data = Path(path).read_bytes()
                mode = PLAIN_FILE
            else:
                continue
            relative = path[len(str(tree)) + 1 :].replace(os.sep, "/")
            if relative in known:
                mode = known[relative][0]
            found[relative] = mode, Blob.from_string(data).id.decode()
    return found


def tree_hash(listing: Listing) -> str:
    blobs = [
        (os.fsencode(path), ObjectID(blob.encode()), mode) for path, (mode, blob) in listing.items()
    ]
    return commit_tree(MemoryObjectStore(), blobs).decode()


def verify(tree: Path, listing: Listing, wanted: str, what: str, cure: str = "") -> None:
    found = list_folder(tree, listing)
    if tree_hash(found) == wanted:
        return
    changes = [
        f"  {'added' if path not in listing else 'changed' if path in found else 'missing'}: {path}"
        for path in sorted(listing.keys() | found.keys())
        if listing.get(path) != found.get(path)
    ]
    raise ShipError("\n".join([f"{what} is not the pinned tree {wanted}:", *changes[:20]]) + cure)


def write_file(tree: Path, name: str, mode: int, data: bytes) -> None:
    path = tree / name
    if not path.resolve().is_relative_to(tree):
        raise ShipError(f"the pinned tree holds {name}, which leads outside it")
    path.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISLNK(mode):
        path.symlink_to(os.fsdecode(data))
    else:
        path.write_bytes(data)
        path.chmod(stat.S_IMODE(mode))
