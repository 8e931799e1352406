"""The same variants with other values of some recipe options."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from llamaship.config.document import Document
from llamaship.config.project import Project
from llamaship.config.recipes import settings
from llamaship.config.schema import Recipe


def with_options(project: Project, options: Mapping[str, str], scratch: Path) -> Project:
    """They go through a recipe's file, and so through the same checks."""
    file = scratch / "against-option.yaml"
    file.write_text(json.dumps({"format_version": 1, "cmake": options}), encoding="utf-8")
    document = Document(file)
    changed = settings(document.validate(Recipe).cmake, document, ("cmake",))
    variants = {
        name: replace(variant, own_cmake=variant.own_cmake.new_child(changed))
        for name, variant in project.variants.items()
    }
    return replace(project, variants=variants)
