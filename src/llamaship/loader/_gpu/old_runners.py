"""Lists the cards with the runner of a runtime that has no share/rules.json.

Such a runner replies with the driver's bare facts, as lines of fields with tabs between them.
A later one builds the list itself, so nothing here is to change.
"""

import os
import re

from .._gpu_signs import DRIVER_FOLDERS, PCI_VENDORS
from .._runner import step
from .._types import Card, Host
from .backends import BACKENDS, Backend

_KINDS = {1: "integrated", 2: "discrete", 4: "software"}
# By VkDriverId, as ggml prefers them: RADV, NVIDIA's and Mesa's for Intel first, Dozen last.
_DRIVERS = {"3": 0, "4": 0, "6": 0, "23": 2}
_VULKAN_1_2 = 1 << 22 | 2 << 12


def steps(backend: Backend, host: Host) -> list[bytes]:
    name = backend.library_on(host["os"])
    names = [name, *(f"{folder}/{name}" for folder in DRIVER_FOLDERS)]
    return [step(backend.name, "\0".join(names))] if name else []


def add_cards(backend: Backend, host: Host, replies: list[bytes]) -> str:
    """Returns the driver's file."""
    if backend.name == "metal":
        _add_card(host, "apple", "Apple GPU", "")
        return ""
    rows = [line.split("\t") for line in os.fsdecode(replies[-1]).split("\n")]
    facts = {row[0]: row[1] for row in rows if row[1:]}
    if "absent" in facts:
        host["gpu_problems"][backend.name] = backend.absent.format(facts["absent"])
        return ""
    library = os.path.abspath(facts["library"])
    if api := int(facts.get("driver", 0)):
        host["cuda_driver"] = f"{api // 1000}.{api % 1000 // 10}"
    code = int(facts.get("error", 0))
    if code in backend.no_device:
        host["gpu_problems"][backend.name] = backend.no_device[code]
    elif code:
        unknown = f"does not start (error {code}). Check the driver"
        _note(host, backend.name, f"{library} {backend.faults.get(code, unknown)}")
    else:
        add = _add_cuda if backend.name == "cuda" else _add_vulkan
        add(host, [row[1:] for row in rows if row[0] == "device"])
    return library


def _note(host: Host, backend: str, problem: str) -> None:
    host["gpu_problems"][backend] = problem
    host["faulty_drivers"].append(backend)


def _add_card(host: Host, vendor: str, name: str, uuid: str) -> Card:
    host["gpus"].append({"vendor": vendor, "name": name, "uuid": uuid})
    return host["gpus"][-1]


def _add_cuda(host: Host, devices: list[list[str]]) -> None:
    # A card that Vulkan listed first is matched once: MIG instances share a UUID.
    seen = {card["uuid"]: card for card in host["gpus"] if card["uuid"].strip("0")}
    for index, (major, minor, uuid, name) in enumerate(devices):
        card = seen.pop(uuid, None) or _add_card(host, "nvidia", name, uuid)
        card.update({"compute_capability": f"{major}.{minor}", "cuda_index": index})


def _add_vulkan(host: Host, devices: list[list[str]]) -> None:
    variable = BACKENDS["vulkan"].visible_devices
    named = os.environ.get(variable)
    visible = range(len(devices)) if named is None else re.findall(r"[0-9]{1,9}", named)
    indices = list(dict.fromkeys(map(int, visible)))
    if named is None:
        indices.sort(
            key=lambda i: (int(devices[i][0]) < _VULKAN_1_2, _DRIVERS.get(devices[i][3], 1))
        )
    for index in indices:
        if index >= len(devices):
            _note(host, "vulkan", f"{variable} names device {index}, which does not exist")
            continue
        api, code, kind, _, driver, uuid, name = devices[index]
        vendor = PCI_VENDORS.get(int(code), "other")
        twins = [c for c in host["gpus"] if c["uuid"] == uuid and uuid.strip("0")]
        hidden = vendor == "nvidia" and "CUDA_VISIBLE_DEVICES" in os.environ
        # Of two drivers that list one card, the better came first.
        if (twins and twins[0].get("vulkan")) or (hidden and not twins and named is None):
            continue
        card = twins[0] if twins else _add_card(host, vendor, name, uuid)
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
        host["gpu_signs"] = []
