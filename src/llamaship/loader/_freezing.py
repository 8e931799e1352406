"""PyInstaller finds this through an entry point."""

import os


def hook_folders() -> list[str]:
    return [os.path.join(os.path.dirname(__file__), "_hooks")]
