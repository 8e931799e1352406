"""The gate on each GPU of this machine, from a runtime tree. It needs no project or compiler."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from llamaship.artifacts.evidence import LAVAPIPE, NATIVE, NO_REAL_MODEL, Record, Result, Subject
from llamaship.loader import LoadError
from llamaship.loader._gpu.choice import choose_gpu
from llamaship.loader._gpu.loading import libraries, opening, time_limit
from llamaship.loader._gpu.survey import Survey
from llamaship.loader._installation import Installation
from llamaship.loader._runner import launch, run, step
from llamaship.loader._runtime import why_none
from llamaship.loader._selftest.cases import GPU_TIME_LIMIT
from llamaship.loader._types import Card
from llamaship.progress import Progress
from llamaship.smoke.audio_case import audio_case
from llamaship.smoke.canaries.models import TestModels
from llamaship.smoke.execution import GpuSide, Testbed, examine, has_case
from llamaship.smoke.kernel_cases import coverage, kernel_cases
from llamaship.smoke.machines import Machine
from llamaship.smoke.real_case import real_cases
from llamaship.smoke.request import Request
from llamaship.smoke.rules import Rules
from llamaship.smoke.thresholds import CUDA, GPU

# A driver compiles kernels when they are first used, which takes lavapipe minutes for one type.
_SLOWNESS = {NATIVE: 10, LAVAPIPE: 40}


@dataclass(frozen=True)
class GpuRun:
    tree: Path
    subject: Subject
    rules: Rules
    models: TestModels
    # Without it, its cases are recorded as not run.
    real_model: Path | None
    known_limits: Mapping[str, str]
    progress: Progress
    # Searched for NVIDIA's libraries before the usual places.
    folders: Sequence[Path] = ()

    def on(
        self,
        kind: str,
        request: Request,
        setup: Sequence[bytes] = (),
        passed: Collection[str] = (),
    ) -> list[Record] | str:
        """A record for each model of card but those in `passed`, or why nothing can run."""
        try:
            testbeds = list(self._testbeds(kind, request.patience, setup))
        except LoadError as error:
            return f"on this machine it {error}"
        module = Installation(str(self.tree)).gpu_modules[self.subject.variant]
        cases = [
            *kernel_cases(self.models, CUDA if module["backend"] == "cuda" else GPU, short=False),
            audio_case(self.models, self.rules.audio, {}, GPU),
        ]
        model = self.real_model or Path()
        real = real_cases(model, self.rules.model, self.rules.model_reference, GPU)
        if self.real_model:
            cases += real
        cases = [case.within({**self.rules.known_limits, **self.known_limits}) for case in cases]
        if not has_case(cases, request, selftest=True):
            return request.no_case(kind)
        records = []
        for testbed, driver in testbeds:
            if testbed.machine.cpu in passed:
                continue
            start = time.monotonic()
            title = f"smoke {self.subject.variant} on {testbed.machine.cpu}"
            with self.progress.task(title) as advance:
                gaps: list[Result] = list(coverage(self.models, self.rules.waived_types))
                results = examine(testbed, cases, gaps, self.models.selftest, request, advance)
            if not self.real_model:
                results += [c.result(skipped=NO_REAL_MODEL) for c in real if request.wants(c.name)]
            record = Record(
                subject=self.subject,
                machine=kind,
                cpu=testbed.machine.cpu,
                driver=driver,
                seconds=time.monotonic() - start,
                results=tuple(results),
            )
            records.append(record)
        return records

    def _testbeds(
        self, kind: str, patience: float, setup: Sequence[bytes]
    ) -> Iterator[tuple[Testbed, str]]:
        """Found as the loader would find them."""
        installation = Installation(str(self.tree))
        module = installation.gpu_modules[self.subject.variant]
        runner = installation.role("runner")
        if (cpu := installation.choose().cpu) is None:
            raise LoadError(f"needs a CPU module beside it, and {why_none(installation, None)}")
        survey = Survey(runner, installation.host, time_limit() * patience, setup)
        survey.ask([module["backend"]])
        # Only hardware can make a variant `passed`, whatever the user has named.
        host = survey.host
        host["gpus"] = [
            card for card in host["gpus"] if (card.get("kind") == "software") == (kind == LAVAPIPE)
        ]
        choice = choose_gpu(host, [module], module["name"])
        if choice.gpu is None:
            raise LoadError(choice.rejected[module["name"]])
        files = libraries(survey, module, list(map(str, self.folders)))
        files.append(installation.path(module["module"]))
        served = [host["gpus"][i] for i, why in choice.reasons[choice.gpu].items() if not why]
        helper = installation.modules[cpu]
        for card in {card["name"]: card for card in reversed(served)}.values():
            # llvmpipe's name goes on with details of this machine.
            name = card["name"] if kind == NATIVE else card["name"].partition(" (")[0]
            steps = [*setup, *opening(module, card, files)]
            full_name = card["name"]
            if module["backend"] == "metal":
                name = full_name = _metal_device(runner, installation.path(helper["module"]), steps)
            side = GpuSide(Path(files[-1]), full_name, steps)
            testbed = Testbed(
                Path(runner),
                Path(installation.path(helper["module"])),
                helper["needs"],
                Machine(kind, name, {"cpu_flags": []}, launch, _SLOWNESS[kind]),
                patience,
                side,
            )
            yield testbed, _driver(card, host["cuda_driver"])


def _metal_device(runner: str, helper: str, steps: Sequence[bytes]) -> str:
    """Only the module can say. Any other failure to load is left for the gate to record."""
    outcome = run(runner, [step("module", helper), *steps, step("backends")], GPU_TIME_LIMIT)
    if "finds no device" in (outcome.problem or ""):
        raise LoadError("finds no Metal device")
    lines = [] if outcome.problem else outcome.replies[-1].decode(errors="replace").splitlines()
    name = next((line[4:] for line in lines if line.startswith("gpu ")), "Apple GPU")
    if "Paravirtual" in name:
        raise LoadError(f"finds only {name}, which cannot run ggml's matrix products")
    return name


def lavapipe_setup(prefix: Path, shader_cache: Path) -> list[bytes]:
    """The runner's steps that show it the Mesa in `prefix`, and no other Vulkan driver."""
    drivers = ":".join(map(str, prefix.glob("share/vulkan/icd.d/lvp_icd*.json")))
    return [
        step("variable", f"VK_DRIVER_FILES={drivers}"),
        step("variable", f"MESA_SHADER_CACHE_DIR={shader_cache}"),
        step("library", str(prefix / "lib" / "libvulkan.so.1")),
    ]


def _driver(card: Card, cuda: str | None) -> str:
    if "vulkan_driver" in card:
        return f"{card['name']}, Vulkan driver {card['vulkan_driver'].partition('-')[0]}"
    return f"CUDA {cuda}, compute capability {card.get('compute_capability')}" if cuda else ""
