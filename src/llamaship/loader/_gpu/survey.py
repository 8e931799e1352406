"""Asks the drivers which cards there are, in a child process: a driver can crash or hang."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence

from .._gpu_signs import DRIVER_FOLDERS, PCI_VENDORS, signs
from .._runner import run, step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._types import Card, Host

TIME_LIMIT = 20.0
VULKAN_DEVICES = "GGML_VK_VISIBLE_DEVICES"
_LIBRARIES = {"cuda": "libcuda.so.1", "vulkan": "libvulkan.so.1"}
_ON_WINDOWS = {"cuda": "nvcuda.dll", "vulkan": "vulkan-1.dll"}
_ABSENT = {
    "cuda": "NVIDIA's driver is not installed ({}). Install it; in Docker, pass --gpus all",
    "vulkan": "Vulkan is not installed ({}). Install it (Debian: libvulkan1) and the card's driver",
}
# The codes for a sound driver that has no card.
_NO_DEVICE = {
    ("cuda", 100): "the NVIDIA driver finds no card that this process may use",
    **dict.fromkeys(
        (("vulkan", -3), ("vulkan", -9)),
        "no Vulkan 1.2 driver finds a card. Install one (Debian: mesa-vulkan-drivers)",
    ),
}
_CUDA_ERRORS = {
    34: "is a toolkit's stub, not a driver. Take its folder off LD_LIBRARY_PATH",
    802: "says that the system is not ready. Start NVIDIA's fabric manager",
    803: "does not match the kernel's driver. Reboot after a driver update",
    804: "is a compatibility driver that does not support this card. Remove cuda-compat",
}
_KINDS = {1: "integrated", 2: "discrete", 4: "software"}
# By VkDriverId, as ggml prefers them: RADV, NVIDIA's and Mesa's for Intel first, Dozen last.
_DRIVERS = {"3": 0, "4": 0, "6": 0, "23": 2}
_VULKAN_1_2 = 1 << 22 | 2 << 12


class Survey:
    """`host` gains the GPU keys; `libraries` has each driver's file."""

    def __init__(
        self, runner: str, host: Host, timeout: float = TIME_LIMIT, setup: Sequence[bytes] = ()
    ) -> None:
        self._runner = runner
        self._timeout = timeout
        self.setup = setup
        self._answers: dict[str, list[list[str]]] = {}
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
        wanted = set(backends)
        if "metal" in wanted and (self.host["os"], self.host["arch"]) == ("macos", "aarch64"):
            # Every arm64 Mac has one, and the self-test shows whether it works.
            self.host["gpus"] = [{"vendor": "apple", "name": "Apple GPU", "uuid": ""}]
        if "vulkan" in wanted and "CUDA_VISIBLE_DEVICES" in os.environ:
            wanted.add("cuda")
        for backend, add in (("cuda", self._add_cuda), ("vulkan", self._add_vulkan)):
            if backend in wanted and backend not in self._answers:
                self._answers[backend] = self._probe(backend)
                add(self._answers[backend])

    def _probe(self, backend: str) -> list[list[str]]:
        """Each device's fields."""
        if self.host["os"] == "windows":
            name = names = _ON_WINDOWS[backend]
        else:
            name = _LIBRARIES[backend]
            names = "\0".join([name, *(f"{folder}/{name}" for folder in DRIVER_FOLDERS)])
        outcome = run(self._runner, [*self.setup, step(backend, names)], self._timeout)
        if outcome.problem:
            self._note(backend, f"asked for its cards, {name} {outcome.problem}. Check the driver")
            return []
        rows = [line.split("\t") for line in os.fsdecode(outcome.replies[-1]).split("\n")]
        facts = {row[0]: row[1] for row in rows if row[1:]}
        if "absent" in facts:
            self._note(backend, _ABSENT[backend].format(facts["absent"]), faulty=False)
            return []
        library = self.libraries[backend] = os.path.abspath(facts["library"])
        if api := int(facts.get("driver", 0)):
            self.host["cuda_driver"] = f"{api // 1000}.{api % 1000 // 10}"
        if not (code := int(facts.get("error", 0))):
            return [row[1:] for row in rows if row[0] == "device"]
        if (backend, code) in _NO_DEVICE:
            self._note(backend, _NO_DEVICE[backend, code], faulty=False)
        else:
            unknown = f"does not start (error {code}). Check the driver"
            self._note(backend, f"{library} {_CUDA_ERRORS.get(code, unknown)}")
        return []

    def _note(self, backend: str, problem: str, *, faulty: bool = True) -> None:
        self.host["gpu_problems"][backend] = problem
        self.host["faulty_drivers"] += [backend] * faulty

    def _add_cuda(self, devices: list[list[str]]) -> None:
        # A card that Vulkan listed first is matched once: MIG instances share a UUID.
        seen = {card["uuid"]: card for card in self.host["gpus"] if card["uuid"].strip("0")}
        for index, (major, minor, uuid, name) in enumerate(devices):
            card = seen.pop(uuid, None) or self._new("nvidia", name, uuid)
            card.update({"compute_capability": f"{major}.{minor}", "cuda_index": index})

    def _add_vulkan(self, devices: list[list[str]]) -> None:
        named = os.environ.get(VULKAN_DEVICES)
        visible = range(len(devices)) if named is None else re.findall(r"[0-9]{1,9}", named)
        indices = list(dict.fromkeys(map(int, visible)))
        if named is None:
            indices.sort(
                key=lambda i: (int(devices[i][0]) < _VULKAN_1_2, _DRIVERS.get(devices[i][3], 1))
            )
        for index in indices:
            if index >= len(devices):
                self._note("vulkan", f"{VULKAN_DEVICES} names device {index}, which does not exist")
                continue
            api, code, kind, _, driver, uuid, name = devices[index]
            vendor = PCI_VENDORS.get(int(code), "other")
            twins = [c for c in self.host["gpus"] if c["uuid"] == uuid and uuid.strip("0")]
            hidden = vendor == "nvidia" and "CUDA_VISIBLE_DEVICES" in os.environ
            # Of two drivers that list one card, the better came first.
            if (twins and twins[0].get("vulkan")) or (hidden and not twins and named is None):
                continue
            card = twins[0] if twins else self._new(vendor, name, uuid)
            card.update(
                {
                    "vulkan": int(api) >= _VULKAN_1_2,
                    "vulkan_index": index,
                    "vulkan_driver": driver,
                    "kind": _KINDS.get(int(kind), "other"),
                    "named": named is not None,
                }
            )
        if named is not None:
            self.host["gpu_signs"] = []

    def _new(self, vendor: str, name: str, uuid: str) -> Card:
        self.host["gpus"].append({"vendor": vendor, "name": name, "uuid": uuid})
        return self.host["gpus"][-1]
