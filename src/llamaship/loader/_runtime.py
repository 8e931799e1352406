"""Opens the core and the chosen modules, by absolute path."""

from __future__ import annotations

import _thread
import ctypes
import os
import re

from ._choice import say
from ._errors import FallbackWarning, LoadError
from ._gpu_signs import is_jetson, nvidia_release, signs_or_driver
from ._installation import PREFIX, Installation, forced, setting
from ._libraries import check_whole, has_function, open_library
from ._release import NAME
from ._stored import has_receipt, is_suspect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._gpu.loading import Gpus

_DEEPBIND: int = getattr(os, "RTLD_DEEPBIND", 0)
_lock = _thread.allocate_lock()
_loaded: Runtime | None = None
if hasattr(os, "register_at_fork"):
    # A child would get a runtime that is half loaded, and locks that nobody releases.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Runtime:
    """The llama.cpp of this process."""

    __slots__ = (
        "_gpus",
        "_installation",
        "_shim",
        "commit",
        "cpu",
        "gpu",
        "gpu_devices",
        "lib_dir",
    )

    def __init__(self, installation: Installation, cpu: str, shim: ctypes.CDLL) -> None:
        self.cpu = cpu
        self.gpu: str | None = None
        self.gpu_devices: tuple[str, ...] = ()
        self.lib_dir = installation.path("lib")
        self.commit = installation.core["commit"]
        self._installation = installation
        self._shim = shim
        self._gpus: Gpus | None = None

    def __repr__(self) -> str:
        return f"<{NAME} cpu={self.cpu} gpu={self.gpu} commit={self.commit[:9]}>"


def load() -> Runtime:
    """Detects, chooses and loads. Later calls, from any thread, return the same runtime."""
    global _loaded
    with _lock:
        if _loaded:
            return _loaded
        _loaded, warnings = _load_whole()
    for message in warnings:
        _warn(message)
    return _loaded


def _load_whole() -> tuple[Runtime, list[str]]:
    """A `fetch` may put another runtime in the folder's place meanwhile."""
    while True:
        before = _fetched_folder()
        try:
            return _load(Installation())
        except (LoadError, FileNotFoundError) as error:
            if _fetched_folder() == before:
                raise LoadError(_with_damage(str(error))) from None


def _fetched_folder() -> tuple[int, int] | None:
    try:
        status = os.stat(os.path.expanduser(setting("DIR") or ""))
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns


def _load(installation: Installation) -> tuple[Runtime, list[str]]:
    """Returns the warnings too."""
    preferred = installation.choose().usable
    runtime = load_cpu(installation)
    if installation.gpu_modules or forced("GPU") not in (None, "none"):
        complaint = _load_gpu(installation, runtime)
    else:
        complaint = _unserved_gpu(installation)
    warnings = []
    rank = installation.modules[runtime.cpu]["rank"]
    failures = [
        f"{name} {reason}"
        for name, reason in installation.broken.items()
        if name in preferred or installation.modules[name]["rank"] > rank
    ]
    if failures and not forced("CPU"):
        warnings.append(f"{NAME} uses {runtime.cpu}, because {_with_damage('; '.join(failures))}")
    if complaint:
        silence = "" if runtime.gpu else f" {PREFIX}_GPU=none silences this."
        warnings.append(f"{NAME} runs on {runtime.gpu or 'the CPU'}. {complaint}{silence}")
    return runtime, warnings


def _with_damage(message: str) -> str:
    from ._damage import with_damage

    return with_damage(message)


def _warn(message: str) -> None:
    import warnings

    warnings.warn(message, FallbackWarning, stacklevel=3)


def _load_gpu(installation: Installation, runtime: Runtime) -> str | None:
    if forced("GPU") == "none":
        return None
    from ._gpu.loading import Gpus

    gpus = runtime._gpus = Gpus(installation)
    choice = gpus.load(runtime._shim, runtime.cpu, binding_mode())
    runtime.gpu = choice.gpu
    runtime.gpu_devices = tuple(card["name"] for card in gpus.cards(choice))
    advice = gpus.advice()
    has_failed = gpus.failed or gpus.survey.host.get("faulty_drivers")
    return _with_damage(advice) if advice and has_failed else advice


