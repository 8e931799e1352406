"""A machine, as the doctor's report has it, and the descriptors of a runtime's components."""

from typing import TypedDict


class Card(TypedDict, total=False):
    vendor: str
    name: str
    uuid: str
    compute_capability: str | None
    cuda_index: int
    # Such as gfx1100; absent if ROCm does not list it.
    gfx_target: str | None
    hip_index: int
    hip_driver: str
    # Whether it has Vulkan 1.2; absent if no Vulkan driver lists it.
    vulkan: bool | None
    vulkan_index: int
    vulkan_driver: str
    # discrete, integrated, software or other.
    kind: str | None
    # The user has named it in GGML_VK_VISIBLE_DEVICES.
    named: bool


class Host(TypedDict, total=False):
    os: str
    arch: str
    libc: str | None
    cpu_model: str
    # Of an x86 CPU: its vendor, family and model.
    cpu_id: str | None
    cpu_flags: list[str]
    sve_bits: int | None
    # Rosetta runs this process.
    translated: bool
    cuda_driver: str | None
    gpus: list[Card]
    # By backend: why its driver lists no card. In `faulty_drivers` if that is not for lack of one.
    gpu_problems: dict[str, str]
    faulty_drivers: list[str]
    # Those that could not be asked, through no fault of theirs.
    unasked_drivers: list[str]
    # Vendors whose device files are there.
    gpu_signs: list[str]
    # The versions of the kernel, which on a Mac holds the GPU's driver, and of drivers in it.
    system_release: str


class Fault(TypedDict):
    reason: str
    with_flags: list[str]
    without_flags: list[str]
    sve_bits_other_than: list[int]


class Target(TypedDict):
    os: str
    arch: str
    libc: str | None


class _Ranking(TypedDict, total=False):
    # Each is a cpu_id or its start. There, variants of lower rank come first.
    slower_on: list[str]


class Candidate(_Ranking):
    """What the choice knows of a variant."""

    name: str
    rank: int
    needs: list[str]
    known_faults: list[Fault]


class CudaCode(TypedDict):
    toolkit: str
    native: list[str]
    ptx: list[str]
    compression: str


class _ForRocm(TypedDict, total=False):
    gfx_targets: list[str]


class GpuCandidate(Target, _ForRocm):
    name: str
    rank: int
    backend: str
    # The extra that installs it.
    extra: str
    cuda: CudaCode | None


# By variant, then by a card's index or "*": why it did not work.
Failures = dict[str, dict[str, str]]


class Descriptor(Target):
    format_version: int
    kind: str
    release: str
    version: str
    platform: str
    commit: str
    core: str
    files: dict[str, str]


class Core(Descriptor):
    roles: dict[str, str]
    gpu_offers: list[GpuCandidate]


class Module(Descriptor, Candidate):
    module: str
    status: str
    status_reason: str


class Tools(Descriptor):
    module: str
    status: str
    status_reason: str


class GpuModule(Descriptor, GpuCandidate):
    module: str
    # SONAMEs that do not ship, each after those that it needs.
    libraries: list[str]
    status: str
    status_reason: str
