"""Sets a GPU variant up on each card of this machine, or on Mesa's software device."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from llamaship.artifacts.evidence import LAVAPIPE, NATIVE, TRANSLATED
from llamaship.evaluator.gpu import choose_gpu
from llamaship.evaluator.records import Card, Host
from llamaship.loader import LoadError
from llamaship.loader._find.components import package_folders
from llamaship.loader._find.system import describe_system, platform_mismatch
from llamaship.loader._load.steps import Stop, step
from llamaship.smoke.runner import report_of, run
from llamaship.smoke.testbeds.execution import GPU_START_SECONDS, GpuSide, Testbed
from llamaship.smoke.testbeds.machines import Machine, Surroundings, is_translated
from llamaship.smoke.testbeds.watching import watched
from llamaship.tables.backends import BACKENDS, Backend

# A driver compiles kernels when they are first used, which takes lavapipe minutes for one type.
_SLOWNESS = {NATIVE: 10, LAVAPIPE: 40}


def gpu_testbeds(
    tree: Path, variant: str, kind: str, around: Surroundings, patience: float
) -> Iterator[Testbed]:
    """One for each model of card, found as the loader would find it."""
    if kind not in _SLOWNESS:
        raise LoadError(f"cannot run under {kind}")
    core, module = (_descriptor(tree, part) for part in ("core", f"gpu-{variant}"))
    if mismatch := platform_mismatch(describe_system(), core):
        raise LoadError(mismatch)
    backend = BACKENDS[module["backend"]]
    runner = tree / core["roles"]["runner"]
    setup = list(around.software_gpu() if kind == LAVAPIPE else ())
    if named := os.environ.get(backend.visible_devices):
        setup.append(step("variable", f"{backend.visible_devices}={named}"))
    report = _survey(runner, variant, setup, around, patience)
    # Only hardware can make a variant `passed`, whatever the user has named.
    host = report["host"]
    suitable = [c for c in host["gpus"] if (c.get("kind") == "software") == (kind == LAVAPIPE)]
    if reason := choose_gpu(host | {"gpus": suitable}, [module], variant).rejected.get(variant):
        raise LoadError(reason)
    helper = _descriptor(tree, f"cpu-{report['cpu']}")
    cpu_module = str(tree / helper["module"])
    file = tree / module["module"]
    served = [(host["gpus"][each["index"]], each["steps"]) for each in report["steps"]["cards"]]
    one_of_each = {card["name"]: (card, how) for card, how in reversed(served) if card in suitable}
    translated = kind == NATIVE and is_translated(runner, host)
    for card, opening in one_of_each.values():
        steps = [*setup, *map(os.fsencode, opening)]
        name = card["name"]
        if not backend.names_its_cards:
            name = _ask_for_name(str(runner), [step("module", cpu_module), *steps], str(file), name)
        for mark, why in backend.unfit_devices.items():
            if mark in name:
                raise LoadError(f"finds only {name}, which {why}")
        # llvmpipe's name goes on with details of this machine.
        label = name if kind == NATIVE else name.partition(" (")[0]
        machine = TRANSLATED if translated else kind
        yield Testbed(
            runner=runner,
            module=Path(cpu_module),
            needs=helper["needs"],
            machine=Machine(machine, label, {"cpu_flags": []}, watched, _SLOWNESS[kind]),
            gpu=GpuSide(file, backend.name, name, _driver(backend, host, card), steps),
        )


def _descriptor(tree: Path, part: str) -> Any:
    return json.loads((tree / "components" / f"{part}.json").read_bytes())


def _survey(
    runner: Path, variant: str, setup: Sequence[bytes], around: Surroundings, patience: float
) -> dict[str, Any]:
    try:
        report = report_of(
            runner,
            GPU_START_SECONDS * patience,
            action="choose",
            gpu=variant,
            steps=True,
            setup=list(map(os.fsdecode, setup)),
            patience=patience,
            library_folders=list(map(str, around.library_folders)),
            packages=package_folders(),
            toolkits=[sys.prefix],
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LoadError(f"cannot look for a GPU: {error}") from None
    if report["error"]:
        raise LoadError(report["error"])
    if not report["cpu"]:
        raise LoadError("needs a CPU module beside it, and none of the release's runs here")
    return report


def _ask_for_name(runner: str, steps: Sequence[bytes], module: str, usual: str) -> str:
    """Only the module can say. The gate records a crash on real hardware, or a bad file."""
    opened = [*steps[:-1], step("library", module)]
    replies, problem = run(runner, [*opened, steps[-1], step("backends")], GPU_START_SECONDS)
    if problem and problem.stop is Stop.REFUSED and len(replies) == len(opened):
        raise LoadError(f"finds no {usual}")
    if problem and len(replies) >= len(opened) and _is_virtual_mac():
        raise LoadError("finds only a virtual Mac's GPU, which does not start")
    lines = [] if problem else replies[-1].decode(errors="replace").splitlines()
    return next((line[4:] for line in lines if line.startswith("gpu ")), usual)


def _is_virtual_mac() -> bool:
    if not (sysctl := shutil.which("sysctl") or shutil.which("/usr/sbin/sysctl")):
        return False
    done = subprocess.run([sysctl, "-n", "kern.hv_vmm_present"], capture_output=True, check=False)
    return done.stdout.strip() == b"1"


def _driver(backend: Backend, host: Host, card: Card) -> str:
    if own := card.get(f"{backend.name}_driver"):
        return f"{card['name']}, {backend.title} driver {str(own).partition('-')[0]}"
    cuda = host["cuda_driver"]
    return f"CUDA {cuda}, compute capability {card.get('compute_capability')}" if cuda else ""


def lavapipe_setup(prefix: Path, shader_cache: Path) -> list[bytes]:
    """The runner's steps that show it the Mesa in `prefix`, and no other Vulkan driver."""
    drivers = ":".join(map(str, prefix.glob("share/vulkan/icd.d/lvp_icd*.json")))
    return [
        step("variable", f"VK_DRIVER_FILES={drivers}"),
        step("variable", f"MESA_SHADER_CACHE_DIR={shader_cache}"),
        step("library", str(prefix / "lib" / "libvulkan.so.1")),
    ]
