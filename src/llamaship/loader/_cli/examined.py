"""The runtime as `check` and `tune` use it: no module is loaded into this process."""

import functools
from typing import Any

from .._errors import LoadError
from .._find.components import find_core
from .._find.damage import damaged_files, describe
from .._load.asking import ask, ask_in_child
from .._load.libraries import open_core, require_fitting
from .._load.steps import Runner, run_steps


class DamageError(LoadError):
    """Files are not as released, and the runtime does not pass its self-test with them."""


class Examined:
    def __init__(self) -> None:
        self.core = find_core()
        require_fitting(self.core)
        # A packager may have edited them for good reasons, as patchelf does for an AppImage.
        self.changed = damaged_files()
        if self.changed and not self._passes_in_a_child():
            raise DamageError(describe(self.changed))
        self._shim = open_core(self.core)
        self.run: Runner = functools.partial(run_steps, self._shim)

    def _passes_in_a_child(self) -> bool:
        report = ask_in_child(self.core, action="selftest", cpu_only=True)
        return bool(report and not report["error"] and report["tests"][0]["passed"])

    def report(self, **options: object) -> dict[str, Any]:
        """The doctor's, with the runner's steps that open each module."""
        return ask(self._shim, action="doctor", steps=True, **options)
