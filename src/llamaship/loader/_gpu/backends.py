"""The one table of GPU backends. It is in the loader, which can import nothing of the builder.

A new backend takes a row here, a recipe, and a file in native/core/runner/backends/ that lists
its cards. The rows reach the libraries' own choice through share/rules.json.
"""

from collections.abc import Mapping
from typing import NamedTuple


class Backend(NamedTuple):
    # As in ggml-NAME. It is also the name of its recipe.
    name: str
    title: str
    no_card: str
    # The start of ggml's variables for working round a driver's faults.
    switches: str
    # A backend for one vendor's cards is preferred to one for any.
    vendor: str | None = None
    # An OS and an architecture.
    only_on: tuple[str, str] | None = None

    # The driver's file, and what to say if it is not installed, with the dynamic linker's words.
    library: str = ""
    windows_library: str = ""
    absent: str = "{}"
    # By the driver's error code: why a sound driver has no card, and what is wrong with another.
    no_device: Mapping[int, str] = {}
    faults: Mapping[int, str] = {}

    # Keys of a card: one that it must have, its place in the driver's list, and its driver.
    card_key: str = "name"
    index_key: str = ""
    driver_key: str = ""
    # Holds the whole version of the driver's part in the kernel.
    version_file: str = ""
    # The variable that tells the module which cards to use, if it cannot be told afterwards.
    visible_devices: str = ""
    # By a variable that hides cards: the backend that must then list its cards first.
    hidden_by: Mapping[str, str] = {}

    # Otherwise only the module knows a card's name.
    names_its_cards: bool = True
    # By a part of a device's name: why the gate cannot run there.
    unfit_devices: Mapping[str, str] = {}
    has_software_device: bool = False
    # The switch with which it computes batches in full precision.
    full_precision: str = ""
    # By one of ggml's switches: the macOS SDK below which a program needs it.
    old_sdk_switches: Mapping[str, int] = {}

    def library_on(self, os: str) -> str:
        return self.windows_library if os == "windows" else self.library


_NO_VULKAN_CARD = "no Vulkan 1.2 driver finds a card. Install one (Debian: mesa-vulkan-drivers)"
_ROWS = (
    Backend(
        name="cuda",
        title="CUDA",
        no_card="finds no NVIDIA card",
        switches="GGML_CUDA_",
        vendor="nvidia",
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
        card_key="compute_capability",
        index_key="cuda_index",
        version_file="/proc/driver/nvidia/version",
    ),
    Backend(
        name="metal",
        title="Metal",
        no_card="finds no Apple GPU",
        switches="GGML_METAL_",
        vendor="apple",
        only_on=("macos", "aarch64"),
        names_its_cards=False,
        unfit_devices={"Paravirtual": "cannot run ggml's matrix products"},
        # The program's SDK decides which shading language Metal compiles. An older one than 3.1
        # drops the BF16 kernels, and ggml aborts when it looks for one (xllamacpp 174).
        old_sdk_switches={"GGML_METAL_BF16_DISABLE": 14},
    ),
    Backend(
        name="vulkan",
        title="Vulkan",
        no_card="finds no Vulkan 1.2 device",
        switches="GGML_VK_",
        full_precision="GGML_VK_DISABLE_F16",
        library="libvulkan.so.1",
        windows_library="vulkan-1.dll",
        absent="Vulkan is not installed ({}). Install it (Debian: libvulkan1) and a driver",
        no_device={-3: _NO_VULKAN_CARD, -9: _NO_VULKAN_CARD},
        card_key="vulkan",
        index_key="vulkan_index",
        driver_key="vulkan_driver",
        visible_devices="GGML_VK_VISIBLE_DEVICES",
        hidden_by={"CUDA_VISIBLE_DEVICES": "cuda"},
        has_software_device=True,
    ),
)
BACKENDS = {row.name: row for row in _ROWS}

# A software device would take half an hour to compile the kernels of every type.
SOFTWARE_TYPES = ("f16", "q4_0")
# lavapipe mishandles a barrier that only some subgroups reach (llama.cpp pull request 20294), so
# its cooperative matrices give wrong products in batches of 17 to 31.
SOFTWARE_VARIABLES = {"GGML_VK_DISABLE_COOPMAT": "1"}
