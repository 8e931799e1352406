"""The GPU backends. The rows reach libggml through share/rules.json.

A new one takes a row here, a recipe, its thresholds in smoke/thresholds.py, and a file in
native/core/runner/backends/ that lists its cards.
"""

from collections.abc import Mapping, Sequence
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

    # By OS: the driver's file. And what to say if it is not there, with the dynamic linker's words.
    library: Mapping[str, str] = {}
    absent: str = "{}"
    # By the driver's error code: why a sound driver has no card, and what is wrong with another.
    no_device: Mapping[int, str] = {}
    faults: Mapping[int, str] = {}

    # A key that a card must have, to be served.
    card_key: str = "name"
    # By OS: files that show the vendor's GPU, with no driver opened.
    signs: Mapping[str, Sequence[str]] = {}
    # Holds the whole version of the driver's part in the kernel.
    version_file: str = ""
    # The variable that tells the module which cards to use, if it cannot be told afterwards.
    visible_devices: str = ""
    # The vendor's own variables for hiding cards. They hold for a backend for any vendor too.
    hiding_variables: Sequence[str] = ()

    # By OS: where the vendor's libraries lie below site-packages, where its toolkits lie, and where
    # the libraries lie in one. A * may end each name. The variables name a toolkit too.
    in_wheels: Mapping[str, Sequence[str]] = {}
    toolkits: Mapping[str, Sequence[str]] = {}
    in_toolkits: Mapping[str, Sequence[str]] = {}
    toolkit_variables: Sequence[str] = ()
    # How to get them.
    libraries_from: str = "get them with {offer}"
    # `library` is one of them, and does not come with the driver. So most such machines lack it.
    is_listed_by_toolkit: bool = False

    # The section of a variant's entry that names the cards it has code for. None means all.
    section: str | None = None
    # Its module is small, and every machine of its platform can use it, so each install gets it.
    is_default: bool = False
    # Otherwise only the module knows a card's name.
    names_its_cards: bool = True
    # By a part of a device's name: why the gate cannot run there.
    unfit_devices: Mapping[str, str] = {}
    has_software_device: bool = False
    # The switch with which it computes batches in full precision.
    full_precision: str = ""
    # By one of ggml's switches: the macOS SDK below which a program needs it.
    old_sdk_switches: Mapping[str, int] = {}

    def on(self, os: str) -> dict[str, object]:
        """The row, with only that OS's value of each field that is by OS."""
        by_os = "library", "signs", "in_wheels", "toolkits", "in_toolkits"
        return self._asdict() | {name: getattr(self, name).get(os) for name in by_os}


_NO_VULKAN_CARD = "no Vulkan 1.2 driver finds a card. Install one (Debian: mesa-vulkan-drivers)"
_ROWS = (
    Backend(
        name="cuda",
        title="CUDA",
        no_card="finds no NVIDIA card",
        switches="GGML_CUDA_",
        vendor="nvidia",
        library={"linux": "libcuda.so.1", "windows": "nvcuda.dll"},
        absent="NVIDIA's driver is not installed ({}). Install it; in Docker, pass --gpus all",
        no_device={100: "the NVIDIA driver finds no card that this process may use"},
        faults={
            34: "is a toolkit's stub, not a driver. Take its folder off LD_LIBRARY_PATH",
            802: "says that the system is not ready. Start NVIDIA's fabric manager",
            803: "does not match the kernel's driver. Reboot after a driver update",
            804: "is a compatibility driver that does not support this card. Remove cuda-compat",
        },
        card_key="compute_capability",
        signs={
            # The last two are a Jetson's.
            "linux": ["/dev/nvidiactl", "/dev/nvhost-gpu", "/dev/nvgpu"],
            "windows": ["{SYSTEMROOT}/System32/nvcuda.dll"],
        },
        version_file="/proc/driver/nvidia/version",
        hiding_variables=["CUDA_VISIBLE_DEVICES"],
        # If PyTorch has its own copies, it opens those by path, and they fail beside any others.
        in_wheels={
            "linux": ["torch/lib", "nvidia/cu*/lib"],
            "windows": ["torch/lib", "nvidia/cu*/bin", "nvidia/cu*/bin/x86_64"],
        },
        toolkits={"linux": ["/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda"]},
        in_toolkits={
            "linux": ["lib64", "lib", "targets/*/lib"],
            "windows": ["bin", "bin/x64", "Library/bin"],
        },
        toolkit_variables=["CUDA_HOME", "CUDA_PATH"],
        section="cuda",
    ),
    Backend(
        name="hip",
        title="ROCm",
        no_card="finds no AMD card",
        switches="GGML_CUDA_",
        vendor="amd",
        library={"linux": "libamdhip64.so.7"},
        absent="ROCm 7 is not installed ({}). Install it, or PyTorch for it, or set ROCM_PATH",
        no_device={
            100: "ROCm finds no card that it supports and that this process may use. "
            "It needs /dev/kfd: join the group render; in Docker, pass that and /dev/dri as devices"
        },
        faults={35: "does not match the kernel's amdgpu driver. Update the kernel"},
        card_key="gfx_target",
        version_file="/sys/module/amdgpu/version",
        hiding_variables=["HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"],
        # PyTorch's own copies, and then AMD's wheels, whose names may end in a family of cards.
        in_wheels={"linux": ["torch/lib", "_rocm_sdk_core/lib", "_rocm_sdk_libraries*/lib"]},
        toolkits={"linux": ["/opt/rocm", "/opt/rocm/core*", "/opt/rocm-*"]},
        in_toolkits={"linux": ["lib", "lib64"]},
        toolkit_variables=["ROCM_PATH", "HIP_PATH"],
        libraries_from="install ROCm's hipBLAS",
        is_listed_by_toolkit=True,
        section="rocm",
    ),
    Backend(
        name="metal",
        title="Metal",
        no_card="finds no Apple GPU",
        switches="GGML_METAL_",
        vendor="apple",
        only_on=("macos", "aarch64"),
        is_default=True,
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
        library={"linux": "libvulkan.so.1", "windows": "vulkan-1.dll"},
        absent="Vulkan is not installed ({}). Install it (Debian: libvulkan1) and a driver",
        no_device={-3: _NO_VULKAN_CARD, -9: _NO_VULKAN_CARD},
        card_key="vulkan",
        visible_devices="GGML_VK_VISIBLE_DEVICES",
        has_software_device=True,
    ),
)
BACKENDS = {row.name: row for row in _ROWS}

# A software device would take half an hour to compile the kernels of every type.
SOFTWARE_TYPES = ("f16", "q4_0")
# lavapipe mishandles a barrier that only some subgroups reach (llama.cpp pull request 20294), so
# its cooperative matrices give wrong products in batches of 17 to 31.
SOFTWARE_VARIABLES = {"GGML_VK_DISABLE_COOPMAT": "1"}

# By PCI's number, and as a sentence has each.
VENDORS = {0x10DE: "nvidia", 0x1002: "amd", 0x8086: "intel"}
VENDOR_TITLES = {"nvidia": "an NVIDIA", "amd": "an AMD", "intel": "an Intel", "apple": "an Apple"}
