"""Changes many files of a folder: all that takes space comes first, and then only renames."""

import contextlib
import functools
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Self

from llamaship.cache import link_or_copy


class Switch:
    """The changes are made when the block ends, in the order in which they were asked for."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._new = root / ".llamaship-new"
        self._old = root / ".llamaship-old"
        # Each path, what takes its place, and where its present content is kept.
        self._changes: list[tuple[Path, Path | None, Path]] = []

    def __enter__(self) -> Self:
        self._clear()
        return self

    def scratch(self) -> Path:
        """An empty folder on the same file system, which lasts until the block ends."""
        (folder := self._new / "scratch").mkdir(parents=True)
        return folder

    def replace(self, path: str) -> Path:
        """Returns the place for the new file, or for a folder that is not there yet."""
        new = self._new / str(len(self._changes))
        self._add(path, new)
        return new

    def remove(self, path: str) -> None:
        if (self._root / path).exists():
            self._add(path, None)

    def _add(self, path: str, new: Path | None) -> None:
        target = self._root / path
        kept = self._old / str(len(self._changes))
        self._changes.append((target, new, kept))
        for folder in (self._new, self._old, target.parent):
            folder.mkdir(parents=True, exist_ok=True)
        if target.is_file():
            link_or_copy(target, kept)

    def __exit__(self, error: object, *_: object) -> None:
        try:
            if error is None:
                self._switch()
        finally:
            self._clear()
            for target, _new, _kept in self._changes:
                # Only folders that are left empty go.
                with contextlib.suppress(OSError):
                    os.removedirs(target.parent)

    def _switch(self) -> None:
        undoing: list[Callable[[], object]] = []
        try:
            for target, new, kept in self._changes:
                if not new:
                    kept.unlink(missing_ok=True)
                    target.replace(kept)
                    undoing.append(functools.partial(kept.replace, target))
                else:
                    back = (kept, target) if target.exists() else (target, new)
                    new.replace(target)
                    undoing.append(functools.partial(os.replace, *back))
        except BaseException:
            # Each state on the way back is one that was whole on the way here. So a step that
            # fails ends the undoing, and no file is removed while a page may lead to it.
            with contextlib.suppress(OSError):
                for undo in reversed(undoing):
                    undo()
            raise

    def _clear(self) -> None:
        for leftover in (self._new, self._old):
            shutil.rmtree(leftover, ignore_errors=True)
