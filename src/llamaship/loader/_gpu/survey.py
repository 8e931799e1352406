"""Has the runner ask the drivers which cards there are: a driver can crash or hang."""

import json
import os
from collections.abc import Collection, Sequence

from .._choice import say
from .._gpu_signs import signs
from .._runner import ask, step
from .._types import Core, Host
from . import old_runners
from .backends import BACKENDS, Backend

TIME_LIMIT = 20.0


class Survey:
    """`host` gains the GPU keys; `libraries` has each driver's file."""

    def __init__(
        self, runner: str, core: Core, host: Host, timeout: float, setup: Sequence[bytes] = ()
    ) -> None:
        self._runner = runner
        self._is_old = "rules" not in core["roles"]
        self._timeout = timeout
        self._setup = setup
        self._asked: set[str] = set()
        self.libraries: dict[str, str] = {}
        self.host: Host = {
            **host,
            "cuda_driver": None,
            "gpus": [],
            "gpu_problems": {},
            "faulty_drivers": [],
            "gpu_signs": signs(),
        }

    def ask(self, backends: Collection[str]) -> None:
        """Asks each driver once. Cards keep their places in `gpus`."""
        for backend in BACKENDS.values():
            if backend.name in backends and backend.name not in self._asked:
                self._asked.add(backend.name)
                self.ask([other for name, other in backend.hidden_by.items() if name in os.environ])
                self._list(backend)

    def _list(self, backend: Backend) -> None:
        steps = list(self._setup)
        if (named := os.environ.get(backend.visible_devices)) is not None:
            steps.append(step("variable", f"{backend.visible_devices}={named}"))
        if self._is_old:
            steps += old_runners.steps(backend, self.host)
        else:
            steps.append(step("cards", json.dumps({"backend": backend.name, "host": self.host})))
        replies, problem = ask(self._runner, steps, self._timeout)
        if problem:
            library = backend.library_on(self.host["os"])
            died = say("driver_died", library=library, problem=problem)
            self.host["gpu_problems"][backend.name] = died
            self.host["faulty_drivers"].append(backend.name)
        elif self._is_old:
            self.libraries[backend.name] = old_runners.add_cards(backend, self.host, replies)
        else:
            host, _, driver = replies[-1].partition(b"\0")
            self.host.update(json.loads(host))
            self.libraries[backend.name] = os.fsdecode(driver)
