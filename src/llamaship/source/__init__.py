"""The pinned llama.cpp tree, from a git repository or a binding's source distribution."""

import contextlib
import json
import os
import re
import shutil
import stat
import sys
import tarfile
import zipfile
import zlib
from pathlib import Path

from dulwich import errors as git_errors
from dulwich.index import commit_tree
from dulwich.object_store import DiskObjectStore, MemoryObjectStore, iter_tree_contents
from dulwich.objects import S_IFGITLINK, Blob, Commit, ObjectID, Tag
from dulwich.refs import HEADREF, DiskRefsContainer
from packaging.utils import canonicalize_name, parse_sdist_filename

from llamaship.artifacts.archives import write_zip
from llamaship.cache import Cache, digest, file_hash
from llamaship.config.schema import Sdist, SourcePin
from llamaship.errors import InputError, ShipError
from llamaship.loader._binding.llama_cpp import DISTRIBUTION, PACKAGE
from llamaship.process import run_logged

UPSTREAM = "https://github.com/ggml-org/llama.cpp"
_VENDORED = "vendor/llama.cpp"
_BINDING = "binding.zip"
# Each path's git mode and object id.
Listing = dict[str, tuple[int, str]]


def fetch_source(pin: SourcePin, root: Path, cache: Cache) -> Path:
    """The tree, verified byte for byte on every call. `root` anchors a relative git path."""

    def make(entry: Path) -> None:
        log = cache.log("source")
        scratch = entry / "scratch"
        scratch.mkdir()
        with cache.progress.task(f"fetch llama.cpp {pin.commit[:9]}"):
            if pin.sdist:
                wanted = f"{pin.sdist.name}=={pin.sdist.version} --hash=sha256:{pin.sdist.sha256}"
                archive = _download_sdist(pin.sdist.name, wanted, scratch, log)
                vendored, git_dir = _unpack_sdist(archive, pin.sdist.path, scratch)
                listing = _read_commit(git_dir / "objects", pin, export=None)
                _verify(vendored, listing, pin, f"{pin.sdist.name} {pin.sdist.version}", "")
                vendored.rename(entry / "tree")
                if canonicalize_name(pin.sdist.name) == DISTRIBUTION:
                    _keep_binding(next((scratch / "unpacked").iterdir()), entry / _BINDING)
            else:
                objects = _fetch(pin, pin.commit, root, scratch, log)
                listing = _read_commit(objects, pin, export=entry / "tree")
        (entry / "listing.json").write_text(json.dumps(listing))
        # Windows keeps git's read-only files.
        shutil.rmtree(scratch, ignore_errors=True)

    # The whole pin is in the key, so that a mistake in it fails on a warm cache as on a cold one.
    key = f"{pin.commit[:9]}-{digest(pin.model_dump(), _BINDING)[:16]}"
    entry = cache.entry("sources", key, make, rehash=False)
    stored = json.loads((entry / "listing.json").read_bytes())
    listing = {path: (mode, blob) for path, (mode, blob) in stored.items()}
    cure = f"\nDelete {entry} to fetch it again. To change llama.cpp, pin a commit of your fork."
    _verify(entry / "tree", listing, pin, "the cached source", cure)
    return entry / "tree"


def binding_source(tree: Path) -> dict[str, bytes] | None:
    """Of the llama-cpp-python that the tree came in: its package, tests, licence and metadata."""
    if not (file := tree.with_name(_BINDING)).exists():
        return None
    try:
        with zipfile.ZipFile(file) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except (zipfile.BadZipFile, zlib.error):
        raise ShipError(f"{file} is damaged; delete {tree.parent} to fetch it again") from None


def pin_commit(
    pin: SourcePin, name: str, root: Path, cache: Cache, *, tags: bool = False
) -> SourcePin:
    """Another commit of the pin's repository, or of upstream's if it names none."""
    if re.fullmatch(r"[0-9a-fA-F]{40}", name):
        name = name.lower()
    elif tags and re.fullmatch(r"(?a)\w[\w./+-]{0,200}", name):
        name = f"refs/tags/{name.removeprefix('refs/tags/')}"
    else:
        or_tag = ", or a tag" if tags else ""
        raise InputError(f"{name[:100]!r} is not a commit: give all 40 hex digits{or_tag}")
    moved = pin.model_copy(update={"git": pin.git or UPSTREAM, "sdist": None})
    with cache.workspace("source") as scratch:
        try:
            objects = _fetch(moved, name, root, scratch, cache.log("source"))
        except ShipError as error:
            if not name.startswith("refs/tags/"):
                raise
            hint = "For a branch or a short hash, give all 40 hex digits of the commit."
            raise ShipError(f"{error}\n{hint}") from None
        return moved.model_copy(update=_commit(objects, (scratch / "FETCH_HEAD").read_bytes()[:40]))


def pin_sdist(name: str, version: str | None, cache: Cache) -> SourcePin:
    """The commit in that release of a binding, or in its newest."""
    wanted = f"{name}=={version}" if version else name
    with cache.workspace("source") as scratch, cache.progress.task(f"download {wanted}"):
        archive = _download_sdist(name, wanted, scratch, cache.log("source"))
        _, git_dir = _unpack_sdist(archive, _VENDORED, scratch)
        version = str(parse_sdist_filename(archive.name)[1])
        return SourcePin(
            format_version=1,
            sdist=Sdist(name=name, version=version, sha256=file_hash(archive), path=_VENDORED),
            **_commit(git_dir / "objects", DiskRefsContainer(git_dir)[HEADREF]),
        )


