"""How much time and disk each job will take, against GitHub's limits.

docs/releasing/github.md says which figures are measured. Each time is doubled, for other
architectures, compilers and machines, and is for the one core of a private repository's runner.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from llamaship.config.schema import Packages
from llamaship.config.variants import DeviceCode, Variant


class Cost(NamedTuple):
    minutes: float
    gigabytes: float


LIMIT = Cost(minutes=360, gigabytes=14)
# A third of each limit is to stay free.
ALLOWED = Cost(*(limit * 2 / 3 for limit in LIMIT))

_SLOWNESS = 2
# In minutes: checking out, installing llamaship and a toolchain, and moving artifacts.
_SETUP = 15
_CORE = 7
# The gate's unoptimised build, and its run of each architecture.
_REFERENCE = 4
_CPU_MODULE = 1.5
_TOOLS = 23
_GATE = 1
_EMULATED_GATE = 2
# For each kind of card, by the variant's section.
_ARCHITECTURE = {"cuda": 50, "rocm": 60}
_OTHER_GPU_MODULE = 18
_SOFTWARE_GPU_GATE = 91
# For each gigabyte of archives that is read or written once.
_PACKING = 3
# For each wheel, on all Pythons.
_WHEEL_TESTS = 4

# In gigabytes: Python's packages, the source, the compiler and the gate's models.
_ANY_JOB = 2.5
_PYTHON_PACKAGES = 0.6
_GPU_TOOLKIT = 2.0
# gather removes the runner's Android SDK, which takes 12 GB (actions/runner-images issue 10386).
_FREED = 4.0
# cibuildwheel's images, and a test's environment with NVIDIA's wheels.
_WHEEL_TOOLS = 4.0
# One architecture's device code in an archive, by its compression.
_DEVICE_CODE = {"zstd": 0.023, "lz4": 0.043, "none": 0.043}
_UNPACKED_DEVICE_CODE = {"zstd": 0.023, "lz4": 0.053, "none": 0.3}
_ROCM_TARGET = 0.01
_GPU_MODULE = 0.015
_CPU_PLATFORM = 0.015


def shard_count(variant: Variant) -> int:
    """Over how many jobs its compiling is spread."""
    return math.ceil(_SLOWNESS * _compiling(variant) / (ALLOWED.minutes - _SETUP))


def build(variants: Sequence[Variant], *, tools: bool) -> Cost:
    once = _CORE + _REFERENCE + (_TOOLS if tools else 0)
    work = once + sum(_compiling(variant) + _gate(variant) for variant in variants)
    return _cost(work, _ANY_JOB + 6 * _packed(variants))


def shard(variant: Variant) -> Cost:
    count = shard_count(variant)
    # Its objects are in the build folder and in two compiler caches.
    disk = _ANY_JOB + _GPU_TOOLKIT + 3 * _unpacked(variant) / count
    return _cost(_compiling(variant) / count, disk)


def gpu(variant: Variant, packages: Packages) -> Cost:
    # With shards, what is left is to take each file from their cache, and to link.
    compiling = _compiling(variant) if shard_count(variant) == 1 else _CORE
    # Two compiler caches, the module and its symbols; the archives, wheel and packages.
    packed = 3 * _packed([variant]) + _for_clients([variant], packages)
    files = 4 * _unpacked(variant) + packed
    work = compiling + _gate(variant) + _PACKING * packed
    return _cost(work, _ANY_JOB + (_GPU_TOOLKIT if variant.code else 0) + files)


def smoke(variants: Sequence[Variant]) -> Cost:
    # A card's driver may have to compile every kernel.
    work = sum(_OTHER_GPU_MODULE if variant.gpu else _GATE for variant in variants)
    return _cost(work, _ANY_JOB + _packed(variants) + max(map(_unpacked, variants)))


def wheels(variants: Sequence[Variant]) -> Cost:
    count = 2 + sum(bool(variant.gpu) for variant in variants)
    # The parts and the wheels; one source folder, here and in the container.
    files = 2 * _packed(variants) + 2 * max(map(_unpacked, variants))
    work = count * _WHEEL_TESTS + 2 * _PACKING * _packed(variants)
    return _cost(work, _PYTHON_PACKAGES + _WHEEL_TOOLS + files)


def gather(platforms: Sequence[Sequence[Variant]], packages: Packages) -> Cost:
    size = sum(map(_packed, platforms))
    # The tested wheels, the archives and the flat ones. The jobs' archives are gone by then.
    written = 3 * size + sum(_for_clients(variants, packages) for variants in platforms)
    return _cost(_PACKING * (size + written), _PYTHON_PACKAGES + max(written - _FREED, 0))


def _for_clients(variants: Sequence[Variant], packages: Packages) -> float:
    """The GPU variants' packages for NuGet and npm."""
    return 2 * _packed([v for v in variants if v.gpu and packages.includes(v.name)])


def _cost(work: float, gigabytes: float) -> Cost:
    return Cost(minutes=_SETUP + _SLOWNESS * work, gigabytes=gigabytes)


def _compiling(variant: Variant) -> float:
    if code := variant.code:
        return _ARCHITECTURE[code.section] * len(code.architectures)
    return _OTHER_GPU_MODULE if variant.gpu else _CPU_MODULE


def _gate(variant: Variant) -> float:
    if variant.gpu:
        return _SOFTWARE_GPU_GATE if variant.gpu.entry.lavapipe and variant.arch == "x86_64" else 0
    return _GATE + _EMULATED_GATE * len(variant.emulate.get("qemu", ()))


def _packed(variants: Sequence[Variant]) -> float:
    """The archives of those variants, with the core's."""
    device_code = sum(_device_code(v.code, _DEVICE_CODE) for v in variants if v.code)
    return _CPU_PLATFORM + device_code + _GPU_MODULE * sum(bool(v.gpu) for v in variants)


def _unpacked(variant: Variant) -> float:
    if not variant.code:
        return 4 * _packed([variant])
    return 2 * _GPU_MODULE + _device_code(variant.code, _UNPACKED_DEVICE_CODE)


def _device_code(code: DeviceCode, by_compression: dict[str, float]) -> float:
    each = _ROCM_TARGET if code.section == "rocm" else by_compression[code.compression]
    return each * len(code.architectures)
