"""What the loader is told about each component, in components/*.json."""

import json
from collections.abc import Mapping

from llamaship.build.components import Component, module_file
from llamaship.config.project import Project
from llamaship.config.schema import Platform
from llamaship.config.variants import Variant
from llamaship.loader._installation import FORMAT_VERSION
from llamaship.loader._types import Candidate, Core, Descriptor, Fault, Module, Target

SELFTEST = "share/selftest.zip"


def roles(project: Project) -> dict[str, str]:
    return {
        "llama": "lib/libllama.so",
        "mtmd": "lib/libmtmd.so",
        "probe": f"lib/lib{project.package}-probe.so",
        "shim": f"lib/lib{project.package}-shim.so",
        "runner": f"lib/{project.package}-runner",
        "selftest": SELFTEST,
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
    needs = list(variant.needs)
    return {"name": variant.name, "rank": variant.rank, "needs": needs, "known_faults": faults}


def describe_core(project: Project, platform: Platform, core: Component) -> dict[str, bytes]:
    descriptor: Core = {**_shared("core", project, platform, core, core), "roles": roles(project)}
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
    descriptor: Module = {
        **_shared("cpu", project, platform, core, module),
        **candidate(variant),
        "module": module_file(variant),
        "status": status,
        "status_reason": reason,
    }
    return _file(f"cpu-{variant.name}", descriptor)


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
    return {f"components/{name}.json": json.dumps(descriptor, indent=1).encode() + b"\n"}
