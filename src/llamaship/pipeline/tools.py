"""Builds, audits and runs the tools, and gives them a status as if they were a variant."""

import time
from collections.abc import Sequence
from pathlib import Path

from llamaship.artifacts.component import module_file, tools_file
from llamaship.artifacts.descriptors import candidate, describe_tools, target
from llamaship.artifacts.evidence import NATIVE, Record, Verdict
from llamaship.artifacts.manifest import Entry
from llamaship.artifacts.stage import contents, staged
from llamaship.cache import digest, folder_hashes
from llamaship.config.project import Project
from llamaship.config.variants import TOOLS, Variant
from llamaship.errors import InputError
from llamaship.loader._choice import choose
from llamaship.package.release import Checked
from llamaship.pipeline.steps import Pipeline
from llamaship.smoke.machines import why_not_native
from llamaship.smoke.tools_check import check_tools


def require_free_name(project: Project) -> None:
    if TOOLS in (*project.variants, *(wheel.name for wheel in project.matrix.wheels)):
        raise InputError(f"a variant or a wheel of the matrix is named {TOOLS}; rename it")


def checked_tools(pipeline: Pipeline, variants: Sequence[Variant]) -> Checked:
    project = pipeline.project
    builder = pipeline.builder
    core = builder.core
    tools = builder.tools
    entry = Entry(
        platform=builder.platform.name,
        variant=TOOLS,
        backend=TOOLS,
        core=core.digest,
        module=tools.files[tools_file(project, builder.platform)].sha256,
        gate_rules=digest(project.model.model_dump(), folder_hashes(Path(__file__).parent, "*.py")),
    )
    records = [
        pipeline.audit_for_oldest(core, None, reuse=True),
        pipeline.audit_for_oldest(tools, entry.module, reuse=True),
    ]
    not_run = {}
    if not any(record.failures for record in records):
        outcome = _run(pipeline, entry, [variant for variant in variants if not variant.gpu])
        if isinstance(outcome, str):
            not_run[NATIVE] = outcome
        else:
            records += outcome
    verdict = Verdict(TOOLS, records, not_run, pipeline.store.folder(entry.subject))
    descriptor = describe_tools(project, core, tools, verdict.status, verdict.reason)
    return Checked(entry, verdict, contents(tools) | descriptor)


def _run(pipeline: Pipeline, entry: Entry, variants: Sequence[Variant]) -> list[Record] | str:
    project = pipeline.project
    builder = pipeline.builder
    gate = pipeline.gate
    standing = pipeline.store.standing(entry.subject)
    if standing and all(record.wrong_output or not record.failures for record in standing):
        return standing
    if reason := why_not_native(target(builder.platform)):
        return f"the runtime {reason}"
    # Another libc's probe does not open in this process.
    native = builder.platform == project.local_platform()
    name = choose(gate.host, map(candidate, variants)).cpu if native else builder.baseline.name
    if name is None:
        return "no variant of this release runs on the build machine"
    variant = project.variants[name]
    cache = builder.cache
    start = time.monotonic()
    with (
        staged(cache.root / "stages", builder.core, builder.tools, builder.module(variant)) as tree,
        cache.progress.task(f"run the tools with {name}"),
    ):
        program = tools_file(project, builder.platform)
        module = module_file(variant)
        command = [str(tree / program), "--cpu", str(tree / module)]
        results = check_tools(command, gate.real_model, project.model, tree)
    cpu = gate.host["cpu_model"] if native else "this machine"
    seconds = time.monotonic() - start
    pipeline.store.add(
        Record(
            subject=entry.subject, machine=NATIVE, cpu=cpu, seconds=seconds, results=tuple(results)
        )
    )
    return pipeline.store.standing(entry.subject)
