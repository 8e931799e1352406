"""Builds faulty components from scratch copies of the source."""

import dataclasses
import os
import shutil
import tempfile
from pathlib import Path

from llamaship.builder.builder import Builder
from llamaship.builder.components import build
from llamaship.builder.jobs import Job, plan
from llamaship.builder.sdk.files import completed
from llamaship.cache import digest
from llamaship.config.pins import SourcePin
from proof.faults import OTHER_COMMIT


def with_fault(text, fault):
    at = text.index(fault.old, text.index(fault.after))
    return text[:at] + fault.new + text[at + len(fault.old) :]


def in_own_file(job, fault):
    files = job.own_files
    files[fault.file] = with_fault(files[fault.file].decode(), fault).encode()

    class FaultyJob(Job):
        own_files = files

    return FaultyJob(**vars(job))


def plant(builder, variant, fault):
    """The faulty core or module. All but the changed file comes from the compiler cache."""
    job = plan(builder.project, builder.platform, None if fault.in_core else variant)
    if fault.is_ours:
        return build(in_own_file(job, fault), builder.source, builder.cache)
    job = dataclasses.replace(job, tree=digest(job.tree, fault[2:]))
    with tempfile.TemporaryDirectory(dir=builder.cache.root) as scratch:

        def changed_source():
            tree = shutil.copytree(builder.source(), Path(scratch, "tree"), copy_function=os.link)
            text = (tree / fault.file).read_text(encoding="utf-8")
            # A link to the pinned file, which must not be written through.
            (tree / fault.file).unlink()
            (tree / fault.file).write_text(with_fault(text, fault), encoding="utf-8")
            return tree

        built = build(job, changed_source, builder.cache)
    if fault.in_core:
        return completed(built, builder.project, builder.source, builder.cache)
    return built


def from_other_commit(builder, variant):
    project = dataclasses.replace(builder.project, source=SourcePin.model_validate(OTHER_COMMIT))
    return Builder(project, builder.cache).module(variant)
