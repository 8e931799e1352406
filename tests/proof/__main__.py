import argparse
import itertools
import math
import re
import sys
from pathlib import Path
from unittest import mock

import gguf

from llamaship.artifacts.component import module_file
from llamaship.artifacts.descriptors import candidate, roles
from llamaship.artifacts.evidence import NATIVE
from llamaship.artifacts.stage import staged
from llamaship.builder.builder import Builder
from llamaship.cache import Cache, digest
from llamaship.cli.terminal import TerminalProgress
from llamaship.config.project import load_project
from llamaship.evaluator.cpu import rejection
from llamaship.loader._load.steps import open_steps, step, token_bytes
from llamaship.smoke.cases.real import MODEL_REFERENCE, ModelReference
from llamaship.smoke.cases.real_model import convert
from llamaship.smoke.cases.references import read_reference
from llamaship.smoke.gate import Gate
from llamaship.smoke.request import Request
from llamaship.smoke.runner import run
from llamaship.smoke.thresholds import for_gpu
from llamaship.tables.backends import BACKENDS
from proof.faults import BY_NAME
from proof.instructions import catch_random_faults
from proof.planting import from_other_commit, plant

OTHER = "other-commit"
RANDOM_TARGET = 0.95
# Naming all cases runs the whole gate, and keeps these runs out of the evidence.
WHOLE_GATE = Request(machines=(NATIVE,), only="*")

builder = Builder(load_project(Path("build_matrix.yaml")), Cache.of_user(TerminalProgress()))
project, avx2 = builder.project, builder.project.variants["avx2"]


def greedy(core, module):
    """The usual smoke test: 32 greedy tokens from a Q4_0 model."""
    folder = builder.cache.entry(
        "greedy",
        digest(project.model.files)[:16],
        lambda to: convert(project.model, to / "model.gguf", gguf.GGMLQuantizationType.Q4_0),
    )
    prompt = read_reference(project.pins / MODEL_REFERENCE, ModelReference).prompt_tokens
    with staged(builder.cache.root / "stages", core, module) as tree:
        steps = [
            step("module", str(tree / module_file(avx2))),
            *open_steps(str(folder / "model.gguf"), context=256),
            step("generate", token_bytes(prompt), 32),
        ]
        outcome = run(str(tree / roles(project, project.platform)["runner"]), steps, 60)
    return outcome.problem or outcome.replies[-1]


def share(result):
    return math.inf if result.error is None else result.error / result.threshold


def how_caught(record):
    if not record.failures:
        return "MISSED"
    measured = [result for result in record.failures if result.error]
    worst = max(measured, key=share, default=record.failures[0])
    if measured:
        times = f"{share(worst):.1f}" if share(worst) < 10 else f"{share(worst):,.0f}"
        how = f"{worst.metric} {times}x its threshold"
    else:
        known = re.search(r"built from [^,]*|NaN|hung|crashed", worst.problem)
        how = (known[0] if known else worst.problem)[:30]
    return f"`{worst.case.partition('/')[0]}`: {how}"


def share_as(backend, gate, module, on_cpu):
    """Under a GPU's thresholds, in the test model that caught the fault most clearly."""
    measured = [result for result in on_cpu.failures if result.threshold]
    if on_cpu.failures and not measured:
        return math.inf
    model = max(measured, key=share).case.partition("/")[0] if measured else "*"
    with mock.patch("llamaship.smoke.run.CPU", for_gpu(backend)):
        (record,) = gate.judge(avx2, module, Request(machines=(NATIVE,), only=f"{model}*")).records
    return max(share(result) for result in record.results if result.threshold)


def catch_faults(names):
    good = builder.core, builder.module(avx2)
    closest = dict.fromkeys(BACKENDS, (math.inf, "none"))
    expected = greedy(*good)
    assert isinstance(expected, bytes), expected
    assert greedy(*good) == expected, "the greedy sample does not repeat"
    print("The greedy sample:", expected.replace(b"\0", b"").decode(), file=sys.stderr)
    rows, caught, caught_by_greedy = [], 0, 0
    for name in names:
        if name == OTHER:
            what, parts = (
                "a module from another commit",
                (good[0], from_other_commit(builder, avx2)),
            )
        else:
            fault = BY_NAME[name]
            faulty = plant(builder, avx2, fault)
            what, parts = fault.what, (faulty, good[1]) if fault.in_core else (good[0], faulty)
        gate = Gate(builder, parts[0])
        (record,) = gate.judge(avx2, parts[1], WHOLE_GATE).records
        for backend in BACKENDS:
            closest[backend] = min(
                closest[backend], (share_as(backend, gate, parts[1], record), name)
            )
        differs = greedy(*parts) != expected
        caught, caught_by_greedy = caught + bool(record.failures), caught_by_greedy + differs
        rows.append(f"| {what} | {how_caught(record)} | {'caught' if differs else 'missed'} |")
        print(f"{name} {rows[-1]}", file=sys.stderr)
    print("| Fault | The gate | 32 greedy tokens |\n|---|---|---|", *rows, sep="\n")
    print(f"\nOf {len(names)} faults the gate caught {caught}, a greedy sample {caught_by_greedy}.")
    for backend, (times, name) in closest.items():
        print(f"Under the thresholds for {backend}, the closest is {name}, at {times:.1f} times.")
    return caught == len(names) and min(closest.values())[0] > 1


def pass_good_modules(runs):
    gate = Gate(builder)
    variants = [v for v in project.select(every=True) if not rejection(gate.host, candidate(v))]
    alarms, noise = 0, {}
    for variant in itertools.islice(itertools.cycle(variants), runs):
        (record,) = gate.judge(variant, builder.module(variant), WHOLE_GATE).records
        alarms += bool(record.failures)
        for result in record.failures:
            print(f"ALARM {variant.name} {result.case}: {result.problem}")
        for result in (result for result in record.results if result.threshold):
            key = result.metric, result.threshold
            noise[key] = max(noise.get(key, 0), share(result))
    print("\n| Metric | Threshold | Worst noise | Margin |\n|---|---|---|---|")
    for (metric, threshold), worst in sorted(noise.items()):
        print(f"| {metric} | {threshold:.1e} | {worst * threshold:.1e} | {1 / worst:.1f}x |")
    print(f"\n{runs} runs of {', '.join(v.name for v in variants)} raised {alarms} alarms.")
    return alarms == 0


def catch_random(count, seed):
    host = Gate(builder).host
    shares = []
    for variant in (avx2, project.variants["avx512"]):
        if reason := rejection(host, candidate(variant)):
            print(f"\nNot run: {variant.name} {reason}.")
        else:
            shares.append(catch_random_faults(builder, variant, count, seed))
    return min(shares) >= RANDOM_TARGET


parser = argparse.ArgumentParser("nox -s mutants --")
parser.add_argument("--only", choices=["planted", "random", "good"], help="default: all three")
parser.add_argument("--fault", action="append", choices=[*BY_NAME, OTHER], help="default: all")
parser.add_argument("--count", type=int, default=300, help="of the random faults")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--runs", type=int, default=20, help="of the good modules")
options = parser.parse_args()
parts = {
    "planted": lambda: catch_faults(options.fault or [*BY_NAME, OTHER]),
    "random": lambda: catch_random(options.count, options.seed),
    "good": lambda: pass_good_modules(options.runs),
}
results = [part() for name, part in parts.items() if options.only in (None, name)]
sys.exit(0 if all(results) else 1)
