"""Asks the drivers which cards there are, in a child process: a driver can crash or hang."""

import os
from collections.abc import Collection, Sequence

from .._gpu_signs import DRIVER_FOLDERS, signs
from .._runner import run, step
from .._types import Card, Host
from .backends import BACKENDS
from .backends.row import Driver

TIME_LIMIT = 20.0


class Survey:
    """`host` gains the GPU keys; `libraries` has each driver's file."""

    def __init__(
        self, runner: str, host: Host, timeout: float = TIME_LIMIT, setup: Sequence[bytes] = ()
    ) -> None:
        self._runner = runner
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
                backend.list_cards(self)

    def probe(self, backend: str, driver: Driver) -> list[list[str]]:
        """Each device's fields."""
        if self.host["os"] == "windows":
            name = names = driver.windows_library
        else:
            name = driver.library
            names = "\0".join([name, *(f"{folder}/{name}" for folder in DRIVER_FOLDERS)])
        outcome = run(self._runner, [*self._setup, step(backend, names)], self._timeout)
        if outcome.problem:
            self.note(backend, f"asked for its cards, {name} {outcome.problem}. Check the driver")
            return []
        rows = [line.split("\t") for line in os.fsdecode(outcome.replies[-1]).split("\n")]
        facts = {row[0]: row[1] for row in rows if row[1:]}
        if "absent" in facts:
            self.host["gpu_problems"][backend] = driver.absent.format(facts["absent"])
            return []
        library = self.libraries[backend] = os.path.abspath(facts["library"])
        if api := int(facts.get("driver", 0)):
            self.host["cuda_driver"] = f"{api // 1000}.{api % 1000 // 10}"
        if not (code := int(facts.get("error", 0))):
            return [row[1:] for row in rows if row[0] == "device"]
        if code in driver.no_device:
            self.host["gpu_problems"][backend] = driver.no_device[code]
        else:
            unknown = f"does not start (error {code}). Check the driver"
            self.note(backend, f"{library} {driver.faults.get(code, unknown)}")
        return []

    def note(self, backend: str, problem: str) -> None:
        """Of a driver that misbehaves."""
        self.host["gpu_problems"][backend] = problem
        self.host["faulty_drivers"].append(backend)

    def add_card(self, vendor: str, name: str, uuid: str) -> Card:
        self.host["gpus"].append({"vendor": vendor, "name": name, "uuid": uuid})
        return self.host["gpus"][-1]
