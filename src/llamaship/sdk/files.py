"""Adds to a compiled core all that is generated for it."""

from collections.abc import Callable
from pathlib import Path

from llamaship.abi.description import describe_abi
from llamaship.build.components import Component
from llamaship.cache import Cache, digest
from llamaship.config.project import Project
from llamaship.loader._llama_cpp import ABI, PINNED
from llamaship.package.binding import fingerprint
from llamaship.sdk.cpu_rules import cpu_rules
from llamaship.sdk.linking import linking_files
from llamaship.source import binding_source
from llamaship.stage import write_files


def completed(
    core: Component, project: Project, source: Callable[[], Path], cache: Cache
) -> Component:
    files = linking_files(project) | {"share/cpu-rules.txt": cpu_rules(project, core.digest)}
    if binding := binding_source(source()):
        files[PINNED] = fingerprint(binding)
    key = digest({name: data.decode() for name, data in files.items()})[:16]
    entry = cache.entry("sdks", key, lambda folder: write_files(folder, files))
    for name in files:
        core = core.with_file(name, entry / name)
    return core.with_file(ABI, describe_abi(project, source, cache))
