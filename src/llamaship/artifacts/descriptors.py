"""What the loader is told about each component, in components/*.json."""

import json
from collections.abc import Mapping

from llamaship.artifacts.component import (
    Component,
    library_file,
    module_file,
    program_file,
    tools_file,
)
from llamaship.config.cuda import Cuda
from llamaship.config.project import Project
from llamaship.config.schema import Platform
from llamaship.config.variants import Variant
from llamaship.config.wheels import owner
from llamaship.evaluator.records import (
    Candidate,
    Core,
    CudaCode,
    Descriptor,
    Fault,
    GpuCandidate,
    GpuModule,
    Module,
    Target,
    Tools,
)
from llamaship.loader._find.components import FORMAT_VERSION

SELFTEST = "share/selftest.bin"
RULES = "share/rules.json"


def roles(project: Project, platform: Platform) -> dict[str, str]:
    package = project.package
    os = platform.os
    return {
        "llama": library_file("llama", os),
        "mtmd": library_file("mtmd", os),
        "shim": library_file(f"{package}-shim", os),
        "runner": program_file(f"{package}-runner", os),
        "selftest": SELFTEST,
        "rules": RULES,
    }


def target(platform: Platform) -> Target:
    return {"os": platform.os, "arch": platform.arch, "libc": platform.libc}


def candidate(variant: Variant) -> Candidate:
    faults = [
        Fault(
            reason=fault.reason,
            with_flags=list(fault.with_flags),
            without_flags=list(fault.without_flags),
            sve_bits_other_than=list(fault.sve_bits_other_than),
        )
        for fault in variant.known_faults
    ]
    found = Candidate(
        name=variant.name, rank=variant.rank, needs=list(variant.needs), known_faults=faults
    )
    if variant.slower_on:
        found["slower_on"] = list(variant.slower_on)
    return found


def gpu_candidate(project: Project, platform: Platform, variant: Variant) -> GpuCandidate:
    cuda = variant.cuda
    wheel = owner(project.matrix.wheels, variant)
    found = GpuCandidate(
        os=platform.os,
        arch=platform.arch,
        libc=variant.on(platform).libc,
        name=variant.name,
        rank=variant.rank,
        backend=variant.backend,
        extra=wheel.name if wheel else variant.name,
        cuda=_cuda_code(cuda) if cuda else None,
    )
    if variant.rocm:
        found["gfx_targets"] = list(variant.rocm.targets)
    return found


def _cuda_code(cuda: Cuda) -> CudaCode:
    """The audit holds the module to this."""
    return {
        "toolkit": cuda.toolkit,
        "native": list(cuda.native),
        "ptx": list(cuda.ptx),
        "compression": cuda.compression,
    }


def describe_core(project: Project, platform: Platform, core: Component) -> dict[str, bytes]:
    offered = [v for v in project.buildable(platform) if v.gpu and owner(project.matrix.wheels, v)]
    descriptor: Core = {
        **_shared("core", project, platform, core, core),
        "roles": roles(project, platform),
        "gpu_offers": [gpu_candidate(project, platform, variant) for variant in offered],
    }
    return _file("core", descriptor)


def describe_module(
    project: Project,
    platform: Platform,
    core: Component,
    module: Component,
    status: str,
    reason: str,
) -> dict[str, bytes]:
    variant = project.variants[module.name]
    if variant.gpu:
        for_gpu: GpuModule = {
            **_shared("gpu", project, platform, core, module),
            **gpu_candidate(project, platform, variant),
            "module": module_file(variant),
            "libraries": list(variant.code.libraries(platform.os) if variant.code else ()),
            "status": status,
            "status_reason": reason,
        }
        return _file(f"gpu-{variant.name}", for_gpu)
    descriptor: Module = {
        **_shared("cpu", project, platform, core, module),
        **candidate(variant),
        "module": module_file(variant),
        "status": status,
        "status_reason": reason,
    }
    return _file(f"cpu-{variant.name}", descriptor)


def describe_tools(
    project: Project, core: Component, tools: Component, status: str, reason: str
) -> dict[str, bytes]:
    descriptor: Tools = {
        **_shared("tools", project, project.platform, core, tools),
        "module": tools_file(project, project.platform),
        "status": status,
        "status_reason": reason,
    }
    return _file("tools", descriptor)


def _shared(
    kind: str, project: Project, platform: Platform, core: Component, component: Component
) -> Descriptor:
    return {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "release": project.name,
        "version": project.matrix.version,
        "platform": platform.name,
        **target(platform),
        "commit": project.source.commit,
        "core": core.digest,
        "files": {name: file.sha256 for name, file in sorted(component.files.items())},
    }


def _file(name: str, descriptor: Mapping[str, object]) -> dict[str, bytes]:
    return {f"components/{name}.json": _text(descriptor)}


def with_status(descriptor: bytes, status: str, reason: str) -> bytes:
    return _text(json.loads(descriptor) | {"status": status, "status_reason": reason})


def _text(descriptor: Mapping[str, object]) -> bytes:
    return json.dumps(descriptor, indent=1).encode() + b"\n"
