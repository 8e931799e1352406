"""What started the workflow that is releasing: a tag, or a push to a branch."""

import os
from typing import NamedTuple

from llamaship.config.project import Project
from llamaship.errors import InputError


class Trigger(NamedTuple):
    is_tag: bool
    # Of the project's repository.
    commit: str


def read_trigger(project: Project) -> Trigger:
    """Raises if it is a tag of another version."""
    ref, commit = os.environ.get("GITHUB_REF"), os.environ.get("GITHUB_SHA")
    if not (ref and commit):
        raise InputError("--in-workflow needs GITHUB_REF and GITHUB_SHA, which GitHub sets")
    is_tag = ref.startswith("refs/tags/")
    wanted = project.matrix.workflows.tag_of(project.matrix.version)
    if is_tag and (tag := ref.removeprefix("refs/tags/")) != wanted:
        raise InputError(
            f"the tag is {tag}, but the version in {project.file.name} needs the tag {wanted}. "
            "If this tag is not for the runtime, set workflows.tag_prefix there."
        )
    return Trigger(is_tag, commit)
