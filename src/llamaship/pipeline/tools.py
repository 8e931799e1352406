"""Builds, audits and runs the tools, and gives them a status as if they were a variant."""

import time
from collections.abc import Sequence

from llamaship.artifacts.component import module_file, tools_file
from llamaship.artifacts.descriptors import candidate, describe_tools, roles, target
from llamaship.artifacts.evidence import NATIVE, TRANSLATED, Record
from llamaship.artifacts.manifest import Entry
from llamaship.artifacts.stage import contents, staged
from llamaship.artifacts.status import Expected, judge
from llamaship.cache import code_digest, digest
from llamaship.config.project import Project
from llamaship.config.variants import TOOLS, Variant
from llamaship.errors import InputError
from llamaship.evaluator.cpu import choose
from llamaship.package.release import Checked
from llamaship.pipeline.steps import Pipeline
from llamaship.smoke.cases import tools as tools_check
from llamaship.smoke.cases.case import short_digest
from llamaship.smoke.testbeds.machines import is_translated, why_not_native


def require_free_name(project: Project) -> None:
    if TOOLS in project.variants:
        raise InputError(f"a variant of the matrix is named {TOOLS}; rename it")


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
        gate_rules=digest(project.model.model_dump(), code_digest(tools_check)),
    )
    policy = pipeline.policy_for_oldest(project.tools_recipe(builder.platform))
    verdict = pipeline.audit_with_core(tools, entry.module, policy, reuse=True)
    if verdict.status != "failed":
        expected = Expected(entry.subject)
        why_not = None
        if judge(pipeline.store.about(entry.subject), expected).status != "passed":
            why_not = _run(pipeline, entry, [variant for variant in variants if not variant.gpu])
        not_run = {NATIVE: why_not} if why_not else {}
        verdict = judge(pipeline.store.about(entry.subject), expected, not_run)
    descriptor = describe_tools(project, core, tools, verdict.status, verdict.reason)
    return Checked(entry, verdict, contents(tools) | descriptor)


def _run(pipeline: Pipeline, entry: Entry, variants: Sequence[Variant]) -> str | None:
    """Adds a record, or returns why the tools cannot run here."""
    project = pipeline.project
    builder = pipeline.builder
    gate = pipeline.gate
    if reason := why_not_native(target(builder.platform)):
        return f"the runtime {reason}"
    native = builder.platform == project.local_platform()
    name = choose(gate.host, map(candidate, variants)).cpu if native else builder.baseline.name
    if name is None:
        return "no variant of this release runs on the build machine"
    variant = project.variants[name]
    components = builder.core, builder.tools, builder.module(variant)
    start = time.monotonic()
    with (
        staged(builder.cache.root / "stages", *components) as tree,
        builder.cache.progress.task(f"run the tools with {name}"),
    ):
        program = tree / tools_file(project, builder.platform)
        command = [str(program), "--cpu", str(tree / module_file(variant))]
        results = tools_check.check_tools(command, gate.materials.real_model, project.model, tree)
        runner = tree / roles(project, builder.platform)["runner"]
        translated = is_translated(runner, gate.host if native else {})
    basis = short_digest(project.model.model_dump())
    record = Record(
        subject=entry.subject,
        machine=TRANSLATED if translated else NATIVE,
        cpu=gate.host["cpu_model"] if native else "this machine",
        seconds=time.monotonic() - start,
        results=tuple(result.model_copy(update={"basis": basis}) for result in results),
    )
    pipeline.store.add(record)
    return None
