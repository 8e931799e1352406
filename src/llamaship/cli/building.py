"""What the commands that compile share with each other and with the nox sessions."""

import dataclasses
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.artifacts.status import Verdict
from llamaship.cli.options import narrowing, project_of, repeated
from llamaship.cli.results import report
from llamaship.cli.terminal import user_cache
from llamaship.config.defaults import MATRIX_FILE
from llamaship.errors import InputError
from llamaship.pipeline.steps import Pipeline
from llamaship.report.summary import Summary
from llamaship.tables.backends import BACKENDS


class Building:
    """The pipeline that the build options describe, for the variants that are named."""

    def __init__(self, options: Namespace, names: Sequence[str]) -> None:
        local = narrowing(options)
        self.project = project_of(options).for_platform(options.platform).narrow(local, names)
        base = ReleaseDir(options.base) if options.base else None
        self.pipeline = Pipeline(self.project, user_cache(), base)
        self.reports = self.project.root / "reports"
        # What a command needs to find the same files again.
        self.arguments = [*repeated(options, "platform", "base"), *local.arguments]
        if self.project.file != Path(MATRIX_FILE):
            self.arguments += ["--matrix", str(self.project.file)]

    @classmethod
    def of_command(cls, options: Namespace, names: Sequence[str]) -> "Building":
        """Unlike nox, whose options serve many sessions, a command refuses those it cannot use."""
        building = cls(options, names)
        variants = [building.project.variants.get(name) for name in names]
        local = narrowing(options)
        sections = {variant.code.section for variant in variants if variant and variant.code}
        used = {word for section in sections for word in local.by_section[section]}
        unused = [word for word in local.arguments if word not in used]
        if unused and all(variants):
            rows = [row for row in BACKENDS.values() if row.section]
            kinds = [row.title for row in rows if unused[0] in local.by_section[str(row.section)]]
            cause = f"is for {' and '.join(kinds)} variants; name one with --variant"
            raise InputError(f"{unused[0]} {cause}")
        return building

    def require_passes(self, verdicts: Sequence[Verdict], *arguments: str) -> Summary:
        """`arguments` are further options for the commands that repeat a failure."""
        summary = self.pipeline.summary(verdicts)
        summary = dataclasses.replace(summary, arguments=[*self.arguments, *arguments])
        if summary.failed:
            report(summary, self.reports)
        return summary
