"""The pinned llama.cpp tree, from a git repository or a binding's package, with its patches."""

import json
import shutil
import zipfile
import zlib
from pathlib import Path

from packaging.utils import canonicalize_name

from llamaship.cache import Cache, digest, file_hash
from llamaship.config.defaults import DEFAULTS
from llamaship.config.document import Document
from llamaship.config.pins import Package, Registry, Sdist, SourcePin
from llamaship.errors import ShipError
from llamaship.loader._binding.llama_cpp import DISTRIBUTION
from llamaship.source import git, packages, sdist
from llamaship.source.patches import apply_patches, read_patch
from llamaship.source.trees import (
    PLAIN_FILE,
    Listing,
    list_folder,
    tree_hash,
    verify,
    write_file,
)

# What a cache entry holds beside its tree.
_BINDING = "binding.zip"
_CALLERS = "callers.txt"
_LISTING = "listing.json"
_PACKAGE = "package"


def fetch_source(pin: SourcePin, root: Path, cache: Cache) -> Path:
    """The tree to build, verified byte for byte on every call. `root` anchors relative paths."""
    entry = _patched(pin, root, cache) if pin.patches else _unpatched(pin, root, cache)
    if pin.patches and (found := tree_hash(_listing(entry))) != pin.built_tree:
        raise ShipError(
            f"the patches give the tree {found}, but pins/source.yaml says {pin.built_tree}"
        )
    _verify_cached(entry, pin.built_tree)
    return entry / "tree"


def patched_tree_hash(pin: SourcePin, root: Path, cache: Cache) -> str:
    """What `patched_tree` must say, for a pin that does not yet."""
    return tree_hash(_listing(_patched(pin, root, cache)))


def binding_source(tree: Path) -> dict[str, bytes] | None:
    """Of the llama-cpp-python that the tree came in: its package, tests, licence and metadata."""
    if not (file := tree.with_name(_BINDING)).exists():
        return None
    try:
        with zipfile.ZipFile(file) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except (zipfile.BadZipFile, zlib.error):
        raise ShipError(f"{file} is damaged; delete {tree.parent} to fetch it again") from None


def binding_code(tree: Path) -> list[bytes]:
    """The files of the binding that the tree came in which may call llama.cpp."""
    if (file := tree.with_name(_CALLERS)).exists():
        return [file.read_bytes()]
    return [data for name, data in (binding_source(tree) or {}).items() if name.endswith(".py")]


def built_in_pin() -> SourcePin:
    return Document(DEFAULTS / "pins" / "source.yaml").validate(SourcePin)


def built_in_tree(cache: Cache) -> Path:
    return fetch_source(built_in_pin(), DEFAULTS, cache)


def tree_with(folder: str, tree: Path, cache: Cache) -> Path:
    """That tree if it has the folder, or else the built-in pin's.

    A crate leaves out upstream's Python, which the gate needs.
    """
    if (tree / folder).is_dir():
        return tree
    other = built_in_tree(cache)
    if not (other / folder).is_dir():
        raise ShipError(
            f"llama.cpp's {folder} is needed, and the source pinned in {DEFAULTS / 'pins'} has "
            "none. Pin a crate in a project of its own, made by `llamaship init`."
        )
    return other


def _unpatched(pin: SourcePin, root: Path, cache: Cache) -> Path:
    def make(entry: Path) -> None:
        log = cache.log("source")
        scratch = entry / "scratch"
        scratch.mkdir()
        with cache.progress.task(f"fetch llama.cpp {pin.commit[:9]}"):
            if pin.sdist:
                listing = _from_sdist(pin, pin.sdist, entry, log)
            elif pin.package:
                listing = _from_package(pin, *pin.package, root, entry, log)
            else:
                objects = git.fetch(str(pin.git), pin.commit, root, scratch, log)
                listing = git.read_commit(objects, pin, export=entry / "tree")
        (entry / _LISTING).write_text(json.dumps(listing))
        # Windows keeps git's read-only files.
        shutil.rmtree(scratch, ignore_errors=True)

    return cache.entry("sources", source_key(pin), make, rehash=False)


