"""Sets a GPU variant up on each card of this machine, or on Mesa's software device."""

import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from llamaship.artifacts.evidence import LAVAPIPE, NATIVE, TRANSLATED
from llamaship.loader import LoadError
from llamaship.loader._gpu.backends import BACKENDS, Backend
from llamaship.loader._gpu.choice import choose_gpu
from llamaship.loader._gpu.loading import libraries, opening, time_limit
from llamaship.loader._gpu.survey import Survey
from llamaship.loader._installation import Installation
from llamaship.loader._runner import Stop, run, step
from llamaship.loader._runtime import why_none
from llamaship.loader._selftest.cases import GPU_TIME_LIMIT
from llamaship.loader._types import Card, Host
from llamaship.smoke.execution import GpuSide, Testbed
from llamaship.smoke.machines import Machine, Surroundings, is_translated
from llamaship.smoke.watching import watched

# A driver compiles kernels when they are first used, which takes lavapipe minutes for one type.
_SLOWNESS = {NATIVE: 10, LAVAPIPE: 40}


def gpu_testbeds(
    tree: Path, variant: str, kind: str, around: Surroundings, patience: float
) -> Iterator[Testbed]:
    """One for each model of card, found as the loader would find it."""
    if kind not in _SLOWNESS:
        raise LoadError(f"cannot run under {kind}")
    installation = Installation(str(tree))
    module = installation.gpu_modules[variant]
    backend = BACKENDS[module["backend"]]
    runner = installation.role("runner")
    if (cpu := installation.choose().cpu) is None:
        raise LoadError(f"needs a CPU module beside it, and {why_none(installation, None)}")
    helper = installation.modules[cpu]
    setup = around.software_gpu() if kind == LAVAPIPE else ()
    survey = Survey(runner, installation.core, installation.host, time_limit() * patience, setup)
    survey.ask([backend.name])
    # Only hardware can make a variant `passed`, whatever the user has named.
    host = survey.host
    host["gpus"] = [c for c in host["gpus"] if (c.get("kind") == "software") == (kind == LAVAPIPE)]
    choice = choose_gpu(host, [module], variant)
    if choice.gpu is None:
        raise LoadError(choice.rejected[variant])
    files = libraries(survey, module, str(tree / "lib"), list(map(str, around.library_folders)))
    files.append(installation.path(module["module"]))
    served = [host["gpus"][i] for i, why in choice.reasons[variant].items() if not why]
    translated = kind == NATIVE and is_translated(Path(runner), host)
    for card in {card["name"]: card for card in reversed(served)}.values():
        steps = [*setup, *opening(module, card, files)]
        cpu_module = installation.path(helper["module"])
        name = card["name"]
        if not backend.names_its_cards:
            name = _ask_for_name(runner, [step("module", cpu_module), *steps], files[-1], name)
        for mark, why in backend.unfit_devices.items():
            if mark in name:
                raise LoadError(f"finds only {name}, which {why}")
        # llvmpipe's name goes on with details of this machine.
        label = name if kind == NATIVE else name.partition(" (")[0]
        machine = TRANSLATED if translated else kind
        yield Testbed(
            runner=Path(runner),
            module=Path(cpu_module),
            needs=helper["needs"],
            machine=Machine(machine, label, {"cpu_flags": []}, watched, _SLOWNESS[kind]),
            gpu=GpuSide(Path(files[-1]), backend.name, name, _driver(backend, host, card), steps),
        )


def _ask_for_name(runner: str, steps: Sequence[bytes], module: str, usual: str) -> str:
    """Only the module can say. The gate records a crash on real hardware, or a bad file."""
    opened = [*steps[:-1], step("library", module)]
    replies, problem = run(runner, [*opened, steps[-1], step("backends")], GPU_TIME_LIMIT)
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
    if own := card.get(backend.driver_key):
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
