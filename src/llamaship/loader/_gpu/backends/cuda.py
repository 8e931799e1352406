"""NVIDIA's cards, as the CUDA driver lists them."""

from .row import Driver, Listing

_DRIVER = Driver(
    library="libcuda.so.1",
    windows_library="nvcuda.dll",
    absent="NVIDIA's driver is not installed ({}). Install it; in Docker, pass --gpus all",
    no_device={100: "the NVIDIA driver finds no card that this process may use"},
    faults={
        34: "is a toolkit's stub, not a driver. Take its folder off LD_LIBRARY_PATH",
        802: "says that the system is not ready. Start NVIDIA's fabric manager",
        803: "does not match the kernel's driver. Reboot after a driver update",
        804: "is a compatibility driver that does not support this card. Remove cuda-compat",
    },
)


def list_cards(listing: Listing) -> None:
    # A card that Vulkan listed first is matched once: MIG instances share a UUID.
    seen = {card["uuid"]: card for card in listing.host["gpus"] if card["uuid"].strip("0")}
    for index, (major, minor, uuid, name) in enumerate(listing.probe("cuda", _DRIVER)):
        card = seen.pop(uuid, None) or listing.add_card("nvidia", name, uuid)
        card.update({"compute_capability": f"{major}.{minor}", "cuda_index": index})
