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
from llamaship.smoke.execution import Testbed
from llamaship.source import built_in_pin

_KIND = "architectures"
_FILE = "architectures.npz"
_NAMES = re.compile(r'\{ *LLM_ARCH_(?!UNKNOWN|CLIP)\w+, *"([^"]+)"')
_TIME_LIMIT = 20


def _key(builder: Builder) -> str:
    # Another llamaship's built-in pin lends other models.
    lender = None
    if not builder.uses_test(GENERATOR):
        is_waived = GENERATOR in builder.project.matrix.gate.waived_tests
        lender = is_waived, built_in_pin().built_tree, code_digest(borrowing)
    return digest(builder.project.source.built_tree, lender, code_digest(cases, models))[:16]


def has_architectures(builder: Builder) -> bool:
    """Whether `make_architectures` will find them in the cache."""
    return builder.cache.has(_KIND, _key(builder))


def make_architectures(builder: Builder) -> Architectures:
    """The builder's platform must be this machine's."""

    def make(entry: Path) -> None:
        borrowed = None if builder.uses_test(GENERATOR) else _built_in_models(builder)
        with plain_testbed(builder) as testbed:
            _run_all(builder, testbed, borrowed).save(entry / _FILE)

    return models.load(builder.cache.entry(_KIND, _key(builder), make) / _FILE)


def _built_in_models(builder: Builder) -> dict[str, Model]:
    """For a tree that has no generator: those of the architectures that it knows."""
    lender = Builder(load_project(DEFAULTS / MATRIX_FILE).for_platform(), builder.cache)
    if GENERATOR in builder.project.matrix.gate.waived_tests or not lender.uses_test(GENERATOR):
        return {}
    known = _architectures_in(builder)
    lent = make_architectures(lender).runnable.items()
    return {name: one.model for name, one in lent if _architecture_of(name) in known}


def _architectures_in(builder: Builder) -> list[str]:
    return _NAMES.findall((builder.source() / "src" / "llama-arch.cpp").read_text("utf-8"))


def _architecture_of(model: str) -> str:
    return model.rpartition("-")[0]


def _generate(builder: Builder, testbed: Testbed, folder: Path) -> list[str]:
    command = [str(testbed.runner.with_name("generator")), "-s", "1", "-o", str(folder)]
    settings = os.environ | {"GENERATOR_CPU_MODULE": str(testbed.module)}
    with waivable(GENERATOR):
        run_logged("Generating the models", command, builder.cache.log(_KIND), env=settings)
        if not (names := sorted(file.stem for file in folder.glob("*.gguf"))):
            raise ShipError("Generating the models failed: none was written")
    return names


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

    runnable = {}
    left_out = {}
    with (
        builder.cache.progress.task("run each architecture unoptimised") as advance,
        ThreadPoolExecutor(compile_jobs()) as pool,
    ):
        names = _generate(builder, testbed, folder) if borrowed is None else list(borrowed)
        found = pool.map(reference, names)
        for done, (name, outcome) in enumerate(zip(names, found, strict=True)):
            if isinstance(outcome, str):
                left_out[name] = outcome.replace(f"{folder}{os.sep}", "")
            else:
                runnable[name] = outcome
            advance(done, len(names))
    if names and not runnable:
        with waivable(GENERATOR):
            raise ShipError(f"No architecture's model runs. For {names[0]}, {left_out[names[0]]}")
    whose = "upstream's" if borrowed is None else "the built-in pin's"
    without = set(_architectures_in(builder)) - set(map(_architecture_of, names))
    left_out |= dict.fromkeys(without, f"{whose} generator writes none")
    return Architectures(runnable, dict(sorted(left_out.items())))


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