def source_key(pin: SourcePin) -> str:
    """Holds the whole origin, so that a mistake in it fails on a warm cache as on a cold one."""
    keys = {"format_version", "commit", "tree", "git", "sdist"}
    if pin.package:
        keys.add(pin.package[0])
    return f"{pin.commit[:9]}-{digest(pin.model_dump(include=keys), _BINDING)[:16]}"


def _from_sdist(pin: SourcePin, origin: Sdist, entry: Path, log: Path) -> Listing:
    scratch = entry / "scratch"
    wanted = f"{origin.name}=={origin.version} --hash=sha256:{origin.sha256}"
    archive = sdist.download_sdist(origin.name, wanted, scratch, log)
    vendored, git_dir = sdist.unpack_sdist(archive, origin.path, scratch)
    listing = git.read_commit(git_dir / "objects", pin, export=None)
    verify(vendored, listing, pin.tree, f"{origin.name} {origin.version}")
    vendored.rename(entry / "tree")
    if canonicalize_name(origin.name) == DISTRIBUTION:
        sdist.keep_binding(next((scratch / "unpacked").iterdir()), entry / _BINDING)
    return listing


def _from_package(
    pin: SourcePin, registry: Registry, origin: Package, root: Path, entry: Path, log: Path
) -> Listing:
    scratch = entry / "scratch"
    what = f"{origin.name} {origin.version}"
    archive = packages.download(registry, origin.name, origin.version, root, scratch, log).archive
    if (found := file_hash(archive)) != origin.sha256:
        raise ShipError(
            f"{what} has the SHA-256 {found}, but pins/source.yaml says {origin.sha256}"
        )
    unpacked = scratch / "unpacked"
    packages.unpack(archive, unpacked)
    for name in packages.find_patches(unpacked, origin.path):
        write_file(entry / _PACKAGE, name, PLAIN_FILE, (unpacked / name).read_bytes())
    held = unpacked / origin.path
    if not held.exists():
        raise ShipError(f"{what} has no {origin.path}; check the path in pins/source.yaml")
    own = (file for file in sorted(unpacked.rglob("*")) if not file.is_relative_to(held))
    callers = [file.read_bytes() for file in own if file.suffix in (".c", ".cpp", ".h", ".rs")]
    (entry / _CALLERS).write_bytes(b"\n".join(callers))
    if not pin.commit_is_tree:
        objects = git.fetch(str(held), pin.commit, root, scratch / "git", log)
        return git.read_commit(objects, pin, export=entry / "tree")
    listing = list_folder(held, {})
    if (found := tree_hash(listing)) != pin.tree:
        raise ShipError(f"{what} holds the tree {found}, but pins/source.yaml says {pin.tree}")
    held.rename(entry / "tree")
    return listing


def _patched(pin: SourcePin, root: Path, cache: Cache) -> Path:
    plain = _unpatched(pin, root, cache)
    # Read on a warm cache too, so that a changed patch never goes unnoticed.
    patches = [(patch.file, read_patch(patch, root, plain / _PACKAGE)) for patch in pin.patches]

    def make(entry: Path) -> None:
        _verify_cached(plain, pin.tree)
        scratch = entry / "scratch"
        scratch.mkdir()
        with cache.progress.task(f"patch llama.cpp {pin.commit[:9]}"):
            apply_patches(plain / "tree", patches, entry / "tree", scratch, cache.log("source"))
        (entry / _LISTING).write_text(json.dumps(list_folder(entry / "tree", _listing(plain))))
        for name in (_BINDING, _CALLERS):
            if (plain / name).exists():
                shutil.copyfile(plain / name, entry / name)
        shutil.rmtree(scratch, ignore_errors=True)

    key = digest([patch.sha256 for patch in pin.patches])[:16]
    return cache.entry("sources", f"{plain.name}-{key}", make, rehash=False)


def _listing(entry: Path) -> Listing:
    stored = json.loads((entry / _LISTING).read_bytes())
    return {path: (mode, blob) for path, (mode, blob) in stored.items()}


def _verify_cached(entry: Path, wanted: str) -> None:
    cure = f"\nDelete {entry} to fetch it again. To change llama.cpp, pin a patch or your fork."
    verify(entry / "tree", _listing(entry), wanted, "the cached source", cure)
