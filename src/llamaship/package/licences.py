"""The SPDX expression for the licences that a wheel carries."""

import re
from collections.abc import Iterable

# By the name under `licenses` in a recipe. Where a library offers a choice, ours is MIT.
_SPDX = {
    **dict.fromkeys(("llamaship", "llama.cpp", "llamafile", "yarn", "nlohmann-json"), "MIT"),
    **dict.fromkeys(("rotate-bits", "stb_image", "cpp-httplib", "minja"), "MIT"),
    "subprocess": "Unlicense",
    "miniaudio": "MIT-0",
    "vulkan-headers": "Apache-2.0",
    "xxhash": "BSD-2-Clause",
    "libc++": "Apache-2.0 WITH LLVM-exception",
    **dict.fromkeys(
        ("libstdc++-gpl", "libstdc++-exception"), "GPL-3.0-or-later WITH GCC-exception-3.1"
    ),
}


def expression(names: Iterable[str]) -> str:
    """Any other is named for its file, which the wheel holds."""
    known = (_SPDX.get(name, f"LicenseRef-{re.sub('[^A-Za-z0-9.]', '-', name)}") for name in names)
    return " AND ".join(sorted(set(known)))
