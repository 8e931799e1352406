"""share/rules.json: the Python loader's own tables and words, for the choice inside libggml."""

import json

from llamaship.config.project import Project
from llamaship.config.schema import Platform
from llamaship.loader import _choice, _descriptors, _gpu_signs, _host, _runner
from llamaship.loader._gpu import backends, choice, libraries, survey
from llamaship.loader._selftest import cases, notice

# What the C++ library calls each of Python's types.
_JSON_TYPES = {str: "string", int: "number"}


def rules(project: Project) -> bytes:
    platform = project.platform
    rows = [
        row._asdict() | {"library": row.library_on(platform.os)}
        for row in backends.BACKENDS.values()
    ]
    data = {
        "format_version": 1,
        "release": project.name,
        "prefix": project.package.upper(),
        "os": platform.os,
        "arch": platform.arch,
        "flags": _flags(platform),
        "words": _choice.WORDS,
        "descriptor_shapes": {kind: _shape(of) for kind, of in _descriptors.SHAPES.items()},
        "backends": rows,
        "software": {"types": backends.SOFTWARE_TYPES, "variables": backends.SOFTWARE_VARIABLES},
        "driver_releases": {f"{a}.{b}": n for (a, b), n in choice.DRIVER_RELEASES.items()},
        "zstd_driver": choice.ZSTD_DRIVER,
        "driver_folders": _gpu_signs.DRIVER_FOLDERS if platform.os == "linux" else (),
        "pci_vendors": {hex(code): name for code, name in _gpu_signs.PCI_VENDORS.items()},
        "library_places": libraries.PLACES.get(platform.os, libraries.PLACES["linux"]),
        "signs_of_starving": _runner.SIGNS_OF_STARVING,
        "outside_signals": _runner.OUTSIDE_SIGNALS,
        "seconds": {
            "listing": survey.TIME_LIMIT,
            "cpu_selftest": cases.TIME_LIMIT,
            "gpu_selftest": cases.GPU_TIME_LIMIT,
            "margin": cases.MARGIN,
            "silence": notice.SILENCE,
        },
    }
    return json.dumps(data, separators=(",", ":")).encode() + b"\n"


def _shape(shape: object) -> object:
    """In JSON, * stands for any key, and a value that may be null is a list that ends in null."""
    if isinstance(shape, dict):
        return {"*" if key is str else key: _shape(inner) for key, inner in shape.items()}
    if isinstance(shape, list | tuple):
        return [_shape(shape[0]), None] if isinstance(shape, tuple) else [_shape(shape[0])]
    assert isinstance(shape, type)
    return _JSON_TYPES[shape]


def _flags(platform: Platform) -> list[tuple[object, ...]]:
    """Each flag's name, and where the CPU or the OS tells of it."""
    if platform.arch == "x86_64":
        return [
            (flag, leaf, subleaf, register, bit, state)
            for (leaf, subleaf, register, state), bits in _host.X86.items()
            for flag, bit in bits.items()
        ]
    if platform.os == "macos":
        asked = [(flag, _host.APPLE_PREFIX + name) for flag, name in _host.APPLE.items()]
        return [*((flag, None) for flag in _host.EVERY_MAC), *asked]
    words = enumerate((_host.HWCAP, _host.HWCAP2))
    return [(flag, word, bit) for word, bits in words for flag, bit in bits.items()]