def _commit(objects: Path, name: bytes) -> dict[str, str]:
    with contextlib.closing(DiskObjectStore(objects)) as store:
        found = store[ObjectID(name)]
        while isinstance(found, Tag):
            found = store[found.object[1]]
    if not isinstance(found, Commit):
        raise InputError(f"{name.decode()} is not a commit")
    return {"commit": found.id.decode(), "tree": found.tree.decode()}


def _download_sdist(name: str, requirement: str, scratch: Path, log: Path) -> Path:
    # With a hash given, pip checks the file before it runs the build backend in it.
    (wanted := scratch / "wanted.txt").write_text(f"{requirement}\n")
    pip = [sys.executable, "-m", "pip", "download", "--no-input", "--no-deps"]
    run_logged(
        f"Downloading {requirement.split()[0].replace('==', ' ')}",
        [*pip, "--no-binary", name, "--dest", str(scratch / "download"), "-r", str(wanted)],
        log,
    )
    (archive,) = (scratch / "download").iterdir()
    return archive


def _unpack_sdist(archive: Path, path: str, scratch: Path) -> tuple[Path, Path]:
    """The vendored tree, and its git folder."""
    with tarfile.open(archive) as tar:
        # Debian 12's Python has no filters; pip has run this file's build backend either way.
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(scratch / "unpacked")
    links = list((scratch / "unpacked").glob(f"*/{path}/.git"))
    if not links:
        raise ShipError(
            f"{archive.name} has no {path}/.git, so its commit cannot be verified. "
            "Check the path in pins/source.yaml, or pin a git URL."
        )
    link = links[0]
    if link.is_dir():
        return link.parent, link.rename(scratch / "git")
    git_dir = link.parent / link.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
    link.unlink()
    return link.parent, git_dir.resolve()


def _keep_binding(top: Path, file: Path) -> None:
    patterns = f"{PACKAGE}/**/*", "tests/**/*", "LICENSE*", "PKG-INFO"
    paths = sorted(path for pattern in patterns for path in top.glob(pattern) if path.is_file())
    write_zip(file, {path.relative_to(top).as_posix(): path.read_bytes() for path in paths})


def _fetch(pin: SourcePin, name: str, root: Path, scratch: Path, log: Path) -> Path:
    assert pin.git is not None
    if not shutil.which("git"):
        raise ShipError("pins/source.yaml names a git repository, but git is not installed")
    git = ["git", f"--git-dir={scratch}"]
    # Our children cannot read the terminal, so a prompt would hang.
    env = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    run_logged("Making a repository", [*git, "init", "--bare"], log)
    fetch = [*git, "fetch", "--depth=1", "--no-tags", "--", pin.git, name]
    what = f"the tag {name[10:]}" if name.startswith("refs/tags/") else f"commit {name}"
    run_logged(f"Fetching {what}", fetch, log, cwd=root, env=env)
    return scratch / "objects"


def _read_commit(objects: Path, pin: SourcePin, export: Path | None) -> Listing:
    """Reads objects directly: a checkout would apply the user's line endings and filters."""
    store = DiskObjectStore(objects)
    try:
        commit = store[ObjectID(pin.commit.encode())]
        if not isinstance(commit, Commit):
            raise ShipError(f"{pin.commit} is not a commit; pin the commit that it points to")
        if commit.tree.decode() != pin.tree:
            raise ShipError(
                f"commit {pin.commit} has the tree {commit.tree.decode()}, "
                f"but pins/source.yaml says {pin.tree}"
            )
        listing = {}
        for name, mode, blob in iter_tree_contents(store, commit.tree):
            assert name and mode and blob
            path = os.fsdecode(name)
            listing[path] = mode, blob.decode()
            if export and mode != S_IFGITLINK:
                _write(export, path, mode, store[blob].as_raw_string())
        return listing
    except KeyError:
        raise ShipError(f"the source does not hold the pinned commit {pin.commit}") from None
    except (git_errors.ChecksumMismatch, git_errors.FileFormatException, zlib.error) as error:
        raise ShipError(f"the source's git objects are damaged: {error}") from None
    finally:
        store.close()


def _write(tree: Path, name: str, mode: int, data: bytes) -> None:
    path = tree / name
    if not path.resolve().is_relative_to(tree):
        raise ShipError(f"the pinned tree holds {name}, which leads outside it")
    path.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISLNK(mode):
        path.symlink_to(os.fsdecode(data))
    else:
        path.write_bytes(data)
        path.chmod(stat.S_IMODE(mode))


def _verify(tree: Path, listing: Listing, pin: SourcePin, what: str, cure: str) -> None:
    found = {path: entry for path, entry in listing.items() if entry[0] == S_IFGITLINK}
    for folder, folders, files in os.walk(tree):
        for name in folders + files:
            path = os.path.join(folder, name)
            if os.path.islink(path):
                data = os.fsencode(os.readlink(path))
            elif os.path.isfile(path):
                data = Path(path).read_bytes()
            else:
                continue
            relative = path[len(str(tree)) + 1 :].replace(os.sep, "/")
            # Archives do not always keep the executable bit, and the build does not use it.
            mode = listing[relative][0] if relative in listing else stat.S_IFREG | 0o644
            found[relative] = mode, Blob.from_string(data).id.decode()
    blobs = [(os.fsencode(p), ObjectID(blob.encode()), mode) for p, (mode, blob) in found.items()]
    if commit_tree(MemoryObjectStore(), blobs).decode() == pin.tree:
        return
    changes = [
        f"  {'added' if path not in listing else 'changed' if path in found else 'missing'}: {path}"
        for path in sorted(listing.keys() | found.keys())
        if listing.get(path) != found.get(path)
    ]
    raise ShipError("\n".join([f"{what} is not the pinned tree {pin.tree}:", *changes[:20]]) + cure)
