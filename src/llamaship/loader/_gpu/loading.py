"""Takes a GPU into use: ask the drivers, choose, test each card in a child process, then load."""

from __future__ import annotations

import contextlib
import ctypes
import os
from collections.abc import Callable, Iterator, Sequence

from .._choice import say
from .._errors import LoadError
from .._installation import PREFIX, Installation, forced, seconds_in
from .._installing import offer
from .._libraries import open_library
from .._runner import step
from .._selftest import verdicts as _verdicts
from .._selftest.cases import run_selftest
from .._selftest.outcome import Verdict
from .advice import advice
from .backends import BACKENDS, SOFTWARE_TYPES, SOFTWARE_VARIABLES
from .choice import EVERY_CARD, GpuChoice, Unmet, choose_gpu
from .libraries import find_libraries
from .survey import TIME_LIMIT, Survey

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._types import Card, Failures, GpuModule


class Gpus:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self.modules = installation.gpu_modules
        self.forced = forced("GPU")
        self.survey = Survey(
            installation.role("runner"), installation.core, installation.host, time_limit()
        )
        self.failed: Failures = {
            name: {EVERY_CARD: say("other_core")}
            for name, module in self.modules.items()
            if module["core"] != installation.core["core"]
        }
        # By a weight type that the cards in use get wrong: what the self-test found.
        self.withheld: dict[str, str] = {}

    def choose(self) -> GpuChoice:
        if self.forced != "none":
            wanted = [
                m for m in self.modules.values() if self.forced in (None, "require", m["name"])
            ]
            self.survey.ask({module["backend"] for module in wanted})
        return choose_gpu(self.survey.host, self.modules.values(), self.forced, self.failed)

    def cards(self, choice: GpuChoice) -> list[Card]:
        return [self.survey.host["gpus"][index] for index in choice.cards]

    def advice(self) -> str | None:
        offered = self._installation.gpu_offers
        choice = self.choose()
        host = self.survey.host
        unlisted = {"nvidia"} & set(host["gpu_signs"]) - {card["vendor"] for card in host["gpus"]}
        if self.forced != "none" and (unlisted or not choice.gpu):
            # The cure may be a variant for another driver.
            self.survey.ask({candidate["backend"] for candidate in offered})
        installed = list(self.modules.values())
        return advice(self.survey.host, installed, offered, self.forced, self.failed)

    def load(self, shim: ctypes.CDLL, cpu: str, mode: int) -> GpuChoice:
        def register(module: GpuModule, cards: list[Card]) -> None:
            self._register(shim, module, cards, mode)

        choice = self.settle(cpu, register)
        for name, reason in self.withheld.items():
            shim.lrt_private_withhold(name.encode(), reason.encode())
        return choice

    def settle(
        self, cpu: str, register: Callable[[GpuModule, list[Card]], None] = lambda *_: None
    ) -> GpuChoice:
        """The first choice that passes its self-tests. Notes in `failed` what was tried in vain."""
        while (choice := self.choose()).gpu:
            module = self.modules[choice.gpu]
            objections = {}
            withheld: dict[str, str] = {}
            try:
                for index, card in zip(choice.cards, self.cards(choice), strict=True):
                    found = _verdicts.objection(self.trial(module, card, cpu))
                    if found and found.types:
                        withheld |= dict.fromkeys(found.types, f"{choice.gpu} {found.problem}")
                    elif found:
                        objections[str(index)] = (
                            found.problem if found.conclusive else Unmet(found.problem)
                        )
                if not objections:
                    register(module, self.cards(choice))
                    self.withheld = withheld
                    return choice
            except LoadError as error:
                objections[EVERY_CARD] = Unmet(error)
            except OSError as error:
                objections[EVERY_CARD] = say("did_not_load", problem=error)
            self.failed.setdefault(choice.gpu, {}).update(objections)
        if self.forced not in (None, "none"):
            raise LoadError(self.why_none())
        return choice

    def why_none(self) -> str:
        rejected = self.choose().rejected
        cure = self.advice()
        if self.forced not in ("require", *self.modules):
            installed = ", ".join(self.modules) or "no GPU variant"
            extras = [c["extra"] for c in self._installation.gpu_offers if c["name"] == self.forced]
            cure = f"Install {offer(extras[0])}." if extras else "It may also be none or require."
            return f"{PREFIX}_GPU is {self.forced}, but this runtime has {installed}. {cure}"
        reasons = [f"{n} {why}." for n, why in rejected.items() if self.forced in ("require", n)]
        cause = cure or " ".join(reasons) or "This runtime has no GPU variant installed."
        return f"{PREFIX}_GPU is {self.forced}, but no GPU can be used. {cause}"

    def libraries(self, module: GpuModule) -> list[str]:
        own = os.path.dirname(self._installation.path(module["module"]))
        return libraries(self.survey, module, own)

    def opening(self, module: GpuModule, card: Card) -> list[bytes]:
        """The runner's steps that load the module as this process would."""
        variables = [step("variable", text) for text in _switches()]
        return [*variables, *opening(module, card, self._files(module))]

    def _files(self, module: GpuModule) -> list[str]:
        return [*self.libraries(module), self._installation.path(module["module"])]

    def trial(self, module: GpuModule, card: Card, cpu: str) -> _verdicts.Trial:
        installation = self._installation
        files = self._files(module)
        backend = BACKENDS[module["backend"]]

        def run(seconds: float) -> Verdict:
            runner = installation.role("runner")
            data = installation.role("selftest")
            helper = installation.path(installation.modules[cpu]["module"])
            only = SOFTWARE_TYPES if card.get("kind") == "software" else ()
            return run_selftest(runner, helper, data, seconds, self.opening(module, card), only)

        # Hashing a gigabyte at each import would take seconds; sizes and times stand in.
        stamps = [(os.path.realpath(f), os.stat(f).st_size, os.stat(f).st_mtime_ns) for f in files]
        cuda = self.survey.host["cuda_driver"], card.get("compute_capability")
        driver = card.get(backend.driver_key, cuda)
        what = [card["name"], card.get("uuid"), driver]
        if system := self.survey.host.get("system_release"):
            what.append(system)
        identity = [installation.core["core"], module["files"], stamps, what, _switches()]
        tested = installation.tested_files(installation.modules[cpu]["module"])
        return _verdicts.Trial(installation, module["name"], identity, tested, run, card["name"])

    def _register(self, shim: ctypes.CDLL, module: GpuModule, cards: list[Card], mode: int) -> None:
        path = self._installation.path(module["module"])
        for library in self.libraries(module):
            ctypes.CDLL(library)
        open_library(path, mode)
        devices, variables = selection(module, cards)
        # These stay: ggml reads them when a device is first used.
        os.environ.update(workarounds(cards))
        with _environment(variables):
            indices = (ctypes.c_int32 * len(devices))(*devices)
            status = shim.lrt_load_gpu_module(
                os.fsencode(path), indices, ctypes.c_int64(len(devices))
            )
        if status != 0:
            raise OSError(os.fsdecode(shim.lrt_last_error()))