def _unserved_gpu(installation: Installation) -> str | None:
    """With no GPU variant installed, no driver is opened and no process started."""
    if forced("GPU") or not (installation.gpu_offers or is_jetson()):
        return None
    if not (vendors := signs_or_driver()):
        return None
    from ._gpu.advice import advice_without_wheel

    return advice_without_wheel(vendors, nvidia_release(), installation.gpu_offers)


def load_cpu(installation: Installation) -> Runtime:
    """Notes in `installation.broken` each variant that was tried in vain."""
    if forced("SELFTEST"):
        from ._selftest.verdicts import own_limit

        # A mistake in this setting is not to be taken for a variant's.
        own_limit()
    _check_thread_limit()
    only = forced("CPU")
    mode = binding_mode()
    for name in installation.choose(only).usable:
        try:
            if objection_to(installation, name):
                continue
            shim = _open_core(installation, mode)
            _register(shim, installation.path(installation.modules[name]["module"]), mode)
        except OSError as error:
            installation.broken[name] = say("did_not_load", problem=error)
        else:
            return Runtime(installation, name, shim)
    raise LoadError(why_none(installation, only))


def _check_thread_limit() -> None:
    """The module reads this setting, and has no way to refuse a wrong one."""
    if (text := forced("THREAD_LIMIT")) and not re.fullmatch("0*[1-9][0-9]{0,3}", text):
        raise LoadError(say("bad_thread_limit", value=repr(text)))


def objection_to(installation: Installation, name: str) -> str | None:
    """What a self-test, where one is due, finds wrong with that CPU module."""
    module = installation.modules[name]
    if module["status"] in ("passed", "emulated") and not is_suspect(name):
        return None
    if forced("SELFTEST") != "again" and has_receipt(name, installation.receipt(module)):
        return None
    from ._selftest.verdicts import cpu_trial, objection

    if found := objection(cpu_trial(installation, module)):
        installation.broken[name] = found.problem
    return found.problem if found else None


def binding_mode() -> int:
    """Another package's ggml in the global scope would capture the calls between our libraries.

    RTLD_DEEPBIND prevents that. It also bypasses a replaced malloc, so it is used only then.
    Windows and macOS bind each call to the library that was linked, and musl has no such mode.
    """
    if not _DEEPBIND:
        return ctypes.RTLD_LOCAL
    process = ctypes.CDLL(None)
    foreign = any(has_function(process, name) for name in ("ggml_init", "llama_backend_init"))
    return _DEEPBIND if foreign else ctypes.RTLD_LOCAL


def _open_core(installation: Installation, mode: int) -> ctypes.CDLL:
    try:
        for name in installation.core["files"]:
            if name.endswith(".so"):
                check_whole(installation.path(name))
        # First and by path, so that no other libllama of that file name is taken for it.
        open_library(installation.role("llama"), mode)
        if mode & _DEEPBIND:
            # A binding that opened it later would not ask for the same protection.
            open_library(installation.role("mtmd"), mode)
        return open_library(installation.role("shim"), mode)
    except OSError as error:
        raise LoadError(f"cannot open the core: {error}. Reinstall the runtime.") from None


def _register(shim: ctypes.CDLL, path: str, mode: int) -> None:
    open_library(path, mode)
    shim.lrt_last_error.restype = ctypes.c_char_p
    if shim.lrt_load_module(os.fsencode(path)) != 0:
        raise OSError(os.fsdecode(shim.lrt_last_error()))


def why_none(installation: Installation, only: str | None) -> str:
    if not installation.modules:
        from ._installing import offer

        return f"{installation.root} has no CPU module. Install {offer('cpu')}."
    free = installation.choose()
    if only is None:
        reasons = "".join(f"\n  {name} {reason}" for name, reason in free.rejected.items())
        return f"no installed variant runs on this machine:{reasons}"
    cure = f" Unset {PREFIX}_CPU to get {free.cpu}." if free.cpu else ""
    if only in free.rejected:
        return f"{only} {free.rejected[only]}.{cure}"
    installed = ", ".join([*free.usable, *free.rejected])
    return f"{PREFIX}_CPU is {only}, but the installed variants are {installed}.{cure}"
