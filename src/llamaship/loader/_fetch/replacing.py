"""Puts a finished tree in the place of another, and keeps what the user has put there."""

import contextlib
import ctypes
import errno
import filecmp
import json
import os
import re
import shutil
import sys
from collections.abc import Iterator

from .._errors import FetchError, UsageError
from .._find.layout import CORE, descriptors, flat_name, is_descriptor, place
from .._find.origin import FETCHED
from .._messages.terminal import say
from .locking import holding


def check_target(target: str) -> None:
    marks = (os.path.join(target, name) for name in (FETCHED, CORE, flat_name(CORE)))
    if os.path.exists(target) and not _is_empty(target) and not any(map(os.path.isfile, marks)):
        raise UsageError(f"{target} is neither empty nor a runtime; name another folder")
    if os.path.ismount(target):
        raise UsageError(f"{target} is a mount point, and cannot be replaced; name a folder in it")
    # The shell would be left in a folder that is gone.
    with contextlib.suppress(OSError):
        if os.path.join(os.getcwd(), "").startswith(os.path.join(target, "")):
            raise UsageError(f"{target} is replaced as a whole; run this from outside it")


def _is_empty(target: str) -> bool:
    """But for the likes of .gitkeep."""
    return os.path.isdir(target) and all(
        name.startswith(".") and not os.path.isdir(os.path.join(target, name))
        for name in os.listdir(target)
    )


def _entries(tree: str, prefix: str = "") -> set[str]:
    """A folder's name ends in a slash. One that cannot be read is an error, as it would be lost."""
    found = set()
    for entry in list(os.scandir(os.path.join(tree, prefix))):
        if entry.is_dir(follow_symlinks=False):
            found |= {folder := f"{prefix}{entry.name}/", *_entries(tree, folder)}
        else:
            found.add(prefix + entry.name)
    return found


def _owned(tree: str) -> set[str]:
    """What a runtime put there. The files of a damaged descriptor are then kept as strangers."""
    owned = {FETCHED}
    # Both layouts, as the core's descriptor, which tells them apart, may be what is missing.
    owned.update(_described(tree, flat=False))
    owned.update(map(flat_name, _described(tree, flat=True)))
    return owned | _folders(owned)


def _described(tree: str, *, flat: bool) -> set[str]:
    """The descriptors of one layout and their files, by the tree's names."""
    names = set()
    unreadable = OSError, ValueError, KeyError, TypeError, RecursionError
    for name in filter(is_descriptor, descriptors(tree, flat=flat)):
        names.add(name)
        with contextlib.suppress(*unreadable), open(place(tree, name, flat=flat), "rb") as file:
            names.update(map(str, json.load(file)["files"]))
    return names


def _folders(names: set[str]) -> set[str]:
    return {name[: slash.end()] for name in names for slash in re.finditer("/", name)}


@contextlib.contextmanager
def replacing(target: str) -> Iterator[str]:
    """Yields an empty folder, which then takes the target's place."""
    parent, name = os.path.split(target)
    # What lies under the first two names is deleted, so they are none that a user would choose.
    ends = "fetch-new", "fetch-old", "lock"
    new, old, lock = (os.path.join(parent, f".{name}.{end}") for end in ends)
    os.makedirs(parent, exist_ok=True)
    with holding(lock, lambda: say(f"Waiting for another fetch into {target}")):
        if os.path.isdir(old) and not os.path.exists(target):
            os.rename(old, target)
        for leftover in (new, old):
            _remove(leftover)
            if os.path.lexists(leftover):
                raise FetchError(f"{leftover} is left from an earlier fetch; delete it")
        os.mkdir(new)
        try:
            yield new
            ours = _entries(new)
            there = _entries(target) if os.path.isdir(target) else set()
            strangers = there - ours - _owned(target)
            kept = ours | strangers | _folders(strangers)
            if there != kept or not all(_is_same(name, new, target) for name in ours):
                _keep(strangers, target, new)
                _swap(new, target, old)
        finally:
            _remove(new)
        _remove(old)


def _remove(tree: str) -> None:
    """It may have a copy of a folder that the user has made read-only."""
    for folder, _, _ in os.walk(tree):
        with contextlib.suppress(OSError):
            os.chmod(folder, 0o700)
    shutil.rmtree(tree, ignore_errors=True)


def _is_same(name: str, new: str, target: str) -> bool:
    """A copy through a zip file has the same bytes, and programs that do not start."""
    ours = os.path.join(new, name)
    theirs = os.path.join(target, name)
    return name.endswith("/") or (
        os.access(theirs, os.R_OK)
        and os.access(ours, os.X_OK) <= os.access(theirs, os.X_OK)
        and filecmp.cmp(ours, theirs, shallow=False)
    )


def _keep(strangers: set[str], target: str, new: str) -> None:
    """Such as a model that the user keeps there."""
    folders = sorted(_folders(strangers))
    for name in folders:
        os.makedirs(os.path.join(new, name), exist_ok=True)
    for name in sorted(strangers.difference(folders)):
        source = os.path.join(target, name)
        copy = os.path.join(new, name)
        if os.path.lexists(copy):
            raise FetchError(f"{source} is where the runtime has a folder; move it away")
        try:
            os.link(source, copy, follow_symlinks=False)
        except (OSError, NotImplementedError) as error:
            # Removing the old tree would empty the volume.
            if getattr(error, "errno", None) == errno.EXDEV:
                raise FetchError(f"{source} is mounted into {target}; mount it elsewhere") from None
            shutil.copy2(source, copy, follow_symlinks=False)
            _copy_owner(source, copy)
    for name in [*reversed(folders), ""] if os.path.isdir(target) else ():
        _copy_owner(os.path.join(target, name), os.path.join(new, name))
        shutil.copystat(os.path.join(target, name), os.path.join(new, name))


def _copy_owner(source: str, copy: str) -> None:
    wanted = os.lstat(source)
    found = os.lstat(copy)
    if sys.platform != "win32" and (wanted.st_uid, wanted.st_gid) != (found.st_uid, found.st_gid):
        try:
            os.lchown(copy, wanted.st_uid, wanted.st_gid)
        except PermissionError:
            cure = "Run this as that user, or name another folder."
            raise FetchError(f"{source} belongs to another user or group. {cure}") from None


def _swap(new: str, target: str, old: str) -> None:
    if not os.path.exists(target):
        os.rename(new, target)
    elif not _exchange(new, target):
        # If the process dies between these, the next fetch puts the old runtime back first.
        try:
            os.rename(target, old)
        except OSError as error:
            hint = "is from a container's image" if error.errno == errno.EXDEV else "is in use"
            raise FetchError(
                f"cannot move {target} aside: {error.strerror}. If it {hint}, name another folder."
            ) from None
        try:
            os.rename(new, target)
        except BaseException:
            os.rename(old, target)
            raise


def _exchange(first: str, second: str) -> bool:
    """In one step, where the OS and the file system can."""
    if sys.platform == "win32":
        return False
    libc = ctypes.CDLL(None)
    paths = (os.fsencode(first), os.fsencode(second))
    swap = 2
    if sys.platform == "darwin":
        return bool(libc.renamex_np(*paths, swap) == 0)
    # glibc has renameat2 only since 2.28.
    number = {"x86_64": 316, "aarch64": 276}.get(os.uname().machine) if sys.maxsize > 2**32 else 0
    here = ctypes.c_long(-100)
    word = ctypes.c_long
    return bool(
        number and libc.syscall(word(number), here, paths[0], here, paths[1], word(swap)) == 0
    )
