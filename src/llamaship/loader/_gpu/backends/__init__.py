"""The one table of GPU backends. It is in the loader, which can import nothing of the builder.

A new backend takes a row here, a module beside this one that lists its cards, and a recipe.
"""

from . import cuda, metal, vulkan
from .row import Backend

_ROWS = (
    Backend(
        name="cuda",
        title="CUDA",
        list_cards=cuda.list_cards,
        no_card="finds no NVIDIA card",
        vendor="nvidia",
        card_key="compute_capability",
        index_key="cuda_index",
        switches="GGML_CUDA_",
        rounds_to_weight_type=True,
    ),
    Backend(
        name="metal",
        title="Metal",
        list_cards=metal.list_cards,
        no_card="finds no Apple GPU",
        vendor="apple",
        switches="GGML_METAL_",
        only_on=("macos", "aarch64"),
        names_its_cards=False,
        unfit_devices={"Paravirtual": "cannot run ggml's matrix products"},
    ),
    Backend(
        name="vulkan",
        title="Vulkan",
        list_cards=vulkan.list_cards,
        no_card="finds no Vulkan 1.2 device",
        card_key="vulkan",
        index_key="vulkan_index",
        driver_key="vulkan_driver",
        visible_devices=vulkan.VISIBLE_DEVICES,
        switches="GGML_VK_",
        has_software_device=True,
    ),
)
BACKENDS = {row.name: row for row in _ROWS}
