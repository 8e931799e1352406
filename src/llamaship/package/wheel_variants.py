"""Wheel variants (PEP 825, with PEP 850's providers). The format is a draft, and only here."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from llamaship.evaluator.cuda import least_driver
from llamaship.evaluator.records import CudaCode
from llamaship.package.amending import amend

# In dist/. Beside the plain wheels, they would puzzle an installer that is given that folder.
FOLDER = "variants"
INDEX_SUFFIX = "-variants.json"
_NULL = "null"
_COMMON = {
    "$schema": "https://variants-schema.wheelnext.dev/peps/850/v0.2.0.json",
    "default-priorities": {"namespace": ["nvidia"]},
    "providers": {
        "nvidia": {
            # An earlier version only holds the name.
            "requires": ["nvidia-variant-provider>=0.0.1"],
            "plugin-api": "nvidia_variant_provider.plugin:NvidiaVariantPlugin",
        }
    },
}


class CudaWheel(NamedTuple):
    """One platform's wheel of a CUDA variant."""

    variant: str
    # Not empty if the module has other code here than on the variant's other platforms.
    distinction: str
    requirement: str
    platform_tag: str
    code: CudaCode


def write_variants(plain: Path, cpu: Sequence[str], wheels: Sequence[CudaWheel]) -> None:
    """Each is the plain wheel again, and requires the runtime that suits its machines."""
    folder = plain.parent / FOLDER
    folder.mkdir(exist_ok=True)
    stem = "-".join(plain.name.split("-")[:2])
    variants: dict[str, object] = {}

    def write(label: str, tag: str, requires: Sequence[str], properties: object) -> None:
        variants[label] = properties
        info = {"variant.json": _document({label: properties})}
        amend(plain, folder / f"{stem}-py3-none-{tag}-{label}.whl", requires, info)

    write(_NULL, "any", cpu, {})
    for wheel in wheels:
        # A label has 16 characters at most, and stands for the same cards on every platform.
        end = f"_{wheel.distinction}" if wheel.distinction else ""
        label = wheel.variant.replace("-", "_")[: 16 - len(end)] + end
        write(label, wheel.platform_tag, [wheel.requirement], {"nvidia": _properties(wheel.code)})
    (folder / f"{stem}{INDEX_SUFFIX}").write_bytes(_document(variants))


def _properties(code: CudaCode) -> dict[str, list[str]]:
    """The audit has held the module to this code."""
    major, minor = least_driver(code) or (0, 0)
    kinds = {"real": code["native"], "virtual": code["ptx"]}
    architectures = {f"{name.rstrip('af')}_{kind}" for kind in kinds for name in kinds[kind]}
    return {"cuda_version_lower_bound": [f"{major}.{minor}"], "sm_arch": sorted(architectures)}


def _document(variants: Mapping[str, object]) -> bytes:
    return json.dumps(_COMMON | {"variants": variants}, indent=1).encode() + b"\n"
