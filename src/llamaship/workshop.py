"""A project's components for this machine's platform, each built when it is first asked for."""

import functools
from pathlib import Path

from llamaship.build.components import Component, File, build, cuda_toolkit, module_file, plan
from llamaship.cache import Cache
from llamaship.config.project import Project
from llamaship.config.variants import Variant
from llamaship.errors import InputError
from llamaship.source import fetch_source


class Workshop:
    def __init__(self, project: Project, cache: Cache) -> None:
        self.project, self.cache = project, cache
        self.platform = project.local_platform()
        self.source = functools.cache(lambda: fetch_source(project.source, project.root, cache))
        self._modules: dict[str, Component] = {}

    @functools.cached_property
    def core(self) -> Component:
        return self._build(None)

    @property
    def baseline(self) -> Variant:
        return self.project.variants_of(self.platform)[0]

    def module(self, variant: Variant, replacement: Path | None = None) -> Component:
        """With a replacement, that file stands in for the built module."""
        if replacement and not replacement.is_file():
            raise InputError(f"there is no file {replacement}")
        if variant.gpu and replacement:
            # Compiling it for hours would add nothing but its licences.
            files = {module_file(variant): File.at(replacement)}
            return Component(variant.name, files, replacement.parent / "no symbols")
        if variant.name not in self._modules:
            self._modules[variant.name] = self._build(variant)
        module = self._modules[variant.name]
        return module.with_file(module_file(variant), replacement) if replacement else module

    def cuda_toolkit(self, variant: Variant) -> Path | None:
        return cuda_toolkit(plan(self.project, self.platform, variant), self.cache)

    def _build(self, variant: Variant | None) -> Component:
        # Verified even when the build is cached, so that a changed source never goes unnoticed.
        self.source()
        return build(plan(self.project, self.platform, variant), self.source, self.cache)