def _switches() -> list[str]:
    """ggml's switches for working round a driver's faults must reach the runner too."""
    prefixes = tuple(row.switches for row in BACKENDS.values())
    return [
        f"{name}={value}"
        for name, value in sorted(os.environ.items())
        if name.startswith(prefixes) and not name.endswith("_DEVICES")
    ]


def libraries(survey: Survey, module: GpuModule, own: str, first: Sequence[str] = ()) -> list[str]:
    """What must be open before the module is, the driver first. `own` is its folder."""
    found = find_libraries(module["libraries"], own, first) if module["libraries"] else {}
    if missing := [name for name, path in found.items() if not path]:
        extra = offer(module["extra"])
        raise LoadError(say("lacks_libraries", libraries=", ".join(missing), extra=extra))
    return list(filter(None, [survey.libraries.get(module["backend"]), *found.values()]))


def opening(module: GpuModule, card: Card, files: Sequence[str]) -> list[bytes]:
    """The runner's steps that load the last of the files, the module, for that card alone."""
    (device,), variables = selection(module, [card])
    variables |= workarounds([card])
    return [
        *(step("variable", f"{name}={value}") for name, value in variables.items()),
        *(step("library", path) for path in files[:-1]),
        step("gpu", files[-1], device),
    ]


def selection(module: GpuModule, cards: Sequence[Card]) -> tuple[list[int], dict[str, str]]:
    """The module's own indices of the cards, and what it must find in the environment."""
    backend = BACKENDS[module["backend"]]
    indices = [int(str(card.get(backend.index_key, 0))) for card in cards]
    if backend.visible_devices:
        return list(range(len(cards))), {backend.visible_devices: ",".join(map(str, indices))}
    return indices, {}


def workarounds(cards: Sequence[Card]) -> dict[str, str]:
    software = any(card.get("kind") == "software" for card in cards)
    return SOFTWARE_VARIABLES if software else {}


@contextlib.contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def time_limit() -> float:
    """For a driver to list its cards."""
    return seconds_in("GPU_TIMEOUT", "bad_timeout") or TIME_LIMIT
