"""Builds faulty components from scratch copies of the source."""

import dataclasses
import os
import shutil
import tempfile
from pathlib import Path

from llamaship.builder.builder import Builder
from llamaship.builder.components import build
from llamaship.builder.jobs import plan
from llamaship.cache import digest
from llamaship.config.pins import SourcePin
from proof.faults import OTHER_COMMIT


def plant(builder, variant, fault):
    """The faulty core or module. All but the changed file comes from the compiler cache."""
    job = plan(builder.project, builder.platform, None if fault.in_core else variant)
    job = dataclasses.replace(job, tree=digest(job.tree, fault[2:]))
    with tempfile.TemporaryDirectory(dir=builder.cache.root) as scratch:

        def changed_source():
            tree = shutil.copytree(builder.source(), Path(scratch, "tree"), copy_function=os.link)
            text = (tree / fault.file).read_text(encoding="utf-8")
            at = text.index(fault.old, text.index(fault.after))
            # A link to the pinned file, which must not be written through.
            (tree / fault.file).unlink()
            changed = text[:at] + fault.new + text[at + len(fault.old) :]
            (tree / fault.file).write_text(changed, encoding="utf-8")
            return tree

        return build(job, changed_source, builder.cache)


def from_other_commit(builder, variant):
    project = dataclasses.replace(builder.project, source=SourcePin.model_validate(OTHER_COMMIT))
    return Builder(project, builder.cache).module(variant)
