"""Adds to a compiled core all that is generated for it."""

import hashlib
import json
from collections.abc import Callable, Mapping
from email.message import Message
from email.parser import BytesParser
from pathlib import Path

from llamaship.artifacts.component import Component
from llamaship.artifacts.descriptors import RULES
from llamaship.artifacts.stage import write_files
from llamaship.builder.abi.description import describe_abi
from llamaship.builder.sdk.import_libraries import import_libraries
from llamaship.builder.sdk.linking import PLAIN_NAMES, linking_files
from llamaship.builder.sdk.rules import rules
from llamaship.cache import Cache, digest
from llamaship.config.project import Project
from llamaship.loader._binding.llama_cpp import ABI, DECLARING, DISTRIBUTION, PINNED
from llamaship.source import binding_source


def completed(
    core: Component, project: Project, source: Callable[[], Path], cache: Cache
) -> Component:
    files = linking_files(project) | {RULES: rules(project.platform)}
    if project.platform.os == "windows":
        names = [*PLAIN_NAMES, f"{project.package}-shim"]
        files |= import_libraries(core, names, project.platform.architecture, cache)
    if binding := binding_source(source()):
        files[PINNED] = fingerprint(binding)
    key = digest({name: data.hex() for name, data in files.items()})[:16]
    entry = cache.entry("sdks", key, lambda folder: write_files(folder, files))
    for name in files:
        core = core.with_file(name, entry / name)
    return core.with_file(ABI, describe_abi(project, source, cache))


Source = Mapping[str, bytes]


def fingerprint(source: Source) -> bytes:
    """By which the loader knows the binding that the runtime was made for."""
    modules = {
        module: hashlib.sha256(source[path]).hexdigest()
        for module in DECLARING
        if (path := f"{module.replace('.', '/')}.py") in source
    }
    about = {
        "format_version": 1,
        "name": DISTRIBUTION,
        "version": binding_metadata(source)["Version"],
    }
    return json.dumps(about | {"modules": modules}, indent=1).encode() + b"\n"


def binding_metadata(source: Source) -> Message:
    return BytesParser().parsebytes(source["PKG-INFO"], headersonly=True)
