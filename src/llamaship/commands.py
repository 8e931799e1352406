"""What the build commands do and print. The command line and the nox sessions both call these."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from llamaship.cache import Cache, write_atomically
from llamaship.config.defaults import MATRIX_FILE
from llamaship.config.project import Project, toolchain_file
from llamaship.config.variants import Variant
from llamaship.errors import InputError, ShipError
from llamaship.evidence import Verdict
from llamaship.package.dist import released_files
from llamaship.package.parcel import Parcel
from llamaship.package.wheels import share_out
from llamaship.pipeline import Pipeline
from llamaship.report.files import append_job_summary, write_reports
from llamaship.report.summary import Summary
from llamaship.report.terminal import TerminalProgress, say, show_failures, show_summary
from llamaship.smoke.audio_case import AUDIO_REFERENCE, AudioReference
from llamaship.smoke.real_case import MODEL_REFERENCE
from llamaship.smoke.references import make_model_reference
from llamaship.smoke.request import Request
from llamaship.toolchain import solve_toolchain
from llamaship.tools.packing import checked_tools, require_free_name


class Commands:
    def __init__(
        self, project: Project, arguments: Sequence[str] = (), base: Path | None = None
    ) -> None:
        """`arguments` are the options that a command needs to find the same files again."""
        self._project, self._arguments = project, arguments
        self._pipeline = Pipeline(
            project, Cache.of_user(TerminalProgress()), Parcel(base) if base else None
        )

    def build(self, variant: Variant, share: tuple[int, int] | None = None) -> None:
        if share:
            self._pipeline.workshop.build_share(variant, *share)
            say(f"Share {share[0]} of {share[1]} of {variant.name} is in the compiler cache")
            return
        _, module = self._pipeline.build(variant)
        for file in module.binaries.values():
            say(str(file.path))

    def audit(self, variant: Variant, module: Path | None = None, *, reuse: bool = False) -> None:
        if variant.backend == "metal" and module:
            self._stop_on_failure([self._pipeline.audit_metal(variant, module)], module)
            say(f"{module}: no violation")
            return
        self._stop_on_failure([self._pipeline.audit(variant, module, reuse=reuse)], module)
        say(f"{module or variant.name} and the core: no violation")

    def smoke(self, variant: Variant, module: Path | None, request: Request) -> None:
        component = self._pipeline.workshop.module(variant, module)
        verdict = self._pipeline.gate.judge(variant, component, request)
        summary = self._stop_on_failure([verdict], module)
        if request.only is None:
            self._publish(summary)
        else:
            say(
                f"{variant.name}: the cases passed on {', '.join(r.where for r in verdict.records)}"
            )

    def check(self, variant: Variant) -> None:
        verdict = self._pipeline.check(variant)
        self._stop_on_failure([verdict])
        say(f"{variant.name} is {verdict.status}: {verdict.reason}")

    def package(self, variant: Variant) -> None:
        self._stop_on_failure([self._pipeline.check(variant)])
        say(f"{variant.name}: {len(self._pipeline.package(variant))} files are ready to pack")

    def release(
        self,
        variants: Sequence[Variant],
        dist: Path | None = None,
        *,
        kit: bool = False,
        tools: bool = False,
    ) -> None:
        dist = dist or self._project.root / "dist"
        if all(variant.gpu for variant in variants):
            # A GPU module is of no use without a CPU module.
            variants = [*self._project.select(), *variants]
        # Mistakes that would otherwise show only after the long steps.
        released_files(dist)
        share_out(self._project.matrix.wheels, variants)
        if tools:
            require_free_name(self._project)
        for variant in variants:
            self._pipeline.workshop.cuda_toolkit(variant)
        self._pipeline.workshop.prepare(variants)
        for variant in variants:
            self._pipeline.build(variant)
            for path in self._pipeline.adopt(variant, dist):
                say(f"{path} is about other files or another gate, and does not count", stderr=True)
        self._stop_on_failure([self._pipeline.check(variant) for variant in variants])
        checked = checked_tools(self._pipeline, variants) if tools else None
        if checked:
            self._stop_on_failure([checked.verdict])
        self._publish(self._pipeline.release(variants, dist, kit=kit, tools=checked))
        say(f"\nWrote {dist}/ with manifest.json, report.html and site/")

    def _stop_on_failure(self, verdicts: Sequence[Verdict], module: Path | None = None) -> Summary:
        arguments = [*self._arguments, *(["--module", str(module)] if module else [])]
        if self._project.file != Path(MATRIX_FILE):
            arguments += ["--matrix", str(self._project.file)]
        summary = dataclasses.replace(self._pipeline.summary(verdicts), arguments=arguments)
        if summary.failed:
            show_failures(summary)
            report = self._publish(summary)
            standing = [
                f"\nThis stands against {v.variant}'s files until {v.ledger} is deleted."
                for v in verdicts
                if v.ledger and not module and any(record.wrong_output for record in v.records)
            ]
            failed = ", ".join(summary.failed)
            raise ShipError(f"{failed} failed; {report} has every result.{''.join(standing)}")
        return summary

    def _publish(self, summary: Summary) -> Path:
        show_summary(summary)
        write_reports(summary, self._project.root / "reports")
        append_job_summary(summary)
        return self._project.root / "reports" / "report.html"

    def reference(self, which: str) -> None:
        pins = self._project.pins
        if which == "model":
            model = make_model_reference(self._project.model)
            _write_pin(self._project, pins / MODEL_REFERENCE, model.model_dump_json() + "\n")
            return
        baseline = self._pipeline.workshop.baseline
        values = np.frombuffer(self._pipeline.gate.encode_audio(baseline), "<f4")
        audio = AudioReference(
            made_with=f"the {baseline.name} variant of llama.cpp {self._project.source.commit}",
            embeddings=[round(float(value), 5) for value in values],
        )
        _write_pin(self._project, pins / AUDIO_REFERENCE, audio.model_dump_json() + "\n")


def lock(project: Project, names: Sequence[str] = ()) -> None:
    pins = project.toolchains
    if unknown := [name for name in names if name not in pins]:
        raise InputError(f"the matrix names no toolchain {unknown[0]!r}; it has {', '.join(pins)}")
    for name in names or pins:
        _write_pin(project, toolchain_file(project.pins, name), solve_toolchain(pins[name]))


def _write_pin(project: Project, path: Path, text: str) -> None:
    if path.parent != project.root / "pins":
        raise InputError(f"there is no pins/ beside {project.file}; see `llamaship init`")
    write_atomically(path, text)
    say(f"Wrote {path}")
