"""A wheel's bill of materials, in CycloneDX. It holds no time, so that wheels stay reproducible."""

import hashlib
import json
import uuid
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from llamaship.config.pins import ToolchainPin
from llamaship.config.project import Project

Component = dict[str, object]
UPSTREAM = "https://github.com/ggml-org/llama.cpp"


def sbom(
    project: Project, wheel: str, files: Mapping[str, bytes], toolchains: Iterable[ToolchainPin]
) -> bytes:
    """`files` are named as in the wheel."""
    # Whatever is compiled in ships with its licence.
    licenses = {
        PurePosixPath(name).stem.removesuffix("-gpl").removesuffix("-exception")
        for name in files
        if PurePosixPath(name).parts[1] == "licenses"
    }
    libraries = [_library(project, name) for name in sorted(licenses)]
    contents = [
        _hashed({"type": "file", "bom-ref": name, "name": name}, hashlib.sha256(data).hexdigest())
        for name, data in sorted(files.items())
    ]
    tools = {tool["name"]: tool for pin in toolchains for tool in _tools(pin)}
    own = {"type": "library", "bom-ref": "wheel", "name": wheel, "version": project.matrix.version}
    document: dict[str, object] = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {"component": own, "tools": {"components": list(tools.values())}},
        "components": [*libraries, *contents],
        "dependencies": [{"ref": "wheel", "dependsOn": [one["bom-ref"] for one in libraries]}],
    }
    document["serialNumber"] = uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(document)).urn
    return json.dumps(document, indent=1).encode() + b"\n"


def _library(project: Project, name: str) -> Component:
    library: Component = {"type": "library", "bom-ref": f"library:{name}", "name": name}
    if name == "llama.cpp":
        commit = project.source.commit
        library["version"] = commit
        # Scanners look advisories up by these.
        library["purl"] = f"pkg:github/ggml-org/llama.cpp@{commit}"
        library["cpe"] = f"cpe:2.3:a:ggml:llama.cpp:{commit}:*:*:*:*:*:*:*"
        library["externalReferences"] = [
            {"type": "vcs", "url": UPSTREAM},
            {"type": "advisories", "url": f"{UPSTREAM}/security/advisories"},
        ]
        facts = [("git-tree", project.source.tree)]
        facts += [("patch-sha256", patch.sha256) for patch in project.source.patches]
        if project.source.patched_tree:
            facts.append(("patched-git-tree", project.source.patched_tree))
        library["properties"] = [{"name": f"llamaship:{key}", "value": v} for key, v in facts]
    return library


def _tools(pin: ToolchainPin) -> Iterable[Component]:
    for package in pin.packages:
        version = f"{package.version}-{package.build}"
        tool: Component = {"type": "application", "name": package.name, "version": version}
        yield _hashed(tool, package.sha256)
    for origin in (pin.debian, pin.nvidia):
        for archive in origin.packages if origin else ():
            name = PurePosixPath(archive.file).stem
            yield _hashed({"type": "application", "name": name}, archive.sha256)


def _hashed(component: Component, sha256: str) -> Component:
    return component | {"hashes": [{"alg": "SHA-256", "content": sha256}]}
