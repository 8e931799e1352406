"""Runs upstream's generator, and each of its models on an unoptimised build. Once for each pin."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from llamaship.builder.builder import Builder, waivable
from llamaship.builder.tree.features import GENERATOR
from llamaship.cache import code_digest, digest
from llamaship.config.defaults import DEFAULTS, MATRIX_FILE
from llamaship.config.project import load_project
from llamaship.errors import ShipError
from llamaship.loader._check.trace import comparing, read_trace
from llamaship.process import compile_jobs, run_logged
from llamaship.smoke.architectures import borrowing, cases, models
from llamaship.smoke.architectures.models import Architecture, Architectures, Model
from llamaship.smoke.commit.plain import plain_testbed
from llamaship.smoke.testbeds.execution import Testbed
from llamaship.source import built_in_pin

_KIND = "architectures"
_FILE = "architectures.npz"
_NAMES = re.compile(r'\{ *LLM_ARCH_(?!UNKNOWN|CLIP)\w+, *"([^"]+)"')
_TIME_LIMIT = 20


def _key(builder: Builder, borrowed: bool) -> str:
    # Another llamaship's built-in pin lends other models.
    lender = None
    if borrowed:
        lender = _is_waived(builder), built_in_pin().built_tree, code_digest(borrowing)
    return digest(builder.project.source.built_tree, lender, code_digest(cases, models))[:16]


def _is_waived(builder: Builder) -> bool:
    return GENERATOR in builder.project.matrix.gate.waived_tests


def has_architectures(builder: Builder) -> bool:
    """Whether the cache has those that `make_architectures` will try first."""
    return builder.cache.has(_KIND, _key(builder, borrowed=not builder.uses_test(GENERATOR)))


def make_architectures(builder: Builder) -> Architectures:
    """The builder's platform must be this machine's."""
    found = _made(builder, borrowed=False) if builder.uses_test(GENERATOR) else None
    # A binding's patch to the loading of models can break the generator for most of them.
    if not found or len(found.runnable) < len(found.left_out):
        lent = _made(builder, borrowed=True)
        found = found if found and len(found.runnable) >= len(lent.runnable) else lent
    if not found.runnable and not _is_waived(builder):
        logs = builder.cache.root / "logs" / _KIND
        with waivable(GENERATOR):
            raise ShipError(f"No architecture has a model that runs. Any logs are in {logs}")
    return found


def _made(builder: Builder, borrowed: bool) -> Architectures:
    def make(entry: Path) -> None:
        lent = _built_in_models(builder) if borrowed else None
        with plain_testbed(builder) as testbed:
            _run_all(builder, testbed, lent).save(entry / _FILE)

    return models.load(builder.cache.entry(_KIND, _key(builder, borrowed), make) / _FILE)


def _built_in_models(builder: Builder) -> dict[str, Model]:
    """Those of the architectures that the builder's tree knows."""
    lender = Builder(load_project(DEFAULTS / MATRIX_FILE).for_platform(), builder.cache)
    if _is_waived(builder) or not lender.uses_test(GENERATOR):
        return {}
    known = _architectures_in(builder)
    lent = _made(lender, borrowed=False).runnable.items()
    return {name: one.model for name, one in lent if _architecture_of(name) in known}


def _architectures_in(builder: Builder) -> list[str]:
    return _NAMES.findall((builder.source() / "src" / "llama-arch.cpp").read_text("utf-8"))


def _architecture_of(model: str) -> str:
    return model.rpartition("-")[0]


def _generate(builder: Builder, testbed: Testbed, folder: Path, architecture: str) -> str | None:
    """Returns why it wrote nothing, if it failed. Some commits end at the first that fails."""
    command = [str(testbed.runner.with_name("generator")), "-a", architecture, "-s", "1"]
    settings = os.environ | {"GENERATOR_CPU_MODULE": str(testbed.module)}
    log = builder.cache.log(f"{_KIND}/{architecture}")
    try:
        run_logged("Generating", [*command, "-o", folder], log, env=settings)
    except ShipError:
        return "upstream's generator fails on it"
    return None


def _run_all(
    builder: Builder, testbed: Testbed, borrowed: dict[str, Model] | None
) -> Architectures:
    folder = testbed.runner.parent / "models"
    folder.mkdir()

    def reference(name: str) -> Architecture | str:
        file = folder / f"{name}.gguf"
        outcome: Architecture | str = "it has no form to try"
        for model in borrowing.fitted(borrowed[name], file) if borrowed else [models.shrink(file)]:
            model.write(file)
            outcome = _reference(model, file, testbed)
            if isinstance(outcome, Architecture):
                break
        file.unlink()
        return outcome

    def outcomes_of(architecture: str) -> dict[str, Architecture | str]:
        if borrowed is None:
            problem = _generate(builder, testbed, folder, architecture)
            names = [file.stem for file in folder.glob(f"{architecture}-*.gguf")]
            problem = problem or "upstream's generator writes none"
        else:
            names = list(borrowed)
            problem = "the built-in pin's generator writes none"
        own = sorted(name for name in names if _architecture_of(name) == architecture)
        return {name: reference(name) for name in own} or {architecture: problem}

    known = _architectures_in(builder)
    outcomes: dict[str, Architecture | str] = {}
    with (
        builder.cache.progress.task("run each architecture unoptimised") as advance,
        ThreadPoolExecutor(compile_jobs()) as pool,
    ):
        for done, found in enumerate(pool.map(outcomes_of, known)):
            outcomes |= found
            advance(done, len(known))
    runnable = {name: one for name, one in sorted(outcomes.items()) if not isinstance(one, str)}
    left_out = {
        name: why.replace(f"{folder}{os.sep}", "")
        for name, why in sorted(outcomes.items())
        if isinstance(why, str)
    }
    return Architectures(runnable, left_out)


def _reference(model: Model, file: Path, testbed: Testbed) -> Architecture | str:
    """Or why the model cannot be a case."""
    trace = file.with_suffix(".trace")
    problems = []
    for verb in ("logits", "embed"):
        # Each of these processes is to have one CPU.
        steps = cases.steps_for(file, verb, threads=1)
        steps = [comparing(str(file), str(trace)), *steps]
        (replies, problem), _ = testbed.run(steps, _TIME_LIMIT)
        if problem and problem.circumstantial:
            raise ShipError(f"running {file.name} {problem}")
        if problem:
            problems.append(f"the unoptimised build {problem}")
            continue
        expected = np.concatenate(cases.outputs(replies, verb))
        if np.isfinite(expected).all() and expected.any(axis=-1).all():
            nodes = read_trace(trace.read_bytes())
            operations = sorted({f"{node.operation} {node.form}" for node in nodes})
            return Architecture(model, verb, expected, operations)
        problems.append("the unoptimised build gives NaN or zeros")
    return problems[0]
