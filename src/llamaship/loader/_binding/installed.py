"""Whether the llama-cpp-python of this environment runs on the runtime. Nothing is imported."""

from __future__ import annotations

import importlib.metadata
import os

from .._find.components import Component
from .._find.installing import offer
from .._find.layout import PACKAGE as OWN_PACKAGE
from .._release import NAME, VERSION
from .llama_cpp import DISTRIBUTION, PINNED, read_json


def installed_binding(core: Component) -> tuple[str | None, str | None]:
    """Its name and version if it is installed, and what is amiss with it."""
    try:
        binding = importlib.metadata.distribution(DISTRIBUTION)
    except importlib.metadata.PackageNotFoundError:
        return None, None
    label = f"{DISTRIBUTION} {binding.version}"
    version, _, local = binding.version.partition("+")
    fits = read_json(core.path(PINNED)).get("version")
    cure = f" Install {offer(DISTRIBUTION)}." if fits else ""
    if version != fits:
        wanted = f"version {fits}" if fits else "no published version"
        return label, f"{label} is not for this runtime, which fits {wanted}.{cure}"
    if not local.startswith(NAME.replace("-", ".")):
        how = f"unless a program imports {OWN_PACKAGE}.auto first"
        return label, f"{label} is not the wheel of {NAME} {VERSION}, and ignores it {how}.{cure}"
    if (own := os.environ.get("LLAMA_CPP_LIB_PATH")) and own != core.path("lib"):
        return label, f"LLAMA_CPP_LIB_PATH makes {label} use {own}; unset it to use {NAME}."
    return label, None
