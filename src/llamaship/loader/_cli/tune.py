"""`tune`: what is timed, what is printed, and what is kept."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable
from typing import Any

from .._errors import InferenceError, LoadError, UsageError
from .._messages.terminal import say
from .._model.files import model_file
from .._release import NAME
from .._tuning.load import is_busy
from .._tuning.model import write_model
from .._tuning.stored import store_tunings, tunings
from .._tuning.timing import Rounds, Setting, Speed, fastest, race, time_once, typical
from .examined import Examined

# A process that is stopped at this time has ended before 30 s are over.
_SECONDS = 26
_MOST_MODULES = 6
# One disturbed round moves no median.
_MOST_BUSY_ROUNDS = 1


def tune(model: str | None, *, reset: bool) -> int:
    # A download takes none of the time.
    model = model and os.path.abspath(model_file(model))
    deadline = time.monotonic() + _SECONDS
    runtime = Examined()
    report = runtime.report(cpu_only=True)
    if not report["host"]:
        raise LoadError(report["error"])
    core = runtime.core.descriptor["core"]
    machine = report["host"]["cpu_model"]
    others = {name: found for name, found in tunings(core).items() if name != machine}
    if reset and machine not in tunings(core):
        print("This machine was not tuned, so there is nothing to reset.")
        return 0
    if reset:
        store_tunings(core, others)
        print("The loader chooses by its rules again.")
        return 0
    if model and not os.path.isfile(model):
        raise UsageError(f"there is no file {model}")
    settings = _settings(runtime, report)
    require_quiet = _watch_load(settings, report["cpus"]["quota"])
    say(f"Timing {len(settings)} settings, for up to 30 s")
    with tempfile.TemporaryDirectory() as folder:
        file = model or os.path.join(folder, "model.gguf")
        if not model:
            write_model(file)

        def timed(setting: Setting, seconds: float) -> Speed | None:
            if setting == settings[0]:
                require_quiet()
            module = report["steps"]["modules"][setting.cpu]
            return time_once(runtime.run, module, file, setting.threads, seconds)

        rounds = race(settings, timed, deadline)
    require_quiet()
    if len(rounds) < min(2, len(settings)):
        raise InferenceError("this model is too slow to time in 30 s; name a smaller one, or none")
    usual = settings[0]
    best = fastest(rounds, usual)
    # What the rules give anyway is not kept, so that a later CPU limit or variant still counts.
    changed = {key: value for key, value in best._asdict().items() if value != getattr(usual, key)}
    _show(settings, rounds)
    store_tunings(core, others | {machine: changed})
    threads = "1 thread" if best.threads == 1 else f"{best.threads} threads"
    print(f"\n{NAME} {'now uses' if changed else 'stays with'} {best.cpu}, on {threads}.")
    print(
        f"A binding has its own number of threads: give llama-cpp-python n_threads={best.threads}."
    )
    return 0


def _watch_load(settings: list[Setting], quota: int) -> Callable[[], None]:
    threads = max(setting.threads for setting in settings)
    if quota:
        # It was rounded up, so its last CPU may be only a part of one.
        threads = min(threads, max(1, quota - 1))
    looks = []

    def require_quiet() -> None:
        looks.append(is_busy(threads))
        if sum(looks) > _MOST_BUSY_ROUNDS:
            raise InferenceError(
                "this machine is busy, so nothing is stored; tune when it is quiet"
            )

    return require_quiet


def _settings(runtime: Examined, report: dict[str, Any]) -> list[Setting]:
    """The usual one first, and then the others by turns, since the time may not be enough."""
    runnable = report["runnable"][:_MOST_MODULES]
    modules = [name for name in runnable if not runtime.report(cpu=name, cpu_only=True)["error"]]
    if not modules:
        raise LoadError(report["error"])
    cpus = report["cpus"]
    threads = cpus["threads"]
    most = min(filter(None, (cpus["allowed"], cpus["quota"])), default=threads)
    counts = [min(n, most) for n in (cpus["fast_cores"], most, threads // 2, threads * 3 // 4) if n]
    settings = [Setting(name, threads) for name in modules]
    settings[2:2] = [Setting(modules[0], count) for count in counts]
    return list(dict.fromkeys(settings))


def _show(settings: list[Setting], rounds: Rounds) -> None:
    print(f"{'variant':14}{'threads':>8}{'prompt':>10}{'generation':>12}  (tokens a second)")
    for setting in settings:
        if setting in rounds:
            prompt, generation = typical(rounds[setting])
            print(f"{setting.cpu:14}{setting.threads:8}{prompt:10.1f}{generation:12.1f}")
        else:
            print(f"{setting.cpu:14}{setting.threads:8}  not timed")
