"""A stand-in for a disk that fills: from one write or rename on, everything that needs space fails.

It uses only the standard library, so that a test can run it in the loader's own Python.
"""

import errno
import os
import sys

_NEEDING_SPACE = ("os.mkdir", "os.link", "os.symlink")
_disks = []


class FailingDisk:
    def __init__(self, folder, first_failure, renames_fail_too):
        self._folder = str(folder)
        self._left = first_failure
        self._renames_fail_too = renames_fail_too
        self.failed = False

    def __enter__(self):
        _disks.append(self)
        return self

    def __exit__(self, *_):
        _disks.remove(self)

    def watch(self, event, details):
        path = str(details[1] if event in ("os.link", "os.rename") else details[0])
        if not path.startswith(self._folder) or path.endswith(".lock"):
            return
        if event == "open" and not details[2] & (os.O_WRONLY | os.O_RDWR):
            return
        if event == "os.mkdir" and os.path.isdir(path):
            return
        if self.failed and event == "os.rename" and not self._renames_fail_too:
            return
        self._left -= 1
        if self._left < 0:
            self.failed = True
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)


def _watch(event, details):
    if _disks and event in ("open", "os.rename", *_NEEDING_SPACE):
        _disks[-1].watch(event, details)


sys.addaudithook(_watch)
