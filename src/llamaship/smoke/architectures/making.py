"""Runs upstream's generator, and each of its models on an unoptimised build. Once for each pin."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from llamaship.artifacts.component import module_file
from llamaship.artifacts.descriptors import roles
from llamaship.artifacts.stage import staged
from llamaship.builder.builder import Builder
from llamaship.builder.jobs import Job, plan_reference
from llamaship.cache import code_digest, digest
from llamaship.errors import ShipError
from llamaship.loader._check.trace import comparing, read_trace
from llamaship.loader._runner import run, step
from llamaship.process import compile_jobs, run_logged
from llamaship.smoke.architectures import cases, models
from llamaship.smoke.architectures.models import EVERY, Architecture, Architectures

_KIND = "architectures"
_FILE = "architectures.npz"
_GENERATOR = "tests/test-llama-archs.cpp"
_NAMES = re.compile(r'\{ *LLM_ARCH_(?!UNKNOWN|CLIP)\w+, *"([^"]+)"')
_TIME_LIMIT = 600


def _key(builder: Builder) -> str:
    return digest(builder.project.source.built_tree, code_digest(cases, models))[:16]


def reference_jobs(builder: Builder) -> Sequence[Job]:
    """What `make_architectures` will have to compile."""
    if builder.cache.has(_KIND, _key(builder)) or not (builder.source() / _GENERATOR).exists():
        return ()
    return plan_reference(builder.project, builder.baseline)


def make_architectures(builder: Builder) -> Architectures:
    """The builder's platform must be this machine's."""
    cache = builder.cache
    if not (builder.source() / _GENERATOR).exists():
        return Architectures(left_out={EVERY: f"this llama.cpp has no {_GENERATOR}"})

    def make(entry: Path) -> None:
        with staged(cache.root / "stages", *builder.reference()) as tree:
            _generate(builder, tree).save(entry / _FILE)

    try:
        return models.load(cache.entry(_KIND, _key(builder), make) / _FILE)
    except ShipError as error:
        # The other cases still say much about a commit whose test does not build with ours.
        cache.progress.note(f"The gate has no case for upstream's architectures. {error}")
        return Architectures(left_out={EVERY: f"{_GENERATOR} did not build or run"})


def _generate(builder: Builder, tree: Path) -> Architectures:
    cache = builder.cache
    runner = str(tree / roles(builder.project, builder.platform)["runner"])
    module = str(tree / module_file(builder.baseline))
    folder = tree / "models"
    folder.mkdir()
    runnable = {}
    left_out = {}
    with (
        cache.progress.task("run each architecture unoptimised") as advance,
        ThreadPoolExecutor(compile_jobs()) as pool,
    ):
        command = [str(tree / "lib" / "generator"), "-s", "1", "-o", str(folder)]
        settings = os.environ | {"GENERATOR_CPU_MODULE": module}
        run_logged("Generating the models", command, cache.log("architectures"), env=settings)
        files = sorted(folder.glob("*.gguf"))
        found = pool.map(lambda file: _reference(file, runner, module), files)
        for done, (file, outcome) in enumerate(zip(files, found, strict=True)):
            if isinstance(outcome, str):
                left_out[file.stem] = outcome.replace(f"{folder}{os.sep}", "")
            else:
                runnable[file.stem] = outcome
            advance(done, len(files))
    known = _NAMES.findall((builder.source() / "src" / "llama-arch.cpp").read_text("utf-8"))
    written = {file.stem.rpartition("-")[0] for file in files}
    left_out |= {name: "upstream's generator writes none" for name in known if name not in written}
    return Architectures(runnable, dict(sorted(left_out.items())))


def _reference(file: Path, runner: str, module: str) -> Architecture | str:
    """Or why the model cannot be a case."""
    model = models.shrink(file)
    model.write(file)
    trace = file.with_suffix(".trace")
    problems = []
    for verb in ("logits", "embed"):
        # Each of these processes is to have one CPU.
        steps = cases.steps_for(file, verb, threads=1)
        steps = [step("module", module), comparing(str(file), str(trace)), *steps]
        replies, problem = run(runner, steps, _TIME_LIMIT)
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
