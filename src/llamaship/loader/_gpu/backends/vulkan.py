"""The cards of any vendor that has a driver for Vulkan."""

import os
import re

from ..._gpu_signs import PCI_VENDORS
from .row import Driver, Listing

VISIBLE_DEVICES = "GGML_VK_VISIBLE_DEVICES"
_NO_DRIVER = "no Vulkan 1.2 driver finds a card. Install one (Debian: mesa-vulkan-drivers)"
_DRIVER = Driver(
    library="libvulkan.so.1",
    windows_library="vulkan-1.dll",
    absent="Vulkan is not installed ({}). Install it (Debian: libvulkan1) and the card's driver",
    no_device={-3: _NO_DRIVER, -9: _NO_DRIVER},
    faults={},
)
_KINDS = {1: "integrated", 2: "discrete", 4: "software"}
# By VkDriverId, as ggml prefers them: RADV, NVIDIA's and Mesa's for Intel first, Dozen last.
_DRIVERS = {"3": 0, "4": 0, "6": 0, "23": 2}
_VULKAN_1_2 = 1 << 22 | 2 << 12


def list_cards(listing: Listing) -> None:
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        # A card that the user hides from CUDA is hidden here too.
        listing.ask(["cuda"])
    devices = listing.probe("vulkan", _DRIVER)
    named = os.environ.get(VISIBLE_DEVICES)
    visible = range(len(devices)) if named is None else re.findall(r"[0-9]{1,9}", named)
    indices = list(dict.fromkeys(map(int, visible)))
    if named is None:
        indices.sort(
            key=lambda i: (int(devices[i][0]) < _VULKAN_1_2, _DRIVERS.get(devices[i][3], 1))
        )
    for index in indices:
        if index >= len(devices):
            listing.note("vulkan", f"{VISIBLE_DEVICES} names device {index}, which does not exist")
            continue
        api, code, kind, _, driver, uuid, name = devices[index]
        vendor = PCI_VENDORS.get(int(code), "other")
        twins = [c for c in listing.host["gpus"] if c["uuid"] == uuid and uuid.strip("0")]
        hidden = vendor == "nvidia" and "CUDA_VISIBLE_DEVICES" in os.environ
        # Of two drivers that list one card, the better came first.
        if (twins and twins[0].get("vulkan")) or (hidden and not twins and named is None):
            continue
        card = twins[0] if twins else listing.add_card(vendor, name, uuid)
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
        listing.host["gpu_signs"] = []
