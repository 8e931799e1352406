"""The folders in which things are kept for this machine. libggml has the same rule."""

from __future__ import annotations

import os
import sys

from .._release import NAME


def cache_folder(purpose: str) -> str | None:
    """None when there is no home: a relative path would lead into the current directory."""
    usual = {"darwin": "~/Library/Caches", "win32": os.environ.get("LOCALAPPDATA", "")}
    home = os.path.expanduser(usual.get(sys.platform, "~/.cache"))
    for base in (os.environ.get("XDG_CACHE_HOME", ""), home):
        if os.path.isabs(base):
            return os.path.join(base, NAME, purpose)
    return None
