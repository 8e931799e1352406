"""share/rules.json: the tables and the words, for the choice inside libggml."""

import json

from llamaship.builder.cmake import NATIVE
from llamaship.config.schema import Platform
from llamaship.errors import ShipError
from llamaship.evaluator import cuda
from llamaship.evaluator.words import WORDS
from llamaship.tables import backends
from llamaship.tables.messages import OUT_OF_RESOURCE_MESSAGES


def rules(platform: Platform) -> bytes:
    for name in backends.BACKENDS:
        if not (lister := NATIVE / "core" / "runner" / "backends" / f"{name}.cpp").is_file():
            raise ShipError(f"nothing lists the cards of the backend {name}: {lister} is missing")
    detection = platform.architecture.detections[platform.os]
    data = {
        "format_version": 1,
        "os": platform.os,
        "arch": platform.arch,
        "detection": detection.name,
        "flags": detection.flags,
        "words": WORDS,
        "backends": [row.on(platform.os) for row in backends.BACKENDS.values()],
        "vendors": {hex(code): name for code, name in backends.VENDORS.items()},
        "vendor_titles": backends.VENDOR_TITLES,
        "driver_folders": platform.system.driver_folders,
        "render_nodes": "/dev/dri",
        "render_classes": "/sys/class/drm",
        "software_types": backends.SOFTWARE_TYPES,
        "software_variables": backends.SOFTWARE_VARIABLES,
        "driver_releases": {f"{a}.{b}": n for (a, b), n in cuda.DRIVER_RELEASES.items()},
        "zstd_driver": cuda.ZSTD_DRIVER,
        "doubtful_driver": cuda.DOUBTFUL_DRIVER,
        "out_of_resource_messages": OUT_OF_RESOURCE_MESSAGES,
    }
    return json.dumps(data, separators=(",", ":")).encode() + b"\n"
